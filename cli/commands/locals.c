/* sonde locals FUNCTION|FILE:LINE --in IMAGE */
#include "base/path.h"
#include "cli/commands/commands.h"
#include "cli/commands/symbol_options.h"
#include "probes/points/variables.h"

typedef struct {
    PointModule module;
    HostLinesList hosts;
    Table *table;
    size_t probed;
} Listing;

/* For each variable of a line, at how many of its places it can be read. */
typedef struct {
    const char *name;
    size_t places;
} Readable;

typedef VECTOR(Readable) Readables;

static void count_readable(const PointModule *module, TypeTable *types, const SymbolPlace *place,
                           Readables *all) {
    SymbolVariableList variables = {0};
    SymbolSignature signature;
    Arena arena = {0};
    point_variables(module, place, &arena, &variables);
    (void)symbol_signature_at(module->symbols, types, place, &variables, &signature);
    for (const SymbolParameter *variable = signature.parameters;
         variable < signature.parameters + signature.parameter_count; variable++) {
        size_t at = 0;
        while (variable->name && at < all->count && strcmp(all->items[at].name, variable->name) != 0) {
            at++;
        }
        if (variable->name && at == all->count) {
            vector_push(all, (Readable){variable->name, 0});
        }
        if (variable->name) {
            all->items[at].places +=
                variable->presence == VALUE_PRESENT || symbol_split_variable(&variables, variable->name);
        }
    }
    vector_free(&variables);
    arena_free(&arena);
}

/* The names of those that can be read at from `fewest` to `most` places. */
static void add_names(Table *table, const Readables *all, size_t fewest, size_t most) {
    Text names = {0};
    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].places >= fewest && all->items[i].places <= most) {
            text_printf(&names, "%s%s", names.size ? ", " : "", all->items[i].name);
        }
    }
    table_text(table, text_cstr(&names));
    text_free(&names);
}

/* A run of a line's code, and the function that it lies in. */
typedef struct {
    Str file_name;
    const SymbolLine *line;
    const HostLines *host;
} Run;

/* The runs are those of one line, each host's together. */
static void find_places(Listing *listing, const Run *runs, size_t count, SymbolPlaceList *places) {
    HostLines host = {0};
    for (size_t i = 0; i < count; i++) {
        vector_push(&host.lines, *runs[i].line);
        if (i + 1 == count || runs[i + 1].host != runs[i].host) {
            host.function = runs[i].host->function;
            lines_find_places(&listing->module, &host, runs->line->line, places);
            host.lines.count = 0;
        }
    }
    vector_free(&host.lines);
}

static void add_row(Listing *listing, TypeTable *types, const Run *runs, size_t count) {
    Table *table = listing->table;
    const SymbolLine *line = runs->line;
    SymbolPlaceList places = {0};
    Readables variables = {0};
    find_places(listing, runs, count, &places);
    const char *refusal = places_refusal(&listing->module, &places);
    for (size_t i = 0; i < places.count; i++) {
        count_readable(&listing->module, types, &places.items[i], &variables);
    }
    listing->probed += !refusal;
    table_str(table, runs->file_name);
    table_integer(table, line->line);
    table_text(table, line->function);
    table_integer(table, (int64_t)places.count);
    table_text(table, prologue_status_name(refusal ? PROLOGUE_REFUSED : PROLOGUE_ACTIVE));
    add_names(table, &variables, places.count, places.count);
    add_names(table, &variables, 1, places.count - 1);
    add_names(table, &variables, 0, 0);
    table_text(table, refusal);
    if (places.count > 1) {
        table_heading(table, "places", "Places");
        table_heading(table, "sometimes", "At some places");
    }
    if (refusal) {
        table_heading(table, "reason", "Reason");
    }
    vector_free(&variables);
    vector_free(&places);
}

static int compare_lines(const Run *a, const Run *b) {
    int order = a->file_name.data == b->file_name.data ? 0 : strcmp(a->file_name.data, b->file_name.data);
    return order ? order : COMPARE(a->line->line, b->line->line);
}

static int by_line_and_host(const void *left, const void *right) {
    const Run *a = left, *b = right;
    int order = compare_lines(a, b);
    return order ? order : a->host != b->host ? COMPARE(a->host, b->host) : COMPARE(a->line, b->line);
}

static void add_rows(Listing *listing) {
    static const char *const columns[][2] = {
        {"variables", "Can be read"}, {"sometimes", NULL}, {"null", "Null"}, {"reason", NULL}};
    Table *table = listing->table;
    table_column(table, "file", "File", COLUMN_PLAIN);
    table_column(table, "line", "Line", COLUMN_PLAIN);
    table_column(table, "function", NULL, COLUMN_FUNCTION);
    table_column(table, "places", NULL, COLUMN_COUNT);
    table_column(table, "status", "Status", COLUMN_PLAIN);
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        table_column(table, columns[i][0], columns[i][1], COLUMN_PLAIN);
    }
    VECTOR(Run) runs = {0};
    for (const HostLines *host = listing->hosts.items; host < listing->hosts.items + listing->hosts.count;
         host++) {
        for (const SymbolLine *line = host->lines.items; line < host->lines.items + host->lines.count;
             line++) {
            vector_push(&runs, (Run){path_name(str_from(line->file)), line, host});
        }
    }
    vector_sort(&runs, by_line_and_host);
    TypeTable *types = type_table_new();
    for (size_t first = 0, end = 0; first < runs.count; first = end) {
        while (end < runs.count && compare_lines(&runs.items[first], &runs.items[end]) == 0) {
            end++;
        }
        add_row(listing, types, runs.items + first, end - first);
    }
    type_table_free(types);
    vector_free(&runs);
}

static bool find_function_lines(Listing *listing, const ProbeSpec *spec, Arena *arena, Error *error) {
    SymbolModule *symbols = listing->module.symbols;
    ProbeModule module = {symbols, 0, symbol_module_name(symbols)};
    ProbeTargetList targets = {0};
    ProbeMisses misses = probe_misses_for(spec);
    ProbeResolution resolution = probe_resolve(spec, &module, NULL, arena, &targets, &misses, error);
    for (size_t i = 0; i < targets.count; i++) {
        lines_of_function(symbols, &targets.items[i].function, &listing->hosts);
    }
    lines_of_inlined(symbols, spec->function, &listing->hosts);
    bool is_known =
        resolution == PROBE_RESOLVED ||
        (resolution == PROBE_NO_MATCH && (listing->hosts.count || probe_misses_error(spec, &misses, error)));
    probe_misses_free(&misses);
    vector_free(&targets);
    return is_known;
}

static bool explain_no_lines(Listing *listing, const ProbeSpec *spec, Error *error) {
    SymbolModule *symbols = listing->module.symbols;
    uint32_t nearest = spec->file.size ? lines_nearest(&listing->module, spec->file, spec->line) : 0;
    const char *problem = symbol_module_problem(symbols);
    error_set(error, "no code in %s is known to come from `%.*s`.", symbol_module_name(symbols),
              STR_ARG(spec->function));
    return nearest
               ? error_append(error, " The nearest line that can be probed is %.*s:%u.", STR_ARG(spec->file),
                              nearest)
               : error_append(error, "\n%s",
                              problem ? problem
                                      : "Check the name, and that it was compiled with debug information.");
}

static bool list_locals(Invocation *invocation, SymbolOptions *options, Table *table) {
    Error *error = &invocation->error;
    if (invocation->operands.count != 1 || !options->image) {
        return error_usage(error, "`locals` takes a function or FILE:LINE, and --in:\n"
                                  "  sonde locals load_asset --in app.exe");
    }
    const ProbeSpec *spec = probe_parse(&invocation->arena, str_from(invocation->operands.items[0]), error);
    if (spec && spec->last_line) {
        return error_usage(error, "`locals` takes one line, or a function to list all of its lines.");
    }
    SymbolModule *symbols = spec ? symbol_module_open(options->search, options->image, error) : NULL;
    if (!symbols) {
        return false;
    }
    Listing listing = {{symbols, prologue_survey_open(symbols, (ByteSpan){0}, 0)}, .table = table};
    bool done = spec->file.size ? lines_of_file(symbols, spec->file, spec->line, &listing.hosts, error)
                                : find_function_lines(&listing, spec, &invocation->arena, error);
    if (done) {
        add_rows(&listing);
        table_title(table, "%.*s in %s: %zu of %zu lines can be probed", STR_ARG(spec->function),
                    symbol_module_name(symbols), listing.probed, table_row_count(table));
        warn_of_missing_symbols(table, symbols);
        done = table_row_count(table) || explain_no_lines(&listing, spec, error);
    }
    host_lines_free(&listing.hosts);
    prologue_survey_close(listing.module.survey);
    symbol_module_close(symbols);
    return done;
}

int command_locals(Invocation *invocation) {
    SymbolOptions options = {0};
    return run_symbol_command(invocation, &options, 0, list_locals);
}
