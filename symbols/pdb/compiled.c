/* An assembler gives its procedures records and types too, so those alone do not show a compiler's work. */
#include "symbols/pdb/procedure.h"

enum { FRAME_FLAGS_AT = 22, FRAME_IS_NAKED = 1 << 7 };

bool pdb_is_compiled(SymbolSource *source, const SymbolFunction *function) {
    Pdb *pdb = pdb_of(source);
    ByteReader records = br_from(pdb_procedure_records(pdb, function->unit, function->record));
    while (br_left(&records)) {
        CvRecord record = cv_next(&records);
        if (record.kind == S_FRAMEPROC) {
            br_skip(&record.body, FRAME_FLAGS_AT);
            return !(br_u32(&record.body) & FRAME_IS_NAKED) &&
                   pdb_unit_compiler(pdb, function->unit).is_compiler;
        }
    }
    return false;
}
