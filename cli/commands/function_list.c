#include "cli/commands/function_list.h"

#include "base/map.h"
#include "base/path.h"
#include "base/thread.h"
#include "probes/language/function_name.h"
#include "probes/language/spec.h"
#include "probes/x64/prologue.h"
#include "symbols/names/spellings.h"
#include "symbols/symbols.h"

/* Between a function and the text that names it in a probe. */

static void parameter_types(SymbolModule *module, TypeTable *types, const SymbolFunction *function,
                            Text *out) {
    SymbolSignature signature;
    text_truncate(out, 0);
    if (symbol_signature(module, types, function, &signature)) {
        symbol_format_parameter_types(types, &signature, out);
    }
}

/* The name, with its types if it is overloaded; NULL if even those would not single it out. */
static const char *function_unique_name(Arena *arena, SymbolModule *module, TypeTable *types,
                                        const SymbolFunction *function) {
    SymbolFunctionList namesakes = {0};
    Text name = {0};
    spelling_in_source(str_from(function->name), &name);
    if (function->origin == SYMBOL_FROM_PDB || function->name != function->decorated) {
        symbol_find_functions(module, text_str(&name), &namesakes);
    }
    Text own = {0};
    Text other = {0};
    /* Without its anonymous namespace, the name may be another function's or nobody's. */
    bool unique = name.size == strlen(function->name) ||
                  (namesakes.count && strcmp(namesakes.items[0].name, function->name) == 0);
    if (namesakes.count > 1) {
        parameter_types(module, types, function, &own);
    }
    for (size_t i = 0; namesakes.count > 1 && unique && i < namesakes.count; i++) {
        parameter_types(module, types, &namesakes.items[i], &other);
        unique = namesakes.items[i].rva == function->rva || !str_equal(text_str(&own), text_str(&other));
    }
    const char *text = unique ? arena_printf(arena, "%s%s", text_cstr(&name), text_cstr(&own)) : NULL;
    text_free(&name);
    text_free(&own);
    text_free(&other);
    vector_free(&namesakes);
    return text;
}

/* A name that a shell or the parser would read differently gives way to the address. NULL without either. */
static const char *function_probe(Arena *arena, const SymbolModule *module, const char *name, uint32_t rva,
                                  const char *captures) {
    Str stem = path_stem(str_from(symbol_module_name(module)));
    if (name && !strpbrk(name, "\"`$%")) {
        const char *text = arena_printf(arena, "%.*s!%s%s", STR_ARG(stem), name, captures);
        Error ignored;
        const ProbeSpec *spec = probe_parse(arena, str_from(text), &ignored);
        if (spec && names_equal(spec->function, str_from(name))) {
            return text;
        }
    }
    return rva ? arena_printf(arena, "%.*s+0x%X%s", STR_ARG(stem), rva, captures) : NULL;
}

/* A name has a `*` only as an operator, or among its template's arguments or its types. */
static bool may_be_name(Str pattern) {
    return !str_contains(pattern, STR("*")) || str_contains(pattern, STR("operator")) ||
           str_contains(pattern, STR("<")) || str_contains(pattern, STR("("));
}

/* `name` is NAME or NAME(TYPES), and `found` starts empty. A wildcard finds nothing. */
static void function_find_named(SymbolModule *module, TypeTable *types, Str name, SymbolFunctionList *found) {
    if (!may_be_name(name)) {
        return;
    }
    OverloadName wanted = overload_name_split(name);
    SymbolFunctionList overloads = {0};
    symbol_find_functions(module, wanted.name, wanted.types.size ? &overloads : found);
    Text actual = {0};
    for (int exactly = 1; exactly >= 0 && found->count == 0; exactly--) {
        for (size_t i = 0; i < overloads.count; i++) {
            parameter_types(module, types, &overloads.items[i], &actual);
            if (overload_types_match(wanted.types, text_str(&actual), exactly)) {
                vector_push(found, overloads.items[i]);
            }
        }
    }
    text_free(&actual);
    vector_free(&overloads);
}

enum { MOST_NAMES_QUOTED = 5 };

typedef struct {
    FunctionList *list;
    SymbolModule *symbols;
    const char *name;
    ByteSpan memory;
    uint64_t base;
    PrologueSurvey *survey;
    TypeTable *types;
    Arena arena;
} ListedModule;

/* What is not known is NULL or 0. */
typedef struct {
    const char *name, *signature, *status, *reason, *probe;
    uint32_t rva, size, inlined_sites;
    SymbolFrame source;
} Row;

void function_list_add_columns(FunctionList *list) {
    Table *table = list->table;
    bool brief = list->options->brief;
    table_column(table, "function", brief ? "Function" : NULL, declaration_column());
    table_column(table, "module", brief && list->options->pid ? "Module" : NULL, COLUMN_PLAIN);
    table_column(table, "rva", brief ? "RVA" : NULL, COLUMN_HEX);
    if (!brief) {
        table_column(table, "signature", "Function", declaration_column());
    }
    table_column(table, "size", "Size", COLUMN_COUNT);
    if (brief) {
        return;
    }
    table_column(table, "file", NULL, COLUMN_PLAIN);
    table_column(table, "line", NULL, COLUMN_PLAIN);
    table_column(table, "", "Source", COLUMN_PLAIN);
    table_column(table, "inlined_sites", "Inlined", COLUMN_COUNT);
    table_column(table, "status", "Status", COLUMN_PLAIN);
    table_column(table, "probe", "Probe", COLUMN_PLAIN);
    table_column(table, "reason", NULL, COLUMN_PLAIN);
}

/* Counts a match, and says whether it is shown: only those are worth describing. */
static bool takes_row(FunctionList *list) {
    uint64_t limit = list->options->output.limit;
    bool shown = limit == OUTPUT_ALL || list->matches < limit;
    list->matches++;
    table_omit(list->table, !shown);
    return shown;
}

static void add_row(ListedModule *module, const Row *row) {
    Table *table = module->list->table;
    table_text(table, row->name);
    table_text(table, module->name);
    table_known(table, row->rva != 0, row->rva);
    if (module->list->options->brief) {
        table_known(table, row->size != 0, row->size);
        return;
    }
    table_text(table, row->signature ? row->signature : row->name);
    table_known(table, row->size != 0, row->size);
    table_text(table, row->source.file);
    table_known(table, row->source.line != 0, row->source.line);
    table_text(table, row->source.file
                          ? arena_printf(&module->arena, "%.*s:%u",
                                         STR_ARG(path_name(str_from(row->source.file))), row->source.line)
                          : NULL);
    table_integer(table, row->inlined_sites);
    table_text(table, row->status);
    table_text(table, row->probe);
    table_text(table, row->reason);
    if (row->reason) {
        table_heading(table, "reason", "Reason");
    }
}

static ProloguePlan plan_for(ListedModule *module, const SymbolFunction *function) {
    if (function->kind == SYMBOL_FUNCLET) {
        return (ProloguePlan){.status = PROLOGUE_REFUSED,
                              .reason = "it is an exception handler's block, not a function"};
    }
    if (function->kind == SYMBOL_THUNK) {
        return (ProloguePlan){.status = PROLOGUE_REFUSED,
                              .reason = "it is a thunk: probe the function that it jumps to"};
    }
    return prologue_plan(module->survey, function->rva);
}

typedef struct {
    ListedModule *module;
    Row *row;
} FirstRow;

/* A module's first row takes a pass over its PDB and one over its code, which can run side by side. */
static void make_pass(void *context, size_t index) {
    const FirstRow *first = context;
    ListedModule *module = first->module;
    if (index == 0) {
        first->row->inlined_sites = symbol_inlined_sites(module->symbols, str_from(first->row->name), NULL);
    } else {
        module->survey = prologue_survey_open(module->symbols, module->memory, module->base);
        prologue_survey_prepare(module->survey, first->row->rva);
    }
}

static void describe(ListedModule *module, const SymbolFunction *function, Row *row) {
    if (!module->survey && symbol_module_image(module->symbols)) {
        parallel_for(2, parallel_workers(), make_pass, &(FirstRow){module, row});
    } else {
        row->inlined_sites = symbol_inlined_sites(module->symbols, str_from(row->name), NULL);
    }
    row->source = symbol_function_source(module->symbols, function);
    SymbolSignature signature;
    bool typed = symbol_signature(module->symbols, module->types, function, &signature);
    if (typed) {
        Text text = {0};
        symbol_format_signature(module->types, function->name, &signature, &text);
        row->signature = arena_str(&module->arena, text_str(&text));
        text_free(&text);
    }
    ProloguePlan plan = {.status = PROLOGUE_ACTIVE};
    if (symbol_module_image(module->symbols)) {
        plan = plan_for(module, function);
        row->status = prologue_status_name(plan.status);
        row->reason = plan.reason;
    }
    static const char *const captures[2][2] = {{"", " { ret }"}, {" { args }", " { args, ret }"}};
    bool has_result = typed && plan.status == PROLOGUE_ACTIVE && signature.result > TYPE_ID_VOID;
    if (plan.status != PROLOGUE_REFUSED) {
        const char *name = function_unique_name(&module->arena, module->symbols, module->types, function);
        row->probe = function_probe(&module->arena, module->symbols, name, function->rva,
                                    captures[typed && signature.parameter_count][has_result]);
    }
}

static int compare_names(const void *left, const void *right) {
    const SymbolFunction *a = *(const SymbolFunction *const *)left;
    const SymbolFunction *b = *(const SymbolFunction *const *)right;
    int order = strcmp(a->name, b->name);
    return order ? order : COMPARE(a->rva, b->rva);
}

/* False if it was inlined nowhere. */
static bool add_inlined_only(ListedModule *module, const char *name) {
    SymbolFunctionList hosts = {0};
    uint32_t sites = symbol_inlined_sites(module->symbols, str_from(name), &hosts);
    bool is_inlined = sites > 0;
    if (is_inlined && takes_row(module->list)) {
        Text reason = {0};
        text_add(&reason, "it exists only inlined; probe a function that holds it:");
        for (size_t i = 0; i < MIN(hosts.count, MOST_NAMES_QUOTED); i++) {
            text_printf(&reason, "%s %s", i ? "," : "", hosts.items[i].name);
        }
        if (hosts.count > MOST_NAMES_QUOTED) {
            text_printf(&reason, " or %zu more", hosts.count - MOST_NAMES_QUOTED);
        }
        add_row(module, &(Row){.name = name,
                               .inlined_sites = sites,
                               .status = prologue_status_name(PROLOGUE_REFUSED),
                               .reason = reason.data});
        text_free(&reason);
    }
    vector_free(&hosts);
    return is_inlined;
}

/* Returns whether the pattern was a name, though it may look like a wildcard: `operator*` does. */
static bool add_functions(ListedModule *module) {
    FunctionList *list = module->list;
    SymbolFunctionList named = {0};
    function_find_named(module->symbols, module->types, list->name, &named);
    if (named.count == 0 && !wildcard_present(list->pattern) &&
        add_inlined_only(module, arena_str(&module->arena, list->name))) {
        return true;
    }
    bool is_name = named.count > 0;
    bool takes_all = is_name || str_equal(list->pattern, STR("*"));
    const SymbolFunctionList *candidates = is_name ? &named : symbol_all_functions(module->symbols);
    VECTOR(const SymbolFunction *) found = {0};
    for (size_t i = 0; i < candidates->count; i++) {
        if (takes_all || name_matches(list->pattern, str_from(candidates->items[i].name))) {
            vector_push(&found, &candidates->items[i]);
        }
    }
    for (size_t i = 0; found.count == 0 && i < candidates->count; i++) {
        suggest_offer(&list->near, str_from(candidates->items[i].name));
    }
    if (!list->options->brief) {
        vector_sort(&found, compare_names);
    }
    for (size_t i = 0; i < found.count; i++) {
        Row row = {.name = found.items[i]->name, .rva = found.items[i]->rva, .size = found.items[i]->size};
        if (takes_row(list)) {
            if (!list->options->brief) {
                describe(module, found.items[i], &row);
            }
            add_row(module, &row);
        }
    }
    vector_free(&found);
    vector_free(&named);
    return is_name;
}

static void add_forwarders(ListedModule *module) {
    PeExportList exports = {0};
    if (symbol_module_image(module->symbols)) {
        pe_exports(symbol_module_image(module->symbols), &exports);
    }
    for (size_t i = 0; i < exports.count; i++) {
        PeExport entry = exports.items[i];
        if (entry.forwarder.size && entry.name.size && name_matches(module->list->pattern, entry.name) &&
            takes_row(module->list)) {
            add_row(module,
                    &(Row){.name = entry.name.data,
                           .inlined_sites = symbol_inlined_sites(module->symbols, entry.name, NULL),
                           .status = "forwarded",
                           .reason = arena_printf(&module->arena, "its code is %s", entry.forwarder.data),
                           .probe = function_probe(&module->arena, module->symbols, entry.name.data, 0, "")});
        }
    }
    vector_free(&exports);
}

static int compare_strings(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* They get rows only when nothing else matched; beside real functions they are just counted. */
static void add_inlined(ListedModule *module, bool as_rows) {
    StringList names = {0};
    StrMap listed = {0};
    const SymbolFunctionList *all = symbol_all_functions(module->symbols);
    for (size_t i = 0; i < all->count; i++) {
        if (name_matches(module->list->pattern, str_from(all->items[i].name))) {
            str_map_slot(&listed, str_from(all->items[i].name))->value = 1;
        }
    }
    symbol_inlined_names(module->symbols, &names);
    size_t count = 0;
    for (size_t i = 0; i < names.count; i++) {
        Str name = str_from(names.items[i]);
        if (name_matches(module->list->pattern, name) && str_map_slot(&listed, name)->value++ == 0) {
            names.items[count++] = name.data;
        }
    }
    names.count = count;
    vector_sort(&names, compare_strings);
    for (size_t i = 0; as_rows && i < count; i++) {
        add_inlined_only(module, names.items[i]);
    }
    if (count && !as_rows) {
        table_title(module->list->table,
                    "%zu more in %s, such as %s, exist only inlined. Name one to see where.", count,
                    module->name, names.items[0]);
    }
    str_map_free(&listed);
    vector_free(&names);
}

void function_list_add_module(FunctionList *list, SymbolModule *symbols, ByteSpan memory, uint64_t base) {
    ListedModule module = {list,   symbols, symbol_module_name(symbols),
                           memory, base,    .types = type_table_new()};
    size_t before = list->matches;
    bool is_pattern = !add_functions(&module) && wildcard_present(list->pattern);
    if (is_pattern || list->matches == before) {
        add_forwarders(&module);
    }
    if (list->matches == before || (is_pattern && !list->options->brief)) {
        add_inlined(&module, list->matches == before);
    }
    if (list->matches > before) {
        warn_of_missing_symbols(list->table, symbols);
    } else if (symbol_module_problem(symbols)) {
        text_printf(&list->notes, "\n%s: %s", module.name, symbol_module_problem(symbols));
    }
    if (module.survey) {
        prologue_survey_close(module.survey);
    }
    type_table_free(module.types);
    arena_free(&module.arena);
}
