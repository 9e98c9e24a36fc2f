/* A PDB's functions as source.h wants them: at the image's addresses, not the linker's. */
#include "symbols/names/spellings.h"
#include "symbols/pdb/pdb.h"
#include "symbols/source/extent.h"

/* Finding every static function that was folded into another means reading all the units. */
enum { LARGEST_PDB_SEARCHED_FOR_FOLDS = 64 << 20 };

SymbolFunction pdb_function_from_code(Pdb *pdb, const PdbCode *code) {
    SymbolFunction function = {.name = code->name,
                               .rva = pdb_rva_to_image(pdb, code->rva),
                               .size = code->size,
                               .entry_rva = pdb_rva_to_image(pdb, code->entry_rva),
                               .kind = code->kind,
                               .origin = SYMBOL_FROM_PDB,
                               .unit = code->unit,
                               .record = code->record};
    if (pdb->omap_to_image.size) {
        function.size = pdb->source.image ? extent_from_unwind_data(pdb->source.image, function.rva) : 0;
    }
    return function;
}

static void add_code(Pdb *pdb, const PdbCode *code, SymbolFunctionList *list) {
    SymbolFunction function = pdb_function_from_code(pdb, code);
    if (function.rva) {
        vector_push(list, function);
    }
}

/* Frees `code`. */
static void add_all_code(Pdb *pdb, PdbCodeList *code, SymbolFunctionList *list) {
    for (size_t i = 0; i < code->count; i++) {
        add_code(pdb, &code->items[i], list);
    }
    vector_free(code);
}

void pdb_find_functions(SymbolSource *source, Str name, SymbolFunctionList *found) {
    Pdb *pdb = pdb_of(source);
    PdbCodeList code = {0};
    Spellings spellings = {.name = name};
    while (code.count == 0 && spellings_next(&spellings)) {
        pdb_find_code(pdb, text_str(&spellings.text), &code);
    }
    text_free(&spellings.text);
    add_all_code(pdb, &code, found);
}

void pdb_list_functions(SymbolSource *source, SymbolFunctionList *list) {
    Pdb *pdb = pdb_of(source);
    size_t most = pdb_public_count(pdb);
    for (uint32_t unit = 0; unit < pdb_unit_count(pdb); unit++) {
        most += pdb_unit_code(pdb, unit)->count;
    }
    vector_reserve(list, most);
    for (uint32_t unit = 0; unit < pdb_unit_count(pdb); unit++) {
        const PdbCodeList *code = pdb_unit_code(pdb, unit);
        for (size_t i = 0; i < code->count; i++) {
            if (code->items[i].name && code->items[i].kind != SYMBOL_FRAGMENT) {
                add_code(pdb, &code->items[i], list);
            }
        }
    }
}

bool pdb_function_at(SymbolSource *source, uint32_t rva, SymbolFunction *found) {
    Pdb *pdb = pdb_of(source);
    const PdbCode *code = pdb_code_at(pdb, pdb_rva_from_image(pdb, rva));
    if (code) {
        *found = pdb_function_from_code(pdb, code);
    }
    return code != NULL;
}

void pdb_names_at(SymbolSource *source, uint32_t image_rva, StringList *names) {
    Pdb *pdb = pdb_of(source);
    uint32_t rva = pdb_rva_from_image(pdb, image_rva);
    const PdbCode *code = pdb_code_at(pdb, rva);
    if (!code) {
        return;
    }
    bool everywhere = pdb->msf.content_size <= LARGEST_PDB_SEARCHED_FOR_FOLDS;
    size_t end = everywhere ? pdb_unit_count(pdb) : code->unit + 1;
    for (uint32_t unit = everywhere ? 0 : code->unit; unit < end; unit++) {
        const PdbCodeList *list = pdb_unit_code(pdb, unit);
        for (size_t i = pdb_code_before(list, rva); i < list->count && list->items[i].rva == rva; i++) {
            if (list->items[i].name) {
                vector_push(names, list->items[i].name);
            }
        }
    }
}

uint32_t pdb_own_section_size(SymbolSource *source, uint32_t rva) {
    Pdb *pdb = pdb_of(source);
    PdbContribution section;
    uint32_t linker_rva = pdb_rva_from_image(pdb, rva);
    bool owned =
        pdb_contribution_at(pdb, linker_rva, &section) && section.is_one_symbol && section.rva == linker_rva;
    return owned ? section.size : 0;
}

bool pdb_was_linked_within(SymbolSource *source, uint32_t start, uint32_t rva) {
    Pdb *pdb = pdb_of(source);
    return pdb_rva_from_image(pdb, rva) - pdb_rva_from_image(pdb, start) <
           pdb_own_section_size(source, start);
}

uint32_t pdb_inlining_functions(SymbolSource *source, Str name, SymbolFunctionList *hosts) {
    PdbCodeList code = {0};
    uint32_t count = pdb_inlined_sites(pdb_of(source), name, hosts ? &code : NULL);
    if (hosts) {
        add_all_code(pdb_of(source), &code, hosts);
    }
    return count;
}

SymbolFrame pdb_function_source(SymbolSource *source, const SymbolFunction *function) {
    Pdb *pdb = pdb_of(source);
    SymbolFrame frame = {.function = function->name};
    pdb_line_at(pdb, function->unit, pdb_rva_from_image(pdb, function->rva), &frame);
    return frame;
}

size_t pdb_frames_at(SymbolSource *source, uint32_t rva, SymbolFrame frames[SYMBOL_MOST_FRAMES]) {
    Pdb *pdb = pdb_of(source);
    uint32_t linker_rva = pdb_rva_from_image(pdb, rva);
    const PdbCode *code = pdb_code_at(pdb, linker_rva);
    size_t inlined = code ? pdb_inlined_frames(pdb, code, linker_rva, frames, SYMBOL_MOST_FRAMES - 1) : 0;
    for (size_t i = 0; i < inlined / 2; i++) {
        SymbolFrame outer = frames[i];
        frames[i] = frames[inlined - 1 - i];
        frames[inlined - 1 - i] = outer;
    }
    frames[inlined] = (SymbolFrame){.function = code ? code->name : NULL};
    PdbContribution contribution = {.unit = code ? code->unit : 0};
    if (code || pdb_contribution_at(pdb, linker_rva, &contribution)) {
        pdb_line_at(pdb, contribution.unit, linker_rva, &frames[inlined]);
    }
    return inlined + 1;
}
