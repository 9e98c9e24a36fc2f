#include "probes/points/lines.h"

#include "base/path.h"
#include "probes/language/function_name.h"
#include "probes/x64/arrivals.h"
#include "probes/x64/hit_site.h"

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

static void add_host(SymbolModule *symbols, const SymbolFunction *function, KeepsLine *keeps, void *context,
                     HostLinesList *hosts) {
    HostLines host = {.function = *function};
    symbol_function_lines(symbols, function, &host.lines);
    size_t kept = 0;
    for (size_t i = 0; i < host.lines.count; i++) {
        if (keeps(context, &host.lines.items[i])) {
            host.lines.items[kept++] = host.lines.items[i];
        }
    }
    host.lines.count = kept;
    if (kept) {
        vector_push(hosts, host);
    } else {
        vector_free(&host.lines);
    }
}

typedef struct {
    Text wanted, path, first_path;
    const char *last_file, *first, *other;
    bool last_matches;
} FileFilter;

static bool is_from_file(void *context, const SymbolLine *line) {
    FileFilter *filter = context;
    if (line->file == filter->last_file) {
        return filter->last_matches;
    }
    filter->last_file = line->file;
    plain_path(str_from(line->file), &filter->path);
    filter->last_matches = str_ends_with(text_str(&filter->path), text_str(&filter->wanted));
    if (filter->last_matches && !filter->first) {
        filter->first = line->file;
        text_append(&filter->first_path, text_str(&filter->path));
    } else if (filter->last_matches && !str_equal(text_str(&filter->path), text_str(&filter->first_path))) {
        filter->other = line->file;
    }
    return filter->last_matches;
}

bool lines_of_file(SymbolModule *symbols, Str file, HostLinesList *hosts, Error *error) {
    SymbolFunctionList functions = {0};
    FileFilter filter = {0};
    plain_path(file, &filter.wanted);
    symbol_functions_from_file(symbols, path_name(file), &functions);
    for (size_t i = 0; i < functions.count; i++) {
        add_host(symbols, &functions.items[i], is_from_file, &filter, hosts);
    }
    vector_free(&functions);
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
    add_host(symbols, function, is_own, NULL, hosts);
}

static bool is_inlined_from(void *name, const SymbolLine *line) {
    return line->copy && names_equal(*(const Str *)name, str_from(line->function));
}

void lines_of_inlined(SymbolModule *symbols, Str name, HostLinesList *hosts) {
    SymbolFunctionList functions = {0};
    symbol_inlined_sites(symbols, name, &functions);
    for (size_t i = 0; i < functions.count; i++) {
        add_host(symbols, &functions.items[i], is_inlined_from, &name, hosts);
    }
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
        arrivals_find(graph, &code, symbol_is_optimised(module->symbols, &host->function), &arrivals);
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
        refusal = graph ? hits_try(graph, &places->items[i].rva, 1) : "its code cannot be read";
    }
    return refusal;
}

uint32_t lines_nearest(const PointModule *module, const HostLinesList *hosts, uint32_t line) {
    enum { FARTHEST = 200 };
    SymbolPlaceList places = {0};
    uint32_t nearest = 0;
    for (uint32_t step = 2; step < 2 * FARTHEST && !nearest; step++) {
        int64_t other = step % 2 ? (int64_t)line - step / 2 : (int64_t)line + step / 2;
        places.count = 0;
        for (size_t i = 0; other > 0 && i < hosts->count; i++) {
            lines_find_places(module, &hosts->items[i], (uint32_t)other, &places);
        }
        nearest = places.count && !places_refusal(module, &places) ? (uint32_t)other : 0;
    }
    vector_free(&places);
    return nearest;
}
