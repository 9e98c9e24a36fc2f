#include "probes/points/lines.h"

#include "base/path.h"
#include "probes/language/function_name.h"
#include "probes/x64/arrivals.h"
#include "probes/x64/hit_site.h"
#include "probes/x64/unrolled.h"

/* In lower case, with a slash before each part, and without `.` and `..`. */
static void plain_path(Str path, Text *out) {
    Text comparable = {0};
    path_append_comparable(&comparable, path);
    text_truncate(out, 0);
    for (Str rest = text_str(&comparable); rest.size;) {
        Str part = str_next(&rest, '/');
        if (str_equal(part, STR(".."))) {
            text_truncate(out, out->size ? out->size - path_name(text_str(out)).size - 1 : 0);
        } else if (part.size && !str_equal(part, STR("."))) {
            text_printf(out, "/%.*s", STR_ARG(part));
        }
    }
    text_free(&comparable);
}

typedef bool KeepsLine(void *context, const SymbolLine *line);

static void add_host(const HostLines *all, KeepsLine *keeps, void *context, HostLinesList *hosts) {
    HostLines host = {.function = all->function};
    for (size_t i = 0; i < all->lines.count; i++) {
        if (keeps(context, &all->lines.items[i])) {
            vector_push(&host.lines, all->lines.items[i]);
        }
    }
    if (host.lines.count) {
        vector_push(hosts, host);
    }
}

static void add_function(SymbolModule *symbols, const SymbolFunction *function, KeepsLine *keeps,
                         void *context, HostLinesList *hosts) {
    HostLines all = {.function = *function};
    symbol_function_lines(symbols, function, &all.lines);
    add_host(&all, keeps, context, hosts);
    vector_free(&all.lines);
}

typedef struct {
    uint32_t line;
    Text wanted, path, first_path;
    const char *last_file, *first, *other;
    bool last_matches;
} FileFilter;

static void match_file(FileFilter *filter, const char *file) {
    filter->last_file = file;
    plain_path(str_from(file), &filter->path);
    filter->last_matches = str_ends_with(text_str(&filter->path), text_str(&filter->wanted));
    if (filter->last_matches && !filter->first) {
        filter->first = file;
        text_append(&filter->first_path, text_str(&filter->path));
    } else if (filter->last_matches && !str_equal(text_str(&filter->path), text_str(&filter->first_path))) {
        filter->other = file;
    }
}

static bool is_from_file(void *context, const SymbolLine *line) {
    FileFilter *filter = context;
    if (line->file != filter->last_file) {
        match_file(filter, line->file);
    }
    return filter->last_matches && (filter->line == EVERY_LINE || line->line == filter->line);
}

bool lines_of_file(SymbolModule *symbols, Str file, uint32_t line, HostLinesList *hosts, Error *error) {
    const HostLinesList *all = symbol_file_lines(symbols, path_name(file));
    FileFilter filter = {.line = line};
    plain_path(file, &filter.wanted);
    for (size_t i = 0; i < all->count; i++) {
        add_host(&all->items[i], is_from_file, &filter, hosts);
    }
    text_free(&filter.wanted);
    text_free(&filter.path);
    text_free(&filter.first_path);
    return !filter.other || error_set(error, "`%.*s` fits both %s and %s. Put its last folders before it.",
                                      STR_ARG(file), filter.first, filter.other);
}

static bool is_own(void *context, const SymbolLine *line) {
    (void)context;
    return !line->copy;
}

void lines_of_function(SymbolModule *symbols, const SymbolFunction *function, HostLinesList *hosts) {
    add_function(symbols, function, is_own, NULL, hosts);
}

static bool is_inlined_from(void *name, const SymbolLine *line) {
    return line->copy && names_equal(*(const Str *)name, str_from(line->function));
}

void lines_of_inlined(SymbolModule *symbols, Str name, HostLinesList *hosts) {
    SymbolFunctionList functions = {0};
    symbol_inlined_sites(symbols, name, &functions);
    IntMap added = {0}; /* a function is listed once for each copy in it */
    for (const SymbolFunction *host = functions.items; host < functions.items + functions.count; host++) {
        if (!(*int_map_slot(&added, (uint64_t)host->unit << 32 | host->record))++) {
            add_function(symbols, host, is_inlined_from, &name, hosts);
        }
    }
    int_map_free(&added);
    vector_free(&functions);
}

void host_lines_free(HostLinesList *hosts) {
    for (size_t i = 0; i < hosts->count; i++) {
        vector_free(&hosts->items[i].lines);
    }
    vector_free(hosts);
}

static void add_copy(const PointModule *module, const HostLines *host, const SymbolLine *first, uint32_t line,
                     SymbolPlaceList *places) {
    const FunctionGraph *graph = prologue_survey_graph(module->survey, host->function.rva);
    RvaRanges code = {0};
    RvaList arrivals = {0};
    for (const SymbolLine *run = first; run < host->lines.items + host->lines.count; run++) {
        if (run->copy == first->copy && (line == EVERY_LINE || run->line == line)) {
            vector_push(&code, (RvaRange){run->begin, run->end});
        }
    }
    if (graph) {
        bool is_optimised = symbol_is_optimised(module->symbols, &host->function);
        arrivals_find(graph, &code, is_optimised, &arrivals);
        if (is_optimised) {
            unrolled_add_copies(graph, &code, &arrivals);
        }
    } else {
        vector_push(&arrivals, first->begin);
    }
    for (size_t i = 0; i < arrivals.count; i++) {
        vector_push(places, (SymbolPlace){host->function, first->copy, first->inlinee, arrivals.items[i]});
    }
    vector_free(&code);
    vector_free(&arrivals);
}

void lines_find_places(const PointModule *module, const HostLines *host, uint32_t line,
                       SymbolPlaceList *places) {
    IntMap copies = {0};
    for (const SymbolLine *run = host->lines.items; run < host->lines.items + host->lines.count; run++) {
        if ((line == EVERY_LINE || run->line == line) &&
            !(*int_map_slot(&copies, run->copy + UINT64_C(1)))++) {
            add_copy(module, host, run, line, places);
        }
    }
    int_map_free(&copies);
}

const char *places_refusal(const PointModule *module, const SymbolPlaceList *places) {
    const char *refusal = NULL;
    for (size_t i = 0; i < places->count && !refusal; i++) {
        const FunctionGraph *graph = prologue_survey_graph(module->survey, places->items[i].function.rva);
        refusal =
            graph ? hits_try(graph, &places->items[i].rva, 1) : "its code cannot be read, or is not x64";
    }
    return refusal;
}

uint32_t lines_nearest(const PointModule *module, Str file, uint32_t line) {
    enum { FARTHEST = 200 };
    HostLinesList hosts = {0};
    Error ignored;
    (void)lines_of_file(module->symbols, file, EVERY_LINE, &hosts, &ignored);
    SymbolPlaceList places = {0};
    uint32_t nearest = 0;
    for (uint32_t step = 2; step < 2 * FARTHEST && !nearest; step++) {
        int64_t other = step % 2 ? (int64_t)line - step / 2 : (int64_t)line + step / 2;
        places.count = 0;
        for (size_t i = 0; other > 0 && i < hosts.count; i++) {
            lines_find_places(module, &hosts.items[i], (uint32_t)other, &places);
        }
        nearest = places.count && !places_refusal(module, &places) ? (uint32_t)other : 0;
    }
    vector_free(&places);
    host_lines_free(&hosts);
    return nearest;
}
