/* Functions known only by a label, a public symbol or an export, with their extent taken from the image. */
#include "symbols/module.h"
#include "symbols/names/demangle.h"

typedef struct {
    const char *decorated;
    uint32_t rva;
    SymbolOrigin origin;
} Label;

static int compare_exports(const void *left, const void *right) {
    const PeExport *a = left;
    const PeExport *b = right;
    return a->rva != b->rva ? COMPARE(a->rva, b->rva) : str_compare(a->name, b->name);
}

const PeExportList *labels_exports(SymbolModule *module) {
    PeExportList *exports = &module->code_exports;
    if (!module->exports_read && module->has_image) {
        module->exports_read = true;
        pe_exports(&module->image, exports);
        size_t kept = 0;
        for (size_t i = 0; i < exports->count; i++) {
            PeExport entry = exports->items[i];
            if (entry.name.size && !entry.forwarder.size && pe_is_code(&module->image, entry.rva)) {
                entry.rva = extent_follow_incremental_jump(&module->image, entry.rva);
                exports->items[kept++] = entry;
            }
        }
        exports->count = kept;
        vector_sort(exports, compare_exports);
    }
    return exports;
}

/* x86 publics are _name, _name@8 or @name@8; __vectorcall is name@@8 on x64 too. */
static Str without_c_decoration(Str name, bool has_prefix) {
    size_t end = name.size;
    while (end > 0 && name.data[end - 1] >= '0' && name.data[end - 1] <= '9') {
        end--;
    }
    if (end < name.size && end > 1 && name.data[end - 1] == '@') {
        has_prefix = name.data[end - 2] != '@';
        name.size = end - (has_prefix ? 1 : 2);
    }
    has_prefix &= name.size > 1 && (name.data[0] == '_' || name.data[0] == '@');
    return str_slice(name, has_prefix, name.size);
}

const char *labels_plain_name(SymbolModule *module, const char *decorated, SymbolOrigin origin) {
    bool has_prefix = origin == SYMBOL_FROM_PUBLIC && module->pdb.machine == PE_MACHINE_X86;
    if (!has_prefix && !demangle_applies(decorated) && !strchr(decorated, '@')) {
        return decorated;
    }
    uint64_t *known = int_map_slot(&module->plain_names, (uintptr_t)decorated);
    if (!*known) {
        const char *bare = arena_str(&module->arena, without_c_decoration(str_from(decorated), has_prefix));
        Demangled result;
        bool is_cpp = demangle(&module->arena, decorated[0] == '?' ? decorated : bare, &result);
        *known = (uintptr_t)(is_cpp ? result.name : decorated[0] == '?' ? decorated : bare);
    }
    return (const char *)(uintptr_t)*known;
}

size_t labels_exports_up_to(const PeExportList *exports, uint32_t rva) {
    size_t low = 0;
    for (size_t high = exports->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (exports->items[middle].rva <= rva) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static Label public_before(SymbolModule *module, uint32_t rva) {
    Label label = {.origin = SYMBOL_FROM_PUBLIC};
    Pdb *pdb = &module->pdb;
    uint32_t index = module->has_pdb ? pdb_publics_up_to(pdb, pdb_rva_from_image(pdb, rva)) : 0;
    PdbPublic symbol = index ? pdb_public(pdb, index - 1) : (PdbPublic){0};
    if (symbol.is_code) {
        /* Of the names at one address, the first: NtClose rather than ZwClose. */
        symbol = pdb_public(pdb, MIN(index - 1, pdb_publics_up_to(pdb, symbol.rva - 1)));
        label.rva = pdb_rva_to_image(pdb, symbol.rva);
        label.decorated = label.rva ? symbol.name : NULL;
    }
    return label;
}

/* The nearest at or below `rva`; it has no name if there is none. */
static Label label_before(SymbolModule *module, uint32_t rva) {
    Label label = public_before(module, rva);
    const PeExportList *exports = labels_exports(module);
    size_t index = labels_exports_up_to(exports, rva);
    bool is_rearranged = module->pdb.omap_to_image.size > 0;
    if (index && (!label.decorated || (exports->items[index - 1].rva > label.rva && !is_rearranged))) {
        const PeExport *first =
            &exports->items[labels_exports_up_to(exports, exports->items[index - 1].rva - 1) % index];
        label = (Label){first->name.data, first->rva, SYMBOL_FROM_EXPORT};
    }
    return label;
}

/* The next address that is known to belong to something else. */
static uint32_t next_boundary(SymbolModule *module, uint32_t rva) {
    const PeExportList *exports = labels_exports(module);
    size_t next_export = labels_exports_up_to(exports, rva);
    uint32_t candidates[] = {
        next_export < exports->count ? exports->items[next_export].rva : 0,
        pe_runtime_function(&module->image, pe_runtime_function_after(&module->image, rva)).begin, 0};
    Pdb *pdb = &module->pdb;
    uint32_t next_public = module->has_pdb ? pdb_publics_up_to(pdb, pdb_rva_from_image(pdb, rva)) : 0;
    if (module->has_pdb && next_public < pdb_public_count(pdb)) {
        candidates[2] = pdb_rva_to_image(pdb, pdb_public(pdb, next_public).rva);
    }
    uint32_t nearest = UINT32_MAX;
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        nearest = candidates[i] > rva ? MIN(nearest, candidates[i]) : nearest;
    }
    return nearest;
}

/* The size of a COMDAT section that starts at `rva` and so holds that function alone, or 0. */
static uint32_t own_section_size(SymbolModule *module, uint32_t rva) {
    PdbContribution section;
    uint32_t linker_rva = pdb_rva_from_image(&module->pdb, rva);
    bool owned = module->has_pdb && pdb_contribution_at(&module->pdb, linker_rva, &section) &&
                 section.is_one_symbol && section.rva == linker_rva;
    return owned ? section.size : 0;
}

static uint32_t size_from(SymbolModule *module, uint32_t rva) {
    /* NGEN lists every method, so each runs to the next. The size shows that its layout was guessed right. */
    if (module->pdb.native_image_size) {
        uint32_t end = next_boundary(module, rva);
        return module->pdb.native_image_size == module->identity.size && end != UINT32_MAX ? end - rva : 0;
    }
    uint32_t size = module->has_image ? extent_from_unwind_data(&module->image, rva) : 0;
    size = size || module->pdb.omap_to_image.size ? size : own_section_size(module, rva);
    if (size || !module->has_image) {
        return size;
    }
    if (!int_map_find(&module->leaf_sizes, rva)) {
        size = extent_from_code(&module->image, rva, next_boundary(module, rva));
        *int_map_slot(&module->leaf_sizes, rva) = size;
    }
    return (uint32_t)int_map_get(&module->leaf_sizes, rva);
}

static bool is_import_thunk(SymbolModule *module, const char *decorated) {
    CvRecordList found = {0};
    Text name = {0};
    text_printf(&name, "__imp_%s", decorated);
    pdb_find_symbols(&module->pdb, &module->pdb.publics, text_str(&name), &found);
    bool imported = found.count > 0;
    vector_free(&found);
    text_free(&name);
    return imported;
}

SymbolFunction labels_function(SymbolModule *module, const char *decorated, uint32_t rva,
                               SymbolOrigin origin) {
    enum { LARGEST_THUNK = 16 };
    SymbolFunction function = {.name = labels_plain_name(module, decorated, origin),
                               .decorated = decorated,
                               .rva = rva,
                               .size = size_from(module, rva),
                               .entry_rva = rva,
                               .origin = origin};
    if (demangle_is_funclet(str_from(decorated))) {
        function.kind = SYMBOL_FUNCLET;
    } else if (origin == SYMBOL_FROM_PUBLIC && function.size <= LARGEST_THUNK &&
               is_import_thunk(module, decorated)) {
        function.kind = SYMBOL_THUNK;
    }
    return function;
}

static SymbolFunction function_with_unwind_data(SymbolModule *module, uint32_t rva, PeRuntimeFunction entry) {
    Label inner = label_before(module, rva);
    if (inner.decorated && inner.rva > entry.begin && inner.rva <= rva) {
        return labels_function(module, inner.decorated, inner.rva, inner.origin);
    }
    uint32_t start = pe_runtime_function_root(&module->image, entry).begin;
    Label label = inner.rva == start ? inner : label_before(module, start);
    SymbolFunction function = {.rva = start, .entry_rva = start, .origin = SYMBOL_FROM_UNWIND_DATA};
    if (label.decorated && label.rva == start) {
        function = labels_function(module, label.decorated, start, label.origin);
    } else {
        function.size = extent_from_unwind_data(&module->image, start);
    }
    if (rva - start >= function.size) {
        function.kind = SYMBOL_FRAGMENT;
        function.rva = entry.begin;
        function.size = entry.end - entry.begin;
    }
    return function;
}

bool labels_function_at(SymbolModule *module, uint32_t rva, SymbolFunction *found) {
    PeRuntimeFunction entry;
    if (module->has_image && pe_runtime_function_at(&module->image, rva, &entry)) {
        *found = function_with_unwind_data(module, rva, entry);
        return true;
    }
    Label label = label_before(module, rva);
    if (!label.decorated) {
        return false;
    }
    *found = labels_function(module, label.decorated, label.rva, label.origin);
    if (rva == label.rva || rva - label.rva < found->size) {
        return true;
    }
    /* In a rearranged image a function's blocks are scattered, but were together when it was linked. */
    Pdb *pdb = &module->pdb;
    uint32_t distance = pdb_rva_from_image(pdb, rva) - pdb_rva_from_image(pdb, label.rva);
    found->kind = SYMBOL_FRAGMENT;
    found->rva = rva;
    found->size = 0;
    return pdb->omap_to_image.size && distance < own_section_size(module, label.rva);
}
