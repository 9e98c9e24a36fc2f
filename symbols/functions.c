/* A module's functions by name and by address: from the PDB's own records, else its publics, else the
 * exports. */
#include "symbols/module.h"
#include "symbols/names/demangle.h"
#include "symbols/names/spellings.h"

/* Finding every static function that was folded into another means reading all the units. */
enum { LARGEST_PDB_SEARCHED_FOR_FOLDS = 64 << 20 };

SymbolFunction function_from_code(SymbolModule *module, const PdbCode *code) {
    Pdb *pdb = &module->pdb;
    SymbolFunction function = {.name = code->name,
                               .rva = pdb_rva_to_image(pdb, code->rva),
                               .size = code->size,
                               .entry_rva = pdb_rva_to_image(pdb, code->entry_rva),
                               .kind = code->kind,
                               .origin = SYMBOL_FROM_PDB,
                               .unit = code->unit,
                               .record = code->record};
    if (pdb->omap_to_image.size) {
        function.size = module->has_image ? extent_from_unwind_data(&module->image, function.rva) : 0;
    }
    return function;
}

static const PdbCode *code_at(SymbolModule *module, uint32_t rva) {
    return module->has_pdb ? pdb_code_at(&module->pdb, pdb_rva_from_image(&module->pdb, rva)) : NULL;
}

static void add_code(SymbolModule *module, const PdbCode *code, SymbolFunctionList *list) {
    SymbolFunction function = function_from_code(module, code);
    if (function.rva) {
        vector_push(list, function);
    }
}

static int compare_functions(const void *left, const void *right) {
    const SymbolFunction *a = left;
    const SymbolFunction *b = right;
    int order = a->rva != b->rva ? COMPARE(a->rva, b->rva) : strcmp(a->name, b->name);
    return order ? order : COMPARE(a->origin, b->origin);
}

void functions_sort(SymbolFunctionList *functions, size_t first) {
    if (functions->count < first + 2) {
        return;
    }
    SymbolFunction *items = functions->items;
    qsort(items + first, functions->count - first, sizeof *items, compare_functions);
    size_t kept = first + 1;
    for (size_t i = kept; i < functions->count; i++) {
        if (items[i].rva != items[kept - 1].rva || strcmp(items[i].name, items[kept - 1].name) != 0) {
            items[kept++] = items[i];
        }
    }
    functions->count = kept;
}

/* An export is the function at its address, whatever the PDB calls that. A public of another name may
 * have been folded into it, and have other types. */
static void add_label(SymbolModule *module, const char *decorated, uint32_t rva, SymbolOrigin origin,
                      SymbolFunctionList *list) {
    SymbolFunction label = labels_function(module, decorated, rva, origin);
    const PdbCode *code = code_at(module, rva);
    SymbolFunction described = code ? function_from_code(module, code) : (SymbolFunction){0};
    if (described.rva == rva && described.name) {
        bool is_same = origin == SYMBOL_FROM_EXPORT || strcmp(described.name, label.name) == 0;
        described.name = label.name;
        described.decorated = decorated;
        described.origin = is_same ? SYMBOL_FROM_PDB : origin;
        label = described;
    }
    vector_push(list, label);
}

static void add_public(SymbolModule *module, PdbPublic symbol, SymbolFunctionList *list) {
    uint32_t rva = symbol.is_code ? pdb_rva_to_image(&module->pdb, symbol.rva) : 0;
    if (rva) {
        add_label(module, symbol.name, rva, SYMBOL_FROM_PUBLIC, list);
    }
}

static void find_in_pdb(SymbolModule *module, Str name, SymbolFunctionList *found) {
    PdbCodeList code = {0};
    Spellings spellings = {.name = name};
    while (code.count == 0 && spellings_next(&spellings)) {
        pdb_find_code(&module->pdb, text_str(&spellings.text), &code);
    }
    text_free(&spellings.text);
    for (size_t i = 0; i < code.count; i++) {
        add_code(module, &code.items[i], found);
    }
    CvRecordList publics = {0};
    if (code.count == 0) {
        pdb_find_symbols(&module->pdb, &module->pdb.publics, name, &publics);
    }
    for (size_t i = 0; i < publics.count; i++) {
        add_public(module, pdb_read_public(&module->pdb, publics.items[i]), found);
    }
    vector_free(&code);
    vector_free(&publics);
}

/* The first identifier of a C++ name is spelled out in its decorated form, which saves demangling. */
static bool is_named(SymbolModule *module, const char *decorated, SymbolOrigin origin, Str name) {
    Str rest = name;
    Str identifier = str_next(&rest, ':');
    identifier = str_next(&identifier, '<');
    bool is_spelled = !str_starts_with(identifier, STR("operator")) && !str_equal(identifier, STR("std")) &&
                      !str_contains(identifier, STR(" "));
    return (!is_spelled || str_contains(str_from(decorated), identifier)) &&
           str_equal(str_from(labels_plain_name(module, decorated, origin)), name);
}

static void find_among_decorated(SymbolModule *module, Str name, SymbolFunctionList *found) {
    size_t before = found->count;
    for (uint32_t i = 0; module->has_pdb && i < pdb_public_count(&module->pdb); i++) {
        PdbPublic symbol = pdb_public(&module->pdb, i);
        if (symbol.is_code && is_named(module, symbol.name, SYMBOL_FROM_PUBLIC, name)) {
            add_public(module, symbol, found);
        }
    }
    const PeExportList *exports = labels_exports(module);
    for (size_t i = 0, count = found->count == before ? exports->count : 0; i < count; i++) {
        const PeExport *entry = &exports->items[i];
        if (is_named(module, entry->name.data, SYMBOL_FROM_EXPORT, name)) {
            add_label(module, entry->name.data, entry->rva, SYMBOL_FROM_EXPORT, found);
        }
    }
}

void symbol_find_functions(SymbolModule *module, Str name, SymbolFunctionList *found) {
    size_t before = found->count;
    if (module->has_pdb) {
        find_in_pdb(module, name, found);
    }
    PeExport entry;
    if (found->count == before && module->has_image && pe_find_export(&module->image, name, &entry) &&
        !entry.forwarder.size && pe_is_code(&module->image, entry.rva)) {
        add_label(module, entry.name.data, extent_follow_incremental_jump(&module->image, entry.rva),
                  SYMBOL_FROM_EXPORT, found);
    }
    if (found->count == before) {
        find_among_decorated(module, name, found);
    }
    functions_sort(found, before);
}

static size_t first_at_or_after(const SymbolFunction *sorted, size_t count, uint32_t rva) {
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (sorted[middle].rva < rva) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low;
}

/* Whether a label adds nothing to the first `count` functions, which are sorted. A decorated name is
 * taken to be that of a function at its address, since the two spellings rarely agree to the letter. */
static bool is_listed(const SymbolFunctionList *list, size_t count, uint32_t rva, const char *decorated) {
    size_t i = first_at_or_after(list->items, count, rva);
    for (; i < count && list->items[i].rva == rva; i++) {
        const SymbolFunction *function = &list->items[i];
        bool same_spelling = !strcmp(function->decorated ? function->decorated : function->name, decorated);
        if (same_spelling || (function->origin == SYMBOL_FROM_PDB && demangle_applies(decorated))) {
            return true;
        }
    }
    return false;
}

/* Most publics are data, whose records need not be touched. */
static void list_publics_in(SymbolModule *module, PeSection section, size_t described,
                            SymbolFunctionList *list) {
    Pdb *pdb = &module->pdb;
    uint32_t end = pdb_publics_up_to(pdb, section.rva + section.size - 1);
    for (uint32_t i = pdb_publics_up_to(pdb, section.rva - 1); i < end; i++) {
        PdbPublic symbol = pdb_public(pdb, i);
        if (symbol.is_code && !is_listed(list, described, pdb_rva_to_image(pdb, symbol.rva), symbol.name)) {
            add_public(module, symbol, list);
        }
    }
}

static void list_pdb_functions(SymbolModule *module, SymbolFunctionList *list) {
    enum { MOST_SECTIONS = 96 };
    Pdb *pdb = &module->pdb;
    size_t most = pdb_public_count(pdb);
    for (uint32_t unit = 0; unit < pdb_unit_count(pdb); unit++) {
        most += pdb_unit_code(pdb, unit)->count;
    }
    vector_reserve(list, most);
    for (uint32_t unit = 0; unit < pdb_unit_count(pdb); unit++) {
        const PdbCodeList *code = pdb_unit_code(pdb, unit);
        for (size_t i = 0; i < code->count; i++) {
            if (code->items[i].name && code->items[i].kind != SYMBOL_FRAGMENT) {
                add_code(module, &code->items[i], list);
            }
        }
    }
    functions_sort(list, 0);
    size_t described = list->count;
    for (size_t i = 0; i < MIN(pdb->sections.size / PE_SECTION_HEADER_SIZE, MOST_SECTIONS); i++) {
        PeSection section = pe_section_in(pdb->sections, i);
        if (section.characteristics & PE_SECTION_EXECUTE) {
            list_publics_in(module, section, described, list);
        }
    }
    if (list->count > described) {
        functions_sort(list, 0);
    }
}

const SymbolFunctionList *symbol_all_functions(SymbolModule *module) {
    SymbolFunctionList *list = &module->functions;
    if (module->functions_read) {
        return list;
    }
    module->functions_read = true;
    if (module->has_pdb) {
        list_pdb_functions(module, list);
    }
    size_t from_pdb = list->count;
    const PeExportList *exports = labels_exports(module);
    for (size_t i = 0; i < exports->count; i++) {
        if (!is_listed(list, from_pdb, exports->items[i].rva, exports->items[i].name.data)) {
            add_label(module, exports->items[i].name.data, exports->items[i].rva, SYMBOL_FROM_EXPORT, list);
        }
    }
    if (list->count > from_pdb) {
        functions_sort(list, 0);
    }
    return list;
}

bool symbol_function_at(SymbolModule *module, uint32_t rva, SymbolFunction *found) {
    const PdbCode *code = code_at(module, rva);
    if (!code) {
        return labels_function_at(module, rva, found);
    }
    *found = function_from_code(module, code);
    if (!found->name) {
        const PdbCode *target = code_at(module, found->entry_rva);
        SymbolFunction label = {0};
        found->name = target                                                 ? target->name
                      : labels_function_at(module, found->entry_rva, &label) ? label.name
                                                                             : NULL;
    }
    if (rva != found->rva && rva - found->rva >= found->size) { /* a block that was moved after linking */
        found->kind = SYMBOL_FRAGMENT;
        found->rva = rva;
        found->size = 0;
    }
    return true;
}

static void add_name(StringList *names, size_t first, const char *name) {
    for (size_t i = first; i < names->count; i++) {
        if (strcmp(names->items[i], name) == 0) {
            return;
        }
    }
    vector_push(names, name);
}

static void add_pdb_names(SymbolModule *module, uint32_t rva, StringList *names, size_t first) {
    Pdb *pdb = &module->pdb;
    const PdbCode *code = pdb_code_at(pdb, rva);
    size_t described = 0;
    if (code) {
        bool everywhere = pdb->msf.file.size <= LARGEST_PDB_SEARCHED_FOR_FOLDS;
        for (uint32_t unit = everywhere ? 0 : code->unit;
             unit < (everywhere ? pdb_unit_count(pdb) : code->unit + 1); unit++) {
            const PdbCodeList *list = pdb_unit_code(pdb, unit);
            for (size_t i = pdb_code_before(list, rva); i < list->count && list->items[i].rva == rva; i++) {
                if (list->items[i].name) {
                    add_name(names, first, list->items[i].name);
                    described++;
                }
            }
        }
    }
    uint32_t begin = pdb_publics_up_to(pdb, rva - 1);
    uint32_t end = pdb_publics_up_to(pdb, rva);
    for (uint32_t i = begin; i < end && end - begin > described; i++) {
        add_name(names, first, labels_plain_name(module, pdb_public(pdb, i).name, SYMBOL_FROM_PUBLIC));
    }
}

void symbol_names_at(SymbolModule *module, uint32_t rva, StringList *names) {
    size_t first = names->count;
    if (module->has_pdb) {
        add_pdb_names(module, pdb_rva_from_image(&module->pdb, rva), names, first);
    }
    const PeExportList *exports = labels_exports(module);
    bool from_exports = names->count == first;
    for (size_t i = labels_exports_up_to(exports, rva - 1);
         from_exports && i < exports->count && exports->items[i].rva == rva; i++) {
        add_name(names, first, labels_plain_name(module, exports->items[i].name.data, SYMBOL_FROM_EXPORT));
    }
}

void symbol_fragments(SymbolModule *module, const SymbolFunction *function, SymbolFunctionList *fragments) {
    if (function->origin != SYMBOL_FROM_PDB) {
        return;
    }
    const PdbCodeList *code = pdb_unit_code(&module->pdb, function->unit);
    for (size_t i = 0; i < code->count; i++) {
        if (code->items[i].kind == SYMBOL_FRAGMENT && code->items[i].record == function->record) {
            add_code(module, &code->items[i], fragments);
        }
    }
}

uint32_t symbol_inlined_sites(SymbolModule *module, Str name, SymbolFunctionList *hosts) {
    PdbCodeList code = {0};
    uint32_t count = module->has_pdb ? pdb_inlined_sites(&module->pdb, name, hosts ? &code : NULL) : 0;
    if (hosts) {
        size_t before = hosts->count;
        for (size_t i = 0; i < code.count; i++) {
            add_code(module, &code.items[i], hosts);
        }
        functions_sort(hosts, before);
    }
    vector_free(&code);
    return count;
}

void symbol_inlined_names(SymbolModule *module, StringList *names) {
    if (module->has_pdb) {
        pdb_inlined_names(&module->pdb, names);
    }
}

SymbolFrame symbol_function_source(SymbolModule *module, const SymbolFunction *function) {
    SymbolFrame frame = {.function = function->name};
    if (function->origin == SYMBOL_FROM_PDB) {
        pdb_line_at(&module->pdb, function->unit, pdb_rva_from_image(&module->pdb, function->rva), &frame);
    }
    return frame;
}

size_t symbol_frames_at(SymbolModule *module, uint32_t rva, SymbolFrame frames[SYMBOL_MOST_FRAMES]) {
    const PdbCode *code = code_at(module, rva);
    uint32_t linker_rva = pdb_rva_from_image(&module->pdb, rva);
    size_t inlined =
        code ? pdb_inlined_frames(&module->pdb, code, linker_rva, frames, SYMBOL_MOST_FRAMES - 1) : 0;
    for (size_t i = 0; i < inlined / 2; i++) {
        SymbolFrame outer = frames[i];
        frames[i] = frames[inlined - 1 - i];
        frames[inlined - 1 - i] = outer;
    }
    SymbolFunction function = {.name = code ? code->name : NULL};
    frames[inlined] = (SymbolFrame){
        .function = function.name || symbol_function_at(module, rva, &function) ? function.name : NULL};
    PdbContribution contribution = {.unit = code ? code->unit : 0};
    if (code || (module->has_pdb && pdb_contribution_at(&module->pdb, linker_rva, &contribution))) {
        pdb_line_at(&module->pdb, contribution.unit, linker_rva, &frames[inlined]);
    }
    return inlined + 1;
}
