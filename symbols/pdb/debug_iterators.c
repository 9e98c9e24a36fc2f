/* Microsoft's debug iterators (_ITERATOR_DEBUG_LEVEL above 0, the default of a debug build) put a pointer
 * before the fields of every container. Where a class is defined, its offsets show that. A module that only
 * takes strings by reference may have no definition of one, and then the rest of its PDB has to tell. */
#include "symbols/pdb/pdb.h"

enum { STRING_SIZE = 32, PROXY_SIZE = 8 };

static bool has_public(Pdb *pdb, const char *name) {
    CvRecordList found = {0};
    pdb_find_symbols(pdb, &pdb->publics, str_from(name), &found);
    bool exists = found.count > 0;
    vector_free(&found);
    return exists;
}

/* The linker names the descriptor of each imported DLL. A static debug runtime brings its reporting along. */
static bool uses_debug_runtime(Pdb *pdb) {
    static const char *const signs[] = {"__IMPORT_DESCRIPTOR_ucrtbased", "__IMPORT_DESCRIPTOR_MSVCP140D",
                                        "__imp__CrtDbgReport", "__imp__CrtDbgReportW", "_CrtDbgReportW"};
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (has_public(pdb, signs[i])) {
            return true;
        }
    }
    return false;
}

uint64_t pdb_declared_string_size(Pdb *pdb) {
    /* These hold a string's fields, and are of one size whatever the character. */
    static const char *const holders[] = {"std::_String_val<std::_Simple_types<char> >",
                                          "std::_String_val<std::_Simple_types<wchar_t> >"};
    if (pdb->machine != PE_MACHINE_X64) {
        return 0;
    }
    for (size_t i = 0; i < COUNT_OF(holders); i++) {
        PdbTag tag;
        if (pdb_read_tag(pdb_record(pdb, &pdb->types, pdb_find_tag(pdb, str_from(holders[i]))), &tag)) {
            return tag.size == STRING_SIZE + PROXY_SIZE ? tag.size : STRING_SIZE;
        }
    }
    return STRING_SIZE + (uses_debug_runtime(pdb) ? PROXY_SIZE : 0);
}
