#include "probes/compile/resolve.h"

#include "base/map.h"
#include "probes/compile/exports.h"
#include "probes/language/function_name.h"

enum { MOST_NAMES_SHOWN = 8, MANY_TARGETS = 100 };

typedef struct {
    const ProbeSpec *spec;
    const ProbeModule *module;
    const ModuleFinder *finder;
    Arena *arena;
    OverloadName wanted;
    bool by_wildcard;
    ProbeTargetList found;
    Text notes;
} Search;

static void add_function(Search *search, const ProbeModule *module, SymbolFunction function,
                         const char *name) {
    ProbeTarget target = {.module = *module, .rva = function.rva, .name = name, .function = function};
    vector_push(&search->found, target);
}

/* The function that starts at the address, through any incremental-link jump; else only the address. */
static SymbolFunction function_starting_at(const ProbeModule *module, uint32_t rva) {
    SymbolFunction function;
    bool known = symbol_function_at(module->symbols, rva, &function) && function.rva == rva;
    if (known && function.kind == SYMBOL_THUNK && function.entry_rva != rva) {
        rva = function.entry_rva;
        known = symbol_function_at(module->symbols, rva, &function) && function.rva == rva;
    }
    return known ? function : (SymbolFunction){.rva = rva, .entry_rva = rva};
}

static void add_export(Search *search, PeExport export, bool named_exactly) {
    ProbeModule module = *search->module;
    Str name = export.name;
    export_follow(search->finder, &module, &export);
    if (!export.forwarder.size && pe_is_code(symbol_module_image(module.symbols), export.rva)) {
        SymbolFunction function = function_starting_at(&module, export.rva);
        bool plain =
            export.name.size && export.name.data[0] != '?' && !str_starts_with(export.name, STR("_Z"));
        add_function(search, &module, function, plain ? export.name.data : function.name);
    } else if (named_exactly && export.forwarder.size) {
        text_printf(&search->notes,
                    "\n  %s forwards `%.*s` to %.*s, which is not loaded; probe it by that module's name",
                    search->module->name, STR_ARG(name), STR_ARG(export.forwarder));
    } else if (named_exactly) {
        text_printf(&search->notes,
                    "\n  %s exports `%.*s` as data, not as a function; a probe can capture it as a global",
                    module.name, STR_ARG(name));
    }
}

static bool is_callable(const SymbolFunction *function) {
    return function->name && function->kind == SYMBOL_FUNCTION;
}

/* A PDB names a forwarding jump like any other function. */
static void add_symbol(Search *search, const SymbolFunction *function) {
    PeExport export;
    if (export_of_forwarding_jump(search->module, function->rva, &export)) {
        add_export(search, export, false);
    } else {
        add_function(search, search->module, *function, function->name);
    }
}

static void find_exactly(Search *search, Str name) {
    SymbolFunctionList functions = {0};
    symbol_find_functions(search->module->symbols, name, &functions);
    for (size_t i = 0; i < functions.count; i++) {
        if (is_callable(&functions.items[i])) {
            add_symbol(search, &functions.items[i]);
        }
    }
    vector_free(&functions);
    PeExport export;
    if (!search->found.count && export_find(search->module, name, &export)) {
        add_export(search, export, true);
    }
}

static void find_among_all(Search *search, Str pattern, bool (*matches)(Str pattern, Str name)) {
    const SymbolFunctionList *functions = symbol_all_functions(search->module->symbols);
    for (size_t i = 0; i < functions->count; i++) {
        const SymbolFunction *function = &functions->items[i];
        if (is_callable(function) && matches(pattern, str_from(function->name))) {
            add_symbol(search, function);
        }
    }
}

static void find_matching_exports(Search *search, Str pattern) {
    const PeImage *image = symbol_module_image(search->module->symbols);
    PeExportList exports = {0};
    IntMap known = {0};
    if (image) {
        pe_exports(image, &exports);
    }
    for (size_t i = 0; exports.count && i < search->found.count; i++) {
        if (search->found.items[i].module.symbols == search->module->symbols) {
            int_map_slot(&known, search->found.items[i].rva);
        }
    }
    for (size_t i = 0; i < exports.count; i++) {
        PeExport export = exports.items[i];
        if (export.name.size && wildcard_match(pattern, export.name) && !int_map_find(&known, export.rva)) {
            add_export(search, export, false);
        }
    }
    int_map_free(&known);
    vector_free(&exports);
}

static void find_by_name(Search *search) {
    Str pattern = name_without_spaces(search->arena, search->wanted.name);
    bool only_stars = strspn(pattern.data, "*") == pattern.size;
    if (!only_stars) {
        find_exactly(search, search->wanted.name);
    }
    if (!search->found.count && !only_stars && !search->notes.size) {
        find_among_all(search, pattern, names_equal);
    }
    if (!search->found.count && wildcard_present(pattern)) {
        search->by_wildcard = true;
        find_among_all(search, pattern, name_matches);
        find_matching_exports(search, pattern);
    }
}

/* "(int, char *)", or empty if the types are not known. */
static const char *parameter_types(Search *search, TypeTable *types, const ProbeTarget *target) {
    SymbolSignature signature;
    Text text = {0};
    if (target->function.name &&
        symbol_signature(target->module.symbols, types, &target->function, &signature)) {
        symbol_format_parameter_types(types, &signature, &text);
    }
    const char *copy = arena_str(search->arena, text_str(&text));
    text_free(&text);
    return copy;
}

static void pick_overloads(Search *search, TypeTable *types) {
    ProbeTargetList all = search->found;
    search->found = (ProbeTargetList){0};
    for (int exactly = 1; exactly >= 0 && !search->found.count; exactly--) {
        for (size_t i = 0; i < all.count; i++) {
            ProbeTarget target = all.items[i];
            const char *actual = parameter_types(search, types, &target);
            if (overload_types_match(search->wanted.types, str_from(actual), exactly)) {
                target.name = arena_printf(search->arena, "%s%s", target.name, actual);
                vector_push(&search->found, target);
            }
        }
    }
    for (size_t i = 0; !search->found.count && i < MIN(all.count, MOST_NAMES_SHOWN); i++) {
        const char *actual = parameter_types(search, types, &all.items[i]);
        text_printf(&search->notes, "\n  %s has `%s%s`%s", search->module->name, all.items[i].name, actual,
                    *actual ? "" : ", whose types are not known; leave them out");
    }
    vector_free(&all);
}

/* Functions of one name and different parameters are shown with their types. */
static void tell_overloads_apart(Search *search, TypeTable *types) {
    StrMap first_of_name = {0};
    ProbeTarget *found = search->found.items;
    size_t *firsts = NEW_ARRAY(size_t, search->found.count);
    bool *overloaded = NEW_ARRAY(bool, search->found.count);
    for (size_t i = 0; i < search->found.count; i++) {
        StrMapEntry *entry = str_map_slot(&first_of_name, str_from(found[i].name));
        entry->value = entry->value ? entry->value : i + 1;
        size_t first = firsts[i] = (size_t)entry->value - 1;
        if (first != i && !overloaded[first]) {
            overloaded[first] = strcmp(parameter_types(search, types, &found[first]),
                                       parameter_types(search, types, &found[i])) != 0;
        }
    }
    for (size_t i = 0; i < search->found.count; i++) {
        if (overloaded[firsts[i]]) {
            found[i].name =
                arena_printf(search->arena, "%s%s", found[i].name, parameter_types(search, types, &found[i]));
        }
    }
    free(firsts);
    free(overloaded);
    str_map_free(&first_of_name);
}

static void drop_repeated_addresses(Search *search) {
    IntMap seen = {0};
    size_t kept = 0;
    for (size_t i = 0; i < search->found.count; i++) {
        ProbeTarget target = search->found.items[i];
        if (!(*int_map_slot(&seen, hash_mix((uintptr_t)target.module.symbols, target.rva)))++) {
            search->found.items[kept++] = target;
        }
    }
    search->found.count = kept;
    int_map_free(&seen);
}

/* For a wildcard's many targets: the list of all functions is read by then, and far quicker to search. */
static void find_neighbouring_names(SymbolModule *symbols, uint32_t rva, StringList *names) {
    const SymbolFunctionList *all = symbol_all_functions(symbols);
    size_t low = 0;
    for (size_t high = all->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (all->items[middle].rva < rva) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    for (; low < all->count && all->items[low].rva == rva; low++) {
        vector_push(names, all->items[low].name);
    }
}

/* ntdll exports each system call as both NtName and ZwName, which is one function and not two folded. */
static bool is_same_function(Str own, Str other) {
    bool is_system_call = (str_starts_with(own, STR("Nt")) && str_starts_with(other, STR("Zw"))) ||
                          (str_starts_with(own, STR("Zw")) && str_starts_with(other, STR("Nt")));
    size_t from = is_system_call ? 2 : 0;
    return str_equal(str_slice(own, from, own.size), str_slice(other, from, other.size));
}

/* GCC sends some calls of `f` to copies that it has specialised, such as f.constprop.0. A probe on `f` misses
 * them as it does inlined ones. They may take other parameters, so it cannot cover them. */
static uint32_t count_specialised_copies(const Search *search, SymbolModule *symbols, Str name) {
    if (search->by_wildcard || !symbol_module_has_symbol_table(symbols)) {
        return 0;
    }
    const SymbolFunctionList *all = symbol_all_functions(symbols);
    uint32_t count = 0;
    for (size_t i = 0; i < all->count; i++) {
        Str other = str_from(all->items[i].name), suffix = str_slice(other, name.size, other.size);
        count += all->items[i].kind == SYMBOL_FUNCTION && str_starts_with(other, name) &&
                 (str_starts_with(suffix, STR(".constprop.")) || str_starts_with(suffix, STR(".isra.")) ||
                  str_starts_with(suffix, STR(".part.")));
    }
    return count;
}

static void describe_target(Search *search, ProbeTarget *target, StringList *names) {
    SymbolModule *symbols = target->module.symbols;
    Str own = overload_name_split(str_from(target->name)).name;
    names->count = 0;
    if (search->found.count > MANY_TARGETS) {
        find_neighbouring_names(symbols, target->rva, names);
    } else {
        symbol_names_at(symbols, target->rva, names);
    }
    const char **others = ARENA_ARRAY(search->arena, const char *, names->count);
    for (size_t i = 0; i < names->count; i++) {
        if (names->items[i] && !is_same_function(own, str_from(names->items[i]))) {
            others[target->other_name_count++] = names->items[i];
        }
    }
    target->other_names = others;
    target->inlined_sites =
        target->function.name ? symbol_inlined_sites(symbols, str_from(target->function.name), NULL) +
                                    count_specialised_copies(search, symbols, str_from(target->function.name))
                              : 0;
    target->one_of_many = search->by_wildcard || search->found.count > 1;
}

static void find_functions(Search *search) {
    find_by_name(search);
    for (size_t i = 0; i < search->found.count; i++) {
        ProbeTarget *target = &search->found.items[i];
        target->name = target->name ? target->name : arena_printf(search->arena, "0x%x", target->rva);
    }
    if (!search->found.count) {
        return;
    }
    TypeTable *types = type_table_new();
    if (search->wanted.types.size) {
        pick_overloads(search, types);
    }
    drop_repeated_addresses(search);
    if (!search->wanted.types.size) {
        tell_overloads_apart(search, types);
    }
    type_table_free(types);
}

static bool find_address(Search *search, Error *error) {
    const ProbeSpec *spec = search->spec;
    const ProbeModule *module = search->module;
    const PeImage *image = symbol_module_image(module->symbols);
    SymbolFunction around;
    if (image && !pe_is_code(image, spec->rva)) {
        return probe_error(
            spec, spec->function, error,
            "0x%x is not in the code of %s; give a function's offset from the module's start, as "
            "`sonde report top` shows it",
            spec->rva, module->name);
    }
    if (symbol_function_at(module->symbols, spec->rva, &around) && around.size &&
        around.kind != SYMBOL_THUNK && around.entry_rva != spec->rva) {
        return probe_error(spec, spec->function, error,
                           "0x%x is inside %s, not at its start; probe %.*s+0x%x", spec->rva,
                           around.name ? around.name : "a function", STR_ARG(spec->module), around.entry_rva);
    }
    SymbolFunction function = function_starting_at(module, spec->rva);
    add_function(search, module, function,
                 function.name ? function.name : arena_printf(search->arena, "0x%x", spec->rva));
    return true;
}

static void note_inlined(Search *search) {
    SymbolModule *symbols = search->module->symbols;
    SymbolFunctionList hosts = {0};
    uint32_t sites = symbol_inlined_sites(symbols, search->wanted.name, &hosts);
    if (sites) {
        text_printf(
            &search->notes,
            "\n  `%.*s` exists in %s only inlined, at %u place%s; probe a function that holds it instead: ",
            STR_ARG(search->wanted.name), search->module->name, sites, sites == 1 ? "" : "s");
    }
    for (size_t i = 0; i < MIN(hosts.count, MOST_NAMES_SHOWN); i++) {
        text_printf(&search->notes, "%s`%s`", i ? ", " : "", hosts.items[i].name ? hosts.items[i].name : "?");
    }
    if (hosts.count > MOST_NAMES_SHOWN) {
        text_printf(&search->notes, " and %zu more", hosts.count - MOST_NAMES_SHOWN);
    }
    vector_free(&hosts);
}

void probe_misses_add_module(ProbeMisses *misses, const ProbeModule *module) {
    if (misses->module_count++ < MOST_NAMES_SHOWN) {
        text_printf(&misses->searched, "%s%s", misses->searched.size ? ", " : "", module->name);
    }
}

static void record_miss(Search *search, ProbeMisses *misses) {
    SymbolModule *symbols = search->module->symbols;
    probe_misses_add_module(misses, search->module);
    if (!search->notes.size) {
        note_inlined(search);
    }
    const SymbolFunctionList *functions = symbol_all_functions(symbols);
    for (size_t i = 0; !search->notes.size && i < functions->count; i++) {
        if (is_callable(&functions->items[i])) {
            suggest_offer(&misses->nearest, str_from(functions->items[i].name));
        }
    }
    const char *problem = symbol_module_problem(symbols);
    bool explains = !misses->nearest.count || symbol_module_status(symbols) != PDB_NOT_NAMED;
    if (problem && explains && !search->notes.size && misses->module_count <= MOST_NAMES_SHOWN) {
        text_printf(&search->notes, "\n  %s: %s", search->module->name, problem);
    }
    text_append(&misses->notes, text_str(&search->notes));
}

/* A stale PDB beside a module that the probe does not name, and that lacks the function, is only a note. */
static bool check_pdb(const Search *search, Error *error) {
    const ProbeSpec *spec = search->spec;
    bool meant = search->found.count || (spec->module.size && !wildcard_present(spec->module));
    if (!meant || symbol_module_status(search->module->symbols) != PDB_MISMATCHED) {
        return true;
    }
    return error_set(error, "%s: %s", search->module->name, symbol_module_problem(search->module->symbols));
}

ProbeResolution probe_resolve(const ProbeSpec *spec, const ProbeModule *module, const ModuleFinder *finder,
                              Arena *arena, ProbeTargetList *targets, ProbeMisses *misses, Error *error) {
    Search search = {spec, module, finder, arena, .wanted = overload_name_split(spec->function)};
    if (!spec->is_address) {
        find_functions(&search);
    }
    bool ok = spec->is_address ? find_address(&search, error) : check_pdb(&search, error);
    StringList names = {0};
    for (size_t i = 0; ok && i < search.found.count; i++) {
        describe_target(&search, &search.found.items[i], &names);
        vector_push(targets, search.found.items[i]);
    }
    ProbeResolution resolution = !ok ? PROBE_FAILED : search.found.count ? PROBE_RESOLVED : PROBE_NO_MATCH;
    if (resolution == PROBE_NO_MATCH && misses) {
        record_miss(&search, misses);
    }
    vector_free(&names);
    vector_free(&search.found);
    text_free(&search.notes);
    return resolution;
}

ProbeMisses probe_misses_for(const ProbeSpec *spec) {
    return (ProbeMisses){.nearest = suggest_for(overload_name_split(spec->function).name)};
}

bool probe_misses_error(const ProbeSpec *spec, ProbeMisses *misses, Error *error) {
    if (!misses->module_count && spec->module.size) {
        probe_error(spec, spec->module, error, "no module `%.*s` was loaded; check its name",
                    STR_ARG(spec->module));
    } else if (!misses->module_count) {
        probe_error(spec, spec->function, error,
                    "only Windows' own modules were loaded; name one, as in kernelbase!%.*s",
                    STR_ARG(spec->function));
    } else {
        const char *advice = misses->notes.size || spec->file.size
                                 ? ""
                                 : "; `sonde functions PATTERN --in IMAGE` lists what there is";
        probe_error(spec, spec->function, error, "no %s `%.*s` in %s%s%s",
                    spec->file.size ? "code for" : "function", STR_ARG(spec->function),
                    text_cstr(&misses->searched),
                    misses->module_count > MOST_NAMES_SHOWN ? " and others" : "",
                    misses->nearest.count ? suggest_phrase(&misses->nearest) : advice);
        error_append(error, "%s", text_cstr(&misses->notes));
    }
    if (error) {
        error->usage = false; /* the command line is well formed: it is the program that lacks the function */
    }
    return false;
}

void probe_misses_free(ProbeMisses *misses) {
    text_free(&misses->searched);
    text_free(&misses->notes);
}
