/* `trend`: one figure across many traces, by date or by a label, and the places where it stepped. */
#include "base/map.h"
#include "base/units.h"
#include "report/table/quote.h"
#include "report/views/runs.h"
#include "report/views/view.h"

#include <math.h>
#include <time.h>

/* A smaller step is not marked, however many runs bear it out. */
#define LEAST_STEP 0.04

typedef struct {
    const RunFacts *run;
    Figure figure;
    double order; /* its label as a number, or when its label was first seen */
    double step;  /* from the level before, as a share; 0 where there is none */
} Point;

typedef struct {
    const ReportRequest *request;
    RunList runs;
    VECTOR(Point) points;
    Measurement *values; /* of the points, in their order */
    const char *probe;   /* NULL when CPU time is followed */
    FigureKind kind;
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

static int compare_points(const void *first, const void *second) {
    const Point *a = first;
    const Point *b = second;
    int order = COMPARE(a->order, b->order);
    order = order ? order : strcmp(a->run->label, b->run->label);
    order = order ? order : COMPARE(a->run->started_ns, b->run->started_ns);
    return order ? order : strcmp(a->run->path, b->run->path);
}

/* Labels that are all whole numbers go by value. Others, such as commits, go by their earliest run. */
static void order_points(Trend *trend) {
    StrMap earliest = {0};
    bool numeric = true;
    uint64_t number = 0;
    for (size_t i = 0; i < trend->points.count; i++) {
        const RunFacts *run = trend->points.items[i].run;
        StrMapEntry *entry = str_map_slot(&earliest, str_from(run->label));
        entry->value =
            entry->value ? MIN(entry->value, (uint64_t)run->started_ns) : (uint64_t)run->started_ns;
        numeric = numeric && parse_u64(str_from(run->label), &number);
    }
    for (size_t i = 0; i < trend->points.count; i++) {
        Str label = str_from(trend->points.items[i].run->label);
        trend->points.items[i].order =
            (double)(numeric && parse_u64(label, &number) ? number : str_map_find(&earliest, label)->value);
    }
    str_map_free(&earliest);
    vector_sort(&trend->points, compare_points);
    trend->values = NEW_ARRAY(Measurement, trend->points.count);
    for (size_t i = 0; i < trend->points.count; i++) {
        trend->values[i] = trend->points.items[i].figure.ns;
    }
}

static bool collect_points(Trend *trend, Table *table, Error *error) {
    const char *label = trend->request->label;
    size_t unlabelled = 0;
    int64_t count = 0;
    for (size_t i = 0; i < trend->runs.count; i++) {
        const RunFacts *run = &trend->runs.items[i];
        const Figure *figure = figure_of(run, trend->kind, trend->probe);
        if (label && !run->label[0]) {
            unlabelled++;
        } else if (figure) {
            vector_push(&trend->points, (Point){.run = run, .figure = *figure});
            amount_add(&count, figure->count);
        }
    }
    if (unlabelled == trend->runs.count) {
        return error_set(error, "no trace has the label `%s`. Record with: --label %s=VALUE", label, label);
    }
    if (unlabelled) {
        table_warn(table, "Left out for want of the label `%s`: %zu of the traces.", label, unlabelled);
    }
    if (unlabelled + trend->points.count < trend->runs.count) {
        table_warn(table, "Left out for want of %s: %zu of the traces.",
                   trend->probe ? "calls of that probe" : "samples",
                   trend->runs.count - unlabelled - trend->points.count);
    }
    if (!count) {
        table_warn(table, "Nothing in any trace passed the filters. `sonde report top` lists the functions.");
    }
    order_points(trend);
    return true;
}

static Judgement judge_step(const Trend *trend, size_t first, size_t step, size_t end) {
    Tolerance tolerance = {1 / (double)trend->points.count, NOISE_USUAL_DRIFT, 0};
    Judgement judgement = noise_judge((Side){trend->values + first, step - first},
                                      (Side){trend->values + step, end - step}, tolerance);
    judgement.changed &= fabs(judgement.after - judgement.before) > LEAST_STEP * judgement.before;
    return judgement;
}

/* Where two levels fit the points best, never within the runs of one label; 0 if there is no such place. */
static size_t best_split(const Trend *trend, size_t first, size_t end) {
    double total = 0;
    for (size_t i = first; i < end; i++) {
        total += trend->values[i].value;
    }
    size_t best = 0;
    double best_gain = 0;
    double left = 0;
    for (size_t i = first + 1; i < end; i++) {
        left += trend->values[i - 1].value;
        double excess = left - total * (double)(i - first) / (double)(end - first);
        double gain = excess * excess / (double)((i - first) * (end - i));
        const Point *point = &trend->points.items[i];
        if (gain > best_gain &&
            (!trend->request->label || strcmp(point->run->label, point[-1].run->label) != 0)) {
            best = i;
            best_gain = gain;
        }
    }
    return best;
}

/* Splits until no level holds a step, then measures each between the two levels that meet there. */
static void find_steps(Trend *trend) {
    Point *points = trend->points.items;
    size_t count = trend->points.count;
    VECTOR(size_t) ends = {0};
    VECTOR(size_t) levels = {0}; /* where each starts */
    vector_push(&ends, count);
    for (size_t first = 0; first < count;) {
        size_t split = best_split(trend, first, *vector_last(&ends));
        if (split && judge_step(trend, first, split, *vector_last(&ends)).changed) {
            vector_push(&ends, split);
        } else {
            vector_push(&levels, first);
            first = ends.items[--ends.count];
        }
    }
    vector_push(&levels, count);
    for (size_t i = 1, first = 0; i + 1 < levels.count; i++) {
        Judgement step = judge_step(trend, first, levels.items[i], levels.items[i + 1]);
        if (step.changed) {
            first = levels.items[i];
            points[first].step = step.before > 0 ? step.after / step.before - 1 : INFINITY;
        }
    }
    vector_free(&ends);
    vector_free(&levels);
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

static void describe_step(const Trend *trend, const Point *point, Table *table) {
    const char *place = trend->request->label ? point->run->label : point->run->path;
    if (isfinite(point->step)) {
        table_title(table, "It stepped %s by %.1f%% at %s.", point->step > 0 ? "up" : "down",
                    100 * fabs(point->step), place);
    } else {
        table_title(table, "It first appeared at %s.", place);
    }
    Text command = {0};
    quote_for_shell(&command, str_from(point[-1].run->path));
    text_char(&command, ' ');
    quote_for_shell(&command, str_from(point->run->path));
    table_next(table, "sonde diff %s", command.data);
    text_free(&command);
}

/* A series that is too long keeps its ends and the points on both sides of each step, and then its latest. */
static void add_rows(const Trend *trend, Table *table) {
    const ReportRequest *request = trend->request;
    const Point *points = trend->points.items;
    size_t count = trend->points.count;
    size_t room = request->limit && !request->sort && !request->where.count ? request->limit : count;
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

static void fill_table(const Trend *trend, Table *table) {
    enum { MOST_STEPS_DESCRIBED = 8 };
    const ReportRequest *request = trend->request;
    const StringList *functions = &request->filters.functions;
    const char *measure = trend->kind == FIGURE_CPU          ? "CPU time"
                          : trend->kind == FIGURE_PROBE_MEAN ? "Mean call"
                                                             : "Median call";
    const char *subject = trend->probe ? trend->probe : functions->count ? functions->items[0] : NULL;
    table_title(table, "%s%s%s over %s, by %s.", measure,
                !subject       ? ""
                : trend->probe ? " of "
                               : " in and beneath ",
                subject ? subject : "", format_counted(trend->points.count, "trace").text,
                request->label ? request->label : "date");
    table_column(table, "start_time", "Started", COLUMN_PLAIN);
    table_column(table, "label", request->label, COLUMN_PLAIN);
    table_column(table, "value_ns", measure, COLUMN_NS);
    table_column(table, "count", trend->probe ? "Calls" : "Samples", COLUMN_COUNT);
    table_column(table, "step", "Step", COLUMN_PLAIN);
    table_column(table, "step_percent", "By", COLUMN_CHANGE);
    table_column(table, "trace", "Trace", COLUMN_PLAIN);
    add_rows(trend, table);
    size_t steps = 0;
    for (size_t i = 0; i < trend->points.count; i++) {
        if (trend->points.items[i].step != 0 && steps++ < MOST_STEPS_DESCRIBED) {
            describe_step(trend, &trend->points.items[i], table);
        }
    }
    if (!steps && trend->points.count) {
        Text path = {0};
        quote_for_shell(&path, str_from(vector_last(&trend->points)->run->path));
        table_title(table, "It made no step beyond noise.");
        table_next(table, "sonde report %s %s", trend->probe ? "probes" : "top", path.data);
        text_free(&path);
    }
}

bool view_trend(const ReportRequest *request, const StringList *paths, Table *table, Error *error) {
    Trend trend = {.request = request};
    RunQuestion question = {.filters = &request->filters, .label = request->label};
    bool done = runs_load(paths, &question, &trend.runs, table, error) && choose_figure(&trend, error) &&
                collect_points(&trend, table, error);
    if (done) {
        find_steps(&trend);
        fill_table(&trend, table);
        runs_warn_if_unlike(&trend.runs, NULL, table);
        runs_warn(&trend.runs, table);
    }
    free(trend.values);
    vector_free(&trend.points);
    runs_free(&trend.runs);
    return done;
}
