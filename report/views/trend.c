/* `trend`: one figure across many traces, by date or by a label, and the places where it stepped. */
#include "base/units.h"
#include "report/analysis/runs/history.h"
#include "report/analysis/runs/series.h"
#include "report/table/quote.h"
#include "report/views/grouping.h"
#include "report/views/runs.h"

#include <math.h>
#include <time.h>

typedef struct {
    const ReportRequest *request;
    RunList runs;
    GroupKeys keys;
    const char *probe; /* NULL when CPU time is followed */
    FigureKind kind;
    size_t steps; /* found so far */
} Trend;

static bool names_probe(const char *pattern, const Figure *figure) {
    Text full = {0};
    text_printf(&full, "%s!%s", figure->module, figure->function);
    Text brief = {0};
    Str module = str_from(figure->module);
    Str stem = str_next(&module, '.');
    text_printf(&brief, "%.*s!%s", STR_ARG(stem), figure->function);
    bool named = wildcard_match_nocase(str_from(pattern), str_from(figure->function)) ||
                 wildcard_match_nocase(str_from(pattern), text_str(&full)) ||
                 wildcard_match_nocase(str_from(pattern), text_str(&brief));
    text_free(&full);
    text_free(&brief);
    return named;
}

static const Figure *figure_of(const RunFacts *run, FigureKind kind, const char *probe) {
    for (size_t i = 0; i < run->figures.count; i++) {
        const Figure *figure = &run->figures.items[i];
        if (figure->kind == kind && (!probe || strcmp(figure->function, probe) == 0)) {
            return figure;
        }
    }
    return NULL;
}

static bool choose_probe(Trend *trend, const char *pattern, Error *error) {
    const char *example = NULL;
    trend->kind = FIGURE_PROBE_MEDIAN;
    for (const RunFacts *run = trend->runs.items; run < trend->runs.items + trend->runs.count; run++) {
        for (size_t at = 0; at < run->figures.count; at++) {
            const Figure *figure = &run->figures.items[at];
            example = figure->kind == FIGURE_PROBE_MEAN ? figure->function : example;
            if (figure->kind != FIGURE_PROBE_MEAN || !names_probe(pattern, figure)) {
                continue;
            }
            if (trend->probe && strcmp(trend->probe, figure->function) != 0) {
                return error_usage(error,
                                   "`%s` fits several probes, such as `%s` and `%s`. Name one with --probe.",
                                   pattern, trend->probe, figure->function);
            }
            trend->probe = figure->function;
            trend->kind = figure_of(run, FIGURE_PROBE_MEDIAN, trend->probe) ? trend->kind : FIGURE_PROBE_MEAN;
        }
    }
    if (!trend->probe && example) {
        return error_set(error, "no trace has calls of a probe `%s`. Try: --probe \"%s\"", pattern, example);
    }
    return trend->probe ||
           error_set(error, "no trace has %s. Record with a probe (-p) or with samples.",
                     trend->request->probe ? "probed calls" : "samples or probed calls in this scope");
}

/* Without --probe it is CPU time, unless no trace was sampled. */
static bool choose_figure(Trend *trend, Error *error) {
    bool sampled = false;
    for (size_t i = 0; i < trend->runs.count; i++) {
        sampled |= trend->runs.items[i].has_samples;
    }
    trend->kind = FIGURE_CPU;
    const char *pattern = trend->request->probe;
    return (sampled && !pattern) || choose_probe(trend, pattern ? pattern : "*", error);
}

static bool is_labelled(const Trend *trend, const RunFacts *run) {
    return !trend->request->label || run->label[0];
}

/* Says which traces are left out. */
static bool check_runs(const Trend *trend, Table *table, Error *error) {
    const char *label = trend->request->label;
    size_t unlabelled = 0, unmeasured = 0;
    int64_t count = 0;
    for (size_t i = 0; i < trend->runs.count; i++) {
        const RunFacts *run = &trend->runs.items[i];
        const Figure *figure = figure_of(run, trend->kind, trend->probe);
        if (!is_labelled(trend, run)) {
            unlabelled++;
        } else if (figure) {
            amount_add(&count, figure->count);
        } else {
            unmeasured++;
        }
    }
    if (unlabelled == trend->runs.count) {
        return error_set(error, "no trace has the label `%s`. Record with: --label %s=VALUE", label, label);
    }
    if (unlabelled) {
        table_warn(table, "Left out for want of the label `%s`: %zu of the traces.", label, unlabelled);
    }
    if (unmeasured) {
        table_warn(table, "Left out for want of %s: %zu of the traces.",
                   trend->probe ? "calls of that probe" : "samples", unmeasured);
    }
    if (!count) {
        table_warn(table, "Nothing in any trace passed the filters. `sonde report top` lists the functions.");
    }
    return true;
}

/* Of one group or, if that is NULL, of the whole. A group's step must matter to the whole too. */
static History history_of(const Trend *trend, const Series *group) {
    const double least_share = 0.01;
    History history = {.by_label = trend->request->label != NULL, .share = 1};
    double whole_ns = 0;
    for (size_t i = 0; i < trend->runs.count; i++) {
        const RunFacts *run = &trend->runs.items[i];
        const Figure *whole = figure_of(run, trend->kind, trend->probe);
        if (whole && is_labelled(trend, run)) {
            const Figure *figure = group ? group->figures[i] : whole;
            vector_push(&history.points, (Point){.run = run, .figure = figure ? *figure : (Figure){0}});
            whole_ns += whole->ns.value;
        }
    }
    if (group && whole_ns > 0) {
        history.share = group->total_ns / whole_ns;
        history.least_ns = least_share * whole_ns / (double)history.points.count;
    }
    return history;
}

static void add_date(Table *table, int64_t ns) {
    time_t seconds = (time_t)(ns / NS_PER_SECOND);
    const struct tm *parts = gmtime(&seconds);
    char text[32];
    table_text(table, parts && strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", parts) ? text : NULL);
}

static void add_row(const Trend *trend, const Point *point, Table *table) {
    add_date(table, point->run->started_ns);
    table_text(table, trend->request->label ? point->run->label : NULL);
    table_integer(table, llround(point->figure.ns.value));
    table_integer(table, point->figure.count);
    table_text(table, point->step > 0 ? "slower" : point->step < 0 ? "faster" : NULL);
    if (point->step != 0 && isfinite(point->step)) {
        table_real(table, round(1000 * point->step) / 10);
    } else {
        table_null(table);
    }
    table_text(table, point->run->path);
}

static void describe_step(const Trend *trend, const char *subject, const Point *point, Table *table) {
    const char *place = trend->request->label ? point->run->label : point->run->path;
    if (isfinite(point->step)) {
        table_title(table, "%s stepped %s by %.1f%% at %s.", subject, point->step > 0 ? "up" : "down",
                    100 * fabs(point->step), place);
    } else {
        table_title(table, "%s first appeared at %s.", subject, place);
    }
    Text command = {0};
    quote_for_shell(&command, str_from(point[-1].run->path));
    text_char(&command, ' ');
    quote_for_shell(&command, str_from(point->run->path));
    if (trend->request->group_by) {
        text_add(&command, " --group-by ");
        quote_for_shell(&command, str_from(trend->request->group_by));
    }
    table_next(table, "sonde diff %s", command.data);
    text_free(&command);
}

/* A series that is too long keeps its ends and the points on both sides of each step, and then its latest. */
static void add_rows(const Trend *trend, const History *history, size_t room, Table *table) {
    const Point *points = history->points.items;
    size_t count = history->points.count;
    bool *shown = NEW_ARRAY(bool, count);
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = count; room && i--;) {
            bool telling = i == 0 || i + 1 == count || points[i].step != 0 || points[i + 1].step != 0;
            if (!shown[i] && (telling || pass)) {
                shown[i] = true;
                room--;
            }
        }
    }
    for (size_t i = 0; i < count; i++) {
        table_omit(table, !shown[i]);
        if (shown[i]) {
            add_row(trend, &points[i], table);
        }
    }
    free(shown);
}

static const char *measure_of(const Trend *trend) {
    return trend->kind == FIGURE_CPU          ? "CPU time"
           : trend->kind == FIGURE_PROBE_MEAN ? "Mean call"
                                              : "Median call";
}

static void add_columns(const Trend *trend, Table *table) {
    table_column(table, "start_time", "Started", COLUMN_PLAIN);
    table_column(table, "label", trend->request->label, COLUMN_PLAIN);
    table_column(table, "value_ns", measure_of(trend), COLUMN_NS);
    table_column(table, "count", trend->probe ? "Calls" : "Samples", COLUMN_COUNT);
    table_column(table, "step", "Step", COLUMN_PLAIN);
    table_column(table, "step_percent", "By", COLUMN_CHANGE);
    table_column(table, "trace", "Trace", COLUMN_PLAIN);
}

static void describe_steps(Trend *trend, const char *subject, const History *history, Table *table) {
    enum { MOST_STEPS_DESCRIBED = 8 };
    for (size_t i = 0; i < history->points.count; i++) {
        if (history->points.items[i].step != 0 && trend->steps++ < MOST_STEPS_DESCRIBED) {
            describe_step(trend, subject, &history->points.items[i], table);
        }
    }
}

static size_t room_for_rows(const ReportRequest *request) {
    return request->limit && !request->sort && !request->where.count ? request->limit : SIZE_MAX;
}

static const char *name_of(Arena *arena, const Figure *group) {
    const char *names[] = {group->part.program,
                           group->part.thread,
                           group->part.tag,
                           group->part.file,
                           group->module,
                           group->function,
                           group->part.cpu ? arena_printf(arena, "processor %u", group->part.cpu - 1) : NULL};
    const char *name = NULL;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (names[i] && names[i][0]) {
            name = name ? arena_printf(arena, "%s, %s", name, names[i]) : names[i];
        }
    }
    return name ? name : "The rest";
}

static void add_group(const Trend *trend, const Figure *group, const History *history, size_t room,
                      Table *table) {
    Table *keys = table_new(), *rows = table_new();
    table_part_columns(keys, &trend->keys);
    table_part(keys, &trend->keys, &group->part);
    if (trend->keys.set & (1u << BY_MODULE | 1u << BY_FUNCTION)) {
        table_column(keys, "module", "Module", COLUMN_PLAIN);
        table_text(keys, group->module[0] ? group->module : NULL);
    }
    if (group_keys_have(&trend->keys, BY_FUNCTION)) {
        table_column(keys, "function", "Function", COLUMN_FUNCTION);
        table_text(keys, group->function);
    }
    add_columns(trend, rows);
    add_rows(trend, history, room, rows);
    table_merge_group(table, rows, keys);
    table_free(keys);
    table_free(rows);
}

/* Those that stepped come first. The groups share the limit, as far as each still shows its course. */
static void add_groups(Trend *trend, Table *table) {
    enum { FEWEST_ROWS_OF_GROUP = 8 };
    Arena arena = {0};
    SeriesList groups = series_find(&trend->runs, &arena);
    size_t room = room_for_rows(trend->request);
    size_t share = MAX(room / MAX(groups.count, 1), (size_t)FEWEST_ROWS_OF_GROUP);
    for (int wants_steps = 1; wants_steps >= 0; wants_steps--) {
        for (size_t i = 0; i < groups.count; i++) {
            History history = history_of(trend, &groups.items[i]);
            if ((history_find_steps(&history) > 0) == wants_steps) {
                add_group(trend, groups.items[i].first, &history, MIN(share, room - table_row_count(table)),
                          table);
                describe_steps(trend, name_of(&arena, groups.items[i].first), &history, table);
            }
            history_free(&history);
        }
    }
    if (!groups.count) {
        add_columns(trend, table);
    }
    vector_free(&groups);
    arena_free(&arena);
}

static void fill_table(Trend *trend, Table *table) {
    const ReportRequest *request = trend->request;
    const StringList *functions = &request->filters.functions;
    const char *subject = trend->probe ? trend->probe : functions->count ? functions->items[0] : NULL;
    History whole = history_of(trend, NULL);
    history_find_steps(&whole);
    table_title(table, "%s%s%s over %s, by %s.", measure_of(trend),
                !subject       ? ""
                : trend->probe ? " of "
                               : " in and beneath ",
                subject ? subject : "", format_counted(whole.points.count, "trace").text,
                request->label ? request->label : "date");
    if (trend->keys.count) {
        add_groups(trend, table);
    } else {
        add_columns(trend, table);
        add_rows(trend, &whole, room_for_rows(request), table);
        describe_steps(trend, "It", &whole, table);
    }
    if (!trend->steps && whole.points.count) {
        Text path = {0};
        quote_for_shell(&path, str_from(vector_last(&whole.points)->run->path));
        table_title(table, "%s beyond noise.",
                    trend->keys.count ? "No group made a step" : "It made no step");
        table_next(table, "sonde report %s %s", trend->probe ? "probes" : "top", path.data);
        text_free(&path);
    }
    history_free(&whole);
}

static bool can_group(const Trend *trend, Error *error) {
    return !trend->keys.count || !trend->probe ||
           error_usage(error, "`trend` groups CPU time, and follows a probe whole. Leave out --group-by, and "
                              "choose the probe's calls with --process or --thread.");
}

bool view_trend(const ReportRequest *request, const StringList *paths, Table *table, Error *error) {
    Trend trend = {.request = request};
    if (request->group_by && !group_keys_parse(request->group_by, tally_groups, &trend.keys, error)) {
        return false;
    }
    Tags *tags = group_keys_have(&trend.keys, BY_TAG) ? tags_load(&request->tag_files, error) : NULL;
    RunQuestion question = {.filters = &request->filters,
                            .label = request->label,
                            .by_function = trend.keys.count > 0,
                            .keys = trend.keys,
                            .tags = tags};
    bool done = (tags || !group_keys_have(&trend.keys, BY_TAG)) &&
                runs_load(paths, &question, &trend.runs, table, error) && choose_figure(&trend, error) &&
                can_group(&trend, error) && check_runs(&trend, table, error);
    if (done) {
        fill_table(&trend, table);
        runs_warn_if_unlike(&trend.runs, NULL, table);
        runs_warn(&trend.runs, table);
    }
    runs_free(&trend.runs);
    tags_free(tags);
    return done;
}
