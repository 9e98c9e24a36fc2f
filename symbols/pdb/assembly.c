/* The labels of assembly code. NASM and YASM describe no procedures: each label is an S_LABEL32 in the
 * symbols of its object file, and only those that other files use are publics too. */
#include "symbols/pdb/pdb_source.h"
#include "symbols/pdb/procedure.h"
#include "symbols/source/label_table.h"

enum { S_LABEL32 = 0x1105, FIRST_SYMBOL = 4 };

static void read_unit_labels(LabelTable *table, Pdb *pdb, const PdbUnit *unit) {
    ByteReader records = br_at(msf_read(&pdb->msf, unit->stream, 0, unit->symbols_size), FIRST_SYMBOL);
    while (br_left(&records)) {
        CvRecord record = cv_next(&records);
        uint32_t rva = record.kind == S_LABEL32 ? pdb_read_rva(pdb, &record.body) : 0;
        PdbContribution part;
        if (rva && pdb_contribution_at(pdb, rva, &part) && !pdb_code_at(pdb, rva)) {
            br_skip(&record.body, 1);
            label_table_add(table, br_cstring(&record.body), rva, LABEL_OF_ANY_CODE);
            label_table_add_boundary(table, part.rva + part.size);
        }
    }
}

static void read_labels(LabelTable *table, const PeImage *image, const void *input) {
    (void)image;
    Pdb *pdb = pdb_of((SymbolSource *)input);
    /* In an image that was rearranged after linking, no label reaches to the next. */
    for (uint32_t unit = 0; !pdb->source.is_rearranged && unit < pdb_unit_count(pdb); unit++) {
        if (!pdb_unit_compiler(pdb, unit).is_compiler) {
            read_unit_labels(table, pdb, pdb_unit(pdb, unit));
        }
    }
}

SymbolSource *pdb_assembly_source_open(SymbolSource *pdb) {
    SymbolSource *source = label_table_open(read_labels, pdb);
    source->labels_have_prefix = pdb->labels_have_prefix;
    return source;
}
