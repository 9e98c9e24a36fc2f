#include "probes/points/points.h"

#include "base/map.h"
#include "base/path.h"
#include "probes/language/function_name.h"
#include "probes/points/span_marks.h"
#include "probes/points/variables.h"

typedef struct {
    const PointSearch *search;
    const ProbeModule *module;
    PointModule code;
    VECTOR(ProbePoint) points;
    IntMap added; /* functions that the linker folded have the same instructions */
} Gatherer;

static Gatherer gatherer_for(const PointSearch *search, const ProbeModule *module) {
    return (Gatherer){search, module,
                      .code = {module->symbols, search->surveys.find(search->surveys.context, module)}};
}

static void gather(Gatherer *gatherer, const HostLinesList *hosts, uint32_t line, ProbePoint model) {
    SymbolPlaceList places = {0};
    for (size_t i = 0; gatherer->code.survey && i < hosts->count; i++) {
        const HostLines *host = &hosts->items[i];
        places.count = 0;
        if (!int_map_find(&gatherer->added, host->function.rva)) {
            lines_find_places(&gatherer->code, host, line, &places);
        }
        for (size_t j = 0; j < places.count; j++) {
            (void)int_map_slot(&gatherer->added, host->function.rva);
            model.place = places.items[j];
            for (size_t k = 0; k < host->lines.count; k++) {
                model.line =
                    host->lines.items[k].copy == model.place.copy ? host->lines.items[k] : model.line;
            }
            model.line.line = line;
            vector_push(&gatherer->points, model);
        }
    }
    vector_free(&places);
}

static void gather_span(Gatherer *gatherer, const HostLines *host, const SymbolLine *first,
                        uint32_t last_line, bool *has_end) {
    PlacedMarks marks = {0};
    *has_end |= span_marks_find(&gatherer->code, &host->function, first, last_line, &marks);
    for (const PlacedMark *placed = marks.items; placed < marks.items + marks.count; placed++) {
        ProbePoint point = {{host->function, first->copy, first->inlinee, placed->rva},
                            .line = *first,
                            .span = placed->mark,
                            .refusal = placed->refusal};
        point.line.line = placed->mark.role == SPAN_END ? last_line : first->line;
        vector_push(&gatherer->points, point);
    }
    vector_free(&marks);
}

/* `hosts` has the first line. False if no copy of it has the last too. */
static bool gather_spans(Gatherer *gatherer, const HostLinesList *hosts, uint32_t last_line) {
    bool has_end = false;
    for (const HostLines *host = hosts->items; gatherer->code.survey && host < hosts->items + hosts->count;
         host++) {
        IntMap copies = {0};
        bool is_new = !(*int_map_slot(&gatherer->added, host->function.rva))++;
        for (const SymbolLine *run = host->lines.items; is_new && run < host->lines.items + host->lines.count;
             run++) {
            if (!(*int_map_slot(&copies, run->copy))++) {
                gather_span(gatherer, host, run, last_line, &has_end);
            }
        }
        int_map_free(&copies);
    }
    return has_end;
}

static void add_missing(SymbolVariableList *to, const SymbolVariableList *from) {
    for (size_t i = 0; i < from->count; i++) {
        bool is_known = false;
        for (size_t j = 0; j < to->count && !is_known; j++) {
            is_known = strcmp(to->items[j].name, from->items[i].name) == 0;
        }
        if (!is_known) {
            vector_push(to, (SymbolVariable){from->items[i].name, from->items[i].type,
                                             .is_parameter = from->items[i].is_parameter});
        }
    }
}

/* A copy may not list a variable that others do. Its name must then be null there, and not a global's. */
static void read_variables(Gatherer *gatherer, const SymbolFunction *own_code) {
    SymbolModule *symbols = gatherer->module->symbols;
    SymbolVariableList all = {0};
    if (own_code) {
        SymbolVariableList own = {0};
        symbol_variables_at(symbols, &(SymbolPlace){*own_code, .rva = own_code->rva}, &own);
        add_missing(&all, &own);
        vector_free(&own);
    }
    for (size_t i = 0; i < gatherer->points.count; i++) {
        ProbePoint *point = &gatherer->points.items[i];
        if (point->span.role != SPAN_FORGET) {
            point_variables(&gatherer->code, &point->place, gatherer->search->arena, &point->variables);
        }
        add_missing(&all, &point->variables);
    }
    for (size_t i = 0; i < gatherer->points.count; i++) {
        SymbolVariableList *kept = &gatherer->points.items[i].variables, variables = *kept;
        add_missing(&variables, &all);
        *kept = (SymbolVariableList){.count = variables.count};
        if (variables.count) {
            kept->items = arena_copy(gatherer->search->arena, variables.items,
                                     variables.count * sizeof *variables.items);
        }
        vector_free(&variables);
    }
    vector_free(&all);
}

static bool is_same_copy(const ProbePoint *a, const ProbePoint *b) {
    return a->place.function.rva == b->place.function.rva && a->place.copy == b->place.copy;
}

static bool lies_alike(const ProbePoint *point, const SymbolVariable *wanted) {
    const SymbolLocation *place = &wanted->location;
    bool found = false;
    for (const SymbolVariable *own = point->variables.items;
         own < point->variables.items + point->variables.count; own++) {
        found |= strcmp(own->name, wanted->name) == 0 && own->type == wanted->type &&
                 own->location.kind == place->kind && own->location.base == place->base &&
                 own->location.width == place->width && own->location.offset == place->offset;
    }
    return found && place->base != LOCATION_RIP;
}

/* One program serves a span from its start to any of its ends, so it reads only what lies alike at all. */
static const ProbePoint *common_end(const Gatherer *gatherer, const ProbePoint *start) {
    Arena *arena = gatherer->search->arena;
    ProbePoint *common = NULL;
    for (const ProbePoint *end = gatherer->points.items;
         end < gatherer->points.items + gatherer->points.count; end++) {
        if (end->span.role != SPAN_END || !is_same_copy(end, start)) {
            continue;
        }
        for (size_t i = 0; common && i < common->variables.count; i++) {
            SymbolVariable *variable = &common->variables.items[i];
            variable->location = lies_alike(end, variable) ? variable->location : (SymbolLocation){0};
            variable->home = (SymbolLocation){0};
            variable->piece_count = 0;
        }
        if (!common) {
            common = arena_copy(arena, end, sizeof *end);
            common->variables.items = ARENA_ARRAY(arena, SymbolVariable, end->variables.count);
            for (size_t i = 0; i < end->variables.count; i++) {
                common->variables.items[i] = end->variables.items[i];
            }
        }
    }
    return common;
}

static void note_folded(const Gatherer *gatherer, ProbeTarget *target) {
    const SymbolFunction *host = &target->point->place.function;
    StringList names = {0};
    symbol_names_at(gatherer->module->symbols, host->rva, &names);
    const char **others = ARENA_ARRAY(gatherer->search->arena, const char *, names.count);
    for (size_t i = 0; host->origin == SYMBOL_FROM_PDB && i < names.count; i++) {
        if (names.items[i] && strcmp(names.items[i], host->name) != 0) {
            others[target->other_name_count++] = names.items[i];
        }
    }
    target->other_names = others;
    vector_free(&names);
}

/* Returns whether there were any. The gatherer is used up. */
static bool finish(Gatherer *gatherer, ProbeTarget model, const SymbolFunction *own_code,
                   ProbeTargetList *targets) {
    enum { MOST_CHECKED_FOR_FOLDS = 64 };
    size_t count = gatherer->points.count;
    size_t evaluated = 0;
    read_variables(gatherer, own_code);
    for (ProbePoint *point = gatherer->points.items; point < gatherer->points.items + count; point++) {
        evaluated += point_is_evaluated(point);
        point->end = span_role_starts(point->span.role) ? common_end(gatherer, point) : NULL;
    }
    for (size_t i = 0; i < count; i++) {
        ProbeTarget target = model;
        target.point = arena_copy(gatherer->search->arena, &gatherer->points.items[i], sizeof(ProbePoint));
        target.module = *gatherer->module;
        target.rva = target.point->place.rva;
        target.function = target.point->place.function;
        /* Other names are looked for in the scopes around the source, and not around where it was inlined. */
        target.function.name =
            target.point->line.function ? target.point->line.function : target.function.name;
        target.one_of_many |= evaluated > 1 || own_code;
        if (i < MOST_CHECKED_FOR_FOLDS) {
            note_folded(gatherer, &target);
        }
        vector_push(targets, target);
    }
    vector_free(&gatherer->points);
    int_map_free(&gatherer->added);
    return count > 0;
}

static void explain_no_code(const PointSearch *search, const ProbeSpec *spec, const ProbeModule *module,
                            uint32_t line, ProbeMisses *misses) {
    HostLinesList hosts = {0};
    Error ignored;
    (void)lines_of_file(module->symbols, spec->file, EVERY_LINE, &hosts, &ignored);
    PointModule code = hosts.count ? gatherer_for(search, module).code : (PointModule){0};
    uint32_t nearest = code.survey ? lines_nearest(&code, spec->file, line) : 0;
    if (nearest) {
        text_add(&misses->notes, "\n  ");
        if (spec->last_line) {
            text_printf(&misses->notes, "line %u has none; ", line);
        }
        text_printf(&misses->notes, "the nearest line that can be probed is %.*s:%u", STR_ARG(spec->file),
                    nearest);
    } else if (!hosts.count && (spec->module.size || !misses->notes.size)) {
        const char *problem = symbol_module_problem(module->symbols);
        text_printf(&misses->notes, "\n  %s: %s", module->name,
                    problem ? problem : "no function has lines from a file of that name");
    }
    probe_misses_add_module(misses, module);
    host_lines_free(&hosts);
}

static bool has_code(const ProbeModule *module, Str file, uint32_t line) {
    HostLinesList hosts = {0};
    Error ignored;
    bool found = lines_of_file(module->symbols, file, line, &hosts, &ignored) && hosts.count;
    host_lines_free(&hosts);
    return found;
}

static bool add_line(const PointSearch *search, const ProbeSpec *spec, const ProbeModule *module,
                     const HostLinesList *hosts, ProbeTargetList *targets) {
    Gatherer gatherer = gatherer_for(search, module);
    Str file = path_name(str_from(hosts->items[0].lines.items[0].file));
    const char *name = arena_printf(search->arena, "%.*s:%u", STR_ARG(file), spec->line);
    if (!spec->last_line) {
        gather(&gatherer, hosts, spec->line, (ProbePoint){0});
    } else if (gather_spans(&gatherer, hosts, spec->last_line)) {
        name = arena_printf(search->arena, "%s-%u", name, spec->last_line);
    } else {
        gatherer.points.count = 0;
    }
    return finish(&gatherer, (ProbeTarget){.name = name}, NULL, targets);
}

static ProbeResolution resolve_line(const PointSearch *search, const ProbeSpec *spec,
                                    const ProbeModule *module, ProbeTargetList *targets, ProbeMisses *misses,
                                    Error *error) {
    HostLinesList hosts = {0};
    ProbeResolution resolution = PROBE_NO_MATCH;
    if (!lines_of_file(module->symbols, spec->file, spec->line, &hosts, error)) {
        resolution = PROBE_FAILED;
    } else if (hosts.count && add_line(search, spec, module, &hosts, targets)) {
        resolution = PROBE_RESOLVED;
    } else if (!hosts.count || !spec->last_line) {
        explain_no_code(search, spec, module, spec->line, misses);
    } else if (!has_code(module, spec->file, spec->last_line)) {
        explain_no_code(search, spec, module, spec->last_line, misses);
    } else {
        resolution = PROBE_FAILED;
        probe_error(spec, spec->function, error,
                    "line %u is in %s, and line %u is not; a span's lines must be in one function",
                    spec->line, hosts.items[0].lines.items[0].function, spec->last_line);
    }
    host_lines_free(&hosts);
    return resolution;
}

static bool add_instruction(const PointSearch *search, const ProbeSpec *spec, const ProbeTarget *function,
                            ProbeTargetList *targets, Error *error) {
    if (function->function.size && spec->offset >= function->function.size) {
        return probe_error(spec, spec->function, error,
                           "%s is only 0x%x bytes long; give an offset below that", function->name,
                           function->function.size);
    }
    Gatherer gatherer = gatherer_for(search, &function->module);
    vector_push(&gatherer.points,
                (ProbePoint){.place = {function->function, .rva = function->rva + spec->offset}});
    return finish(&gatherer,
                  (ProbeTarget){.name = arena_printf(search->arena, "%s+0x%x", function->name, spec->offset),
                                .one_of_many = function->one_of_many},
                  NULL, targets);
}

/* `own` is the function's code that is not inlined, if it has that once. */
static bool add_inlined(const PointSearch *search, const ProbeModule *module, Str name,
                        const ProbeTarget *own, bool by_wildcard, ProbeTargetList *targets) {
    HostLinesList hosts = {0};
    lines_of_inlined(module->symbols, name, &hosts);
    bool found = false;
    if (hosts.count) {
        Gatherer gatherer = gatherer_for(search, module);
        gather(&gatherer, &hosts, EVERY_LINE,
               (ProbePoint){.is_inlined_copy = true, .own_code_rva = own ? own->rva : 0});
        ProbeTarget model = {.name = hosts.items[0].lines.items[0].function,
                             .inlined_sites = symbol_inlined_sites(module->symbols, name, NULL),
                             .one_of_many = by_wildcard};
        found = finish(&gatherer, model, own ? &own->function : NULL, targets);
    }
    host_lines_free(&hosts);
    return found;
}

/* Inline sites name a function without its parameters, so the copies of all its overloads go together. */
static void cover_inlined(const PointSearch *search, const ProbeSpec *spec, const ProbeModule *module,
                          const ProbeTargetList *functions, ProbeTargetList *targets) {
    StrMap covered = {0};
    for (const ProbeTarget *own = functions->items; own < functions->items + functions->count; own++) {
        Str name = str_from(own->function.name);
        if (own->inlined_sites && !str_map_slot(&covered, name)->value++) {
            size_t namesakes = 0;
            for (size_t i = 0; i < functions->count; i++) {
                namesakes += str_equal(str_from(functions->items[i].function.name), name);
            }
            add_inlined(search, &own->module, name, namesakes == 1 ? own : NULL, true, targets);
        }
    }
    StringList names = {0};
    if (wildcard_present(spec->pattern) && (!functions->count || functions->items[0].one_of_many)) {
        symbol_inlined_names(module->symbols, &names);
    }
    for (size_t i = 0; i < names.count; i++) {
        Str name = str_from(names.items[i]);
        if (name_matches(spec->pattern, name) && !str_map_slot(&covered, name)->value++) {
            add_inlined(search, module, name, NULL, true, targets);
        }
    }
    vector_free(&names);
    str_map_free(&covered);
}

ProbeResolution points_resolve(const PointSearch *search, const ProbeSpec *spec, const ProbeModule *module,
                               ProbeTargetList *targets, ProbeMisses *misses, Error *error) {
    if (spec->file.size) {
        return resolve_line(search, spec, module, targets, misses, error);
    }
    ProbeTargetList functions = {0};
    size_t known = targets->count;
    bool is_sound = probe_resolve(spec, module, search->modules, search->arena, &functions, misses, error) !=
                    PROBE_FAILED;
    for (size_t i = 0; is_sound && i < functions.count; i++) {
        if (spec->is_inside) {
            is_sound = add_instruction(search, spec, &functions.items[i], targets, error);
        } else {
            vector_push(targets, functions.items[i]);
        }
    }
    bool may_be_inlined =
        is_sound && !spec->is_inside && !spec->is_address && !overload_name_split(spec->function).types.size;
    if (may_be_inlined && search->covers_inlined) {
        cover_inlined(search, spec, module, &functions, targets);
    }
    if (may_be_inlined && targets->count == known) {
        add_inlined(search, module, spec->function, NULL, false, targets);
    }
    vector_free(&functions);
    return !is_sound ? PROBE_FAILED : targets->count > known ? PROBE_RESOLVED : PROBE_NO_MATCH;
}

void point_suggest_other(const ProbeTarget *target, PrologueSurvey *survey, Text *out) {
    const ProbePoint *point = target->point;
    PointModule module = {target->module.symbols, survey};
    SymbolFrame frames[SYMBOL_MOST_FRAMES];
    SymbolFrame source = {.file = point->line.file, .line = point->line.line};
    if (!source.line) {
        source = frames[symbol_frames_at(module.symbols, target->rva, frames) - 1];
    }
    uint32_t nearest = source.file ? lines_nearest(&module, str_from(source.file), source.line) : 0;
    if (nearest) {
        text_printf(out, "; the nearest line that can be probed is %.*s:%u",
                    STR_ARG(path_name(str_from(source.file))), nearest);
    }
}
