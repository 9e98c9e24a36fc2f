/* A module's functions by name and by address, put together from what its sources say. Debug information
 * comes before labels, and the labels of an earlier source before those of a later one. */
#include "symbols/module.h"
#include "symbols/names/demangle.h"

static bool described_at(SymbolModule *module, uint32_t rva, SymbolFunction *found) {
    return module->debug && debug_info(module)->function_at(module->debug, rva, found);
}

static int compare_functions(const void *left, const void *right) {
    const SymbolFunction *a = left;
    const SymbolFunction *b = right;
    int order = a->rva != b->rva ? COMPARE(a->rva, b->rva) : strcmp(a->name, b->name);
    return order ? order : COMPARE(a->origin, b->origin);
}

/* Sorts by address and name, and drops repeats, from `first` on. */
static void functions_sort(SymbolFunctionList *functions, size_t first) {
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
static void add_label(SymbolModule *module, SymbolLabel label, SymbolFunctionList *list) {
    SymbolFunction function = labels_function(module, label);
    SymbolFunction described;
    if (described_at(module, label.rva, &described) && described.rva == label.rva && described.name) {
        bool is_same = function.origin == SYMBOL_FROM_EXPORT || strcmp(described.name, function.name) == 0;
        described.name = function.name;
        described.decorated = label.decorated;
        described.origin = is_same ? SYMBOL_FROM_PDB : function.origin;
        function = described;
    }
    vector_push(list, function);
}

static void find_by_spelling(SymbolModule *module, SymbolSource *source, Str decorated,
                             SymbolFunctionList *found) {
    SymbolLabelList labels = {0};
    source->operations->find_labels(source, decorated, &labels);
    for (size_t i = 0; i < labels.count; i++) {
        add_label(module, labels.items[i], found);
    }
    vector_free(&labels);
}

/* The first identifier of a C++ name, which its decorated form spells out too, so that labels without it
 * need no demangling. Empty if the decorated form may abbreviate it. */
static Str spelled_identifier(Str name) {
    Str identifier = str_next(&name, ':');
    identifier = str_next(&identifier, '<');
    bool is_spelled = !str_starts_with(identifier, STR("operator")) && !str_equal(identifier, STR("std")) &&
                      !str_contains(identifier, STR(" "));
    return is_spelled ? identifier : STR("");
}

static void find_by_demangling(SymbolModule *module, SymbolSource *source, Str name,
                               SymbolFunctionList *found) {
    Str identifier = spelled_identifier(name);
    SymbolLabelList labels = {0};
    source->operations->list_labels(source, &labels);
    for (size_t i = 0; i < labels.count; i++) {
        SymbolLabel label = labels.items[i];
        if ((!identifier.size || str_contains(str_from(label.decorated), identifier)) &&
            str_equal(str_from(labels_plain_name(module, label)), name)) {
            add_label(module, label, found);
        }
    }
    vector_free(&labels);
}

void symbol_find_functions(SymbolModule *module, Str name, SymbolFunctionList *found) {
    size_t before = found->count;
    if (module->debug) {
        debug_info(module)->find_functions(module->debug, name, found);
    }
    for (size_t i = 0; i < module->sources.count && found->count == before; i++) {
        find_by_spelling(module, module->sources.items[i], name, found);
    }
    for (size_t i = 0; i < module->sources.count && found->count == before; i++) {
        find_by_demangling(module, module->sources.items[i], name, found);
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

static void add_unlisted_labels(SymbolModule *module, SymbolSource *source, SymbolFunctionList *list) {
    size_t listed = list->count;
    SymbolLabelList labels = {0};
    source->operations->list_labels(source, &labels);
    for (size_t i = 0; i < labels.count; i++) {
        if (!is_listed(list, listed, labels.items[i].rva, labels.items[i].decorated)) {
            add_label(module, labels.items[i], list);
        }
    }
    vector_free(&labels);
    if (list->count > listed) {
        functions_sort(list, 0);
    }
}

const SymbolFunctionList *symbol_all_functions(SymbolModule *module) {
    SymbolFunctionList *list = &module->functions;
    if (module->functions_read) {
        return list;
    }
    module->functions_read = true;
    if (module->debug) {
        debug_info(module)->list_functions(module->debug, list);
        functions_sort(list, 0);
    }
    for (size_t i = 0; i < module->sources.count; i++) {
        add_unlisted_labels(module, module->sources.items[i], list);
    }
    return list;
}

bool symbol_function_at(SymbolModule *module, uint32_t rva, SymbolFunction *found) {
    if (!described_at(module, rva, found)) {
        return labels_function_at(module, rva, found);
    }
    SymbolFunction target;
    if (!found->name && (described_at(module, found->entry_rva, &target) ||
                         labels_function_at(module, found->entry_rva, &target))) {
        found->name = target.name;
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

/* Labels count only if there are more of them than described functions, since they spell names differently.
 */
static void add_names_at(SymbolModule *module, SymbolSource *source, uint32_t rva, StringList *names) {
    size_t first = names->count;
    StringList described = {0};
    SymbolLabelList labels = {0};
    if (source == module->debug) {
        debug_info(module)->names_at(source, rva, &described);
    }
    source->operations->labels_at(source, rva, &labels);
    for (size_t i = 0; i < described.count; i++) {
        add_name(names, first, described.items[i]);
    }
    for (size_t i = 0; i < labels.count && labels.count > described.count; i++) {
        add_name(names, first, labels_plain_name(module, labels.items[i]));
    }
    vector_free(&described);
    vector_free(&labels);
}

void symbol_names_at(SymbolModule *module, uint32_t rva, StringList *names) {
    for (size_t i = 0, before = names->count; i < module->sources.count && names->count == before; i++) {
        add_names_at(module, module->sources.items[i], rva, names);
    }
}

uint32_t symbol_inlined_sites(SymbolModule *module, Str name, SymbolFunctionList *hosts) {
    size_t before = hosts ? hosts->count : 0;
    uint32_t count = module->debug ? debug_info(module)->inlined_sites(module->debug, name, hosts) : 0;
    if (hosts) {
        functions_sort(hosts, before);
    }
    return count;
}

void symbol_inlined_names(SymbolModule *module, StringList *names) {
    if (module->debug) {
        debug_info(module)->inlined_names(module->debug, names);
    }
}

SymbolFrame symbol_function_source(SymbolModule *module, const SymbolFunction *function) {
    return function->origin == SYMBOL_FROM_PDB ? debug_info(module)->function_source(module->debug, function)
                                               : (SymbolFrame){.function = function->name};
}

size_t symbol_frames_at(SymbolModule *module, uint32_t rva, SymbolFrame frames[SYMBOL_MOST_FRAMES]) {
    frames[0] = (SymbolFrame){0};
    size_t count = module->debug ? debug_info(module)->frames_at(module->debug, rva, frames) : 1;
    SymbolFunction function;
    if (!frames[count - 1].function && symbol_function_at(module, rva, &function)) {
        frames[count - 1].function = function.name;
    }
    return count;
}
