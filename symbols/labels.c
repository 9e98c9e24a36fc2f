/* Functions known only by a label, with their extent taken from its source or from the image. */
#include "symbols/module.h"
#include "symbols/names/demangle.h"
#include "symbols/source/extent.h"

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

const char *labels_plain_name(SymbolModule *module, SymbolLabel label) {
    const char *decorated = label.decorated;
    bool has_prefix = label.source->labels_have_prefix;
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

/* The nearest at or below `rva`; it has no name if there is none. A source that knows how the image was
 * rearranged is believed even if another has a label that lies nearer. */
static SymbolLabel label_before(SymbolModule *module, uint32_t rva) {
    SymbolLabel best = {0};
    for (size_t i = 0; i < module->sources.count; i++) {
        SymbolSource *source = module->sources.items[i];
        SymbolLabel label = source->operations->label_before(source, rva);
        if (label.decorated && (!best.decorated || (label.rva > best.rva && !best.source->is_rearranged))) {
            best = label;
        } else if (label.decorated && label.rva == best.rva) {
            best.size = MAX(best.size, label.size);
        }
    }
    return best;
}

/* The next address that is known to belong to something else. */
static uint32_t next_boundary(SymbolModule *module, uint32_t rva) {
    uint32_t next = pe_runtime_function(&module->image, pe_runtime_function_after(&module->image, rva)).begin;
    uint32_t nearest = next > rva ? next : UINT32_MAX;
    for (size_t i = 0; i < module->sources.count; i++) {
        SymbolSource *source = module->sources.items[i];
        next = source->operations->label_after(source, rva);
        nearest = next > rva ? MIN(nearest, next) : nearest;
    }
    return nearest;
}

/* For code that has no unwind data at its start. Assembly may move its arguments before its unwind data
 * begins; data that begins any later is another function's. */
static uint32_t listed_size(SymbolModule *module, uint32_t rva) {
    enum { LONGEST_PREAMBLE = 32 };
    SymbolLabel label = label_before(module, rva);
    uint32_t next = pe_runtime_function(&module->image, pe_runtime_function_after(&module->image, rva)).begin;
    uint32_t size = label.rva == rva ? label.size : 0;
    return next > rva + LONGEST_PREAMBLE ? MIN(size, next - rva) : size;
}

static uint32_t size_from(SymbolModule *module, uint32_t rva) {
    SymbolSource *debug = module->debug;
    /* A .NET native image has a label for every method, so each runs up to the next. */
    if (debug && debug->native_image_size) {
        uint32_t end = next_boundary(module, rva);
        return debug->native_image_size == module->identity.size && end != UINT32_MAX ? end - rva : 0;
    }
    uint32_t size = module->has_image ? extent_from_unwind_data(&module->image, rva) : 0;
    if (!size && debug && !debug->is_rearranged) {
        size = debug_info(module)->own_section_size(debug, rva);
    }
    size = size ? size : listed_size(module, rva);
    if (size || !module->has_image) {
        return size;
    }
    if (!int_map_find(&module->leaf_sizes, rva)) {
        size = extent_from_code(&module->image, rva, next_boundary(module, rva));
        *int_map_slot(&module->leaf_sizes, rva) = size;
    }
    return (uint32_t)int_map_get(&module->leaf_sizes, rva);
}

SymbolFunction labels_function(SymbolModule *module, SymbolLabel label) {
    enum { LARGEST_THUNK = 16 };
    const SymbolSourceOperations *operations = label.source->operations;
    SymbolFunction function = {.name = labels_plain_name(module, label),
                               .decorated = label.decorated,
                               .rva = label.rva,
                               .size = size_from(module, label.rva),
                               .entry_rva = label.rva,
                               .kind = label.kind,
                               .origin = label.source->label_origin};
    if (demangle_is_funclet(str_from(label.decorated))) {
        function.kind = SYMBOL_FUNCLET;
    } else if (function.size <= LARGEST_THUNK && operations->is_import &&
               operations->is_import(label.source, label.decorated)) {
        function.kind = SYMBOL_THUNK;
    }
    return function;
}

static SymbolFunction function_with_unwind_data(SymbolModule *module, uint32_t rva, PeRuntimeFunction entry) {
    SymbolLabel inner = label_before(module, rva);
    if (inner.decorated && inner.rva > entry.begin && inner.rva <= rva) {
        return labels_function(module, inner);
    }
    uint32_t start = pe_runtime_function_root(&module->image, entry).begin;
    SymbolLabel label = inner.rva == start ? inner : label_before(module, start);
    SymbolFunction function = {.rva = start, .entry_rva = start, .origin = SYMBOL_FROM_UNWIND_DATA};
    if (label.decorated && label.rva == start) {
        function = labels_function(module, label);
    } else if (label.size && start - label.rva < size_from(module, label.rva)) {
        function = labels_function(module, label);
        start = label.rva;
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
    SymbolLabel label = label_before(module, rva);
    if (!label.decorated) {
        return false;
    }
    *found = labels_function(module, label);
    if (rva == label.rva || rva - label.rva < found->size) {
        return true;
    }
    /* In a rearranged image a function's blocks are scattered, but were together when it was linked. */
    found->kind = SYMBOL_FRAGMENT;
    found->rva = rva;
    found->size = 0;
    return module->debug && module->debug->is_rearranged &&
           debug_info(module)->was_linked_within(module->debug, label.rva, rva);
}
