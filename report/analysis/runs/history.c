#include "report/analysis/runs/history.h"

#include "base/units.h"

#include <math.h>

/* A smaller step is not marked, however many runs bear it out. */
#define LEAST_STEP 0.04

static int compare_points(const void *first, const void *second) {
    const Point *a = first;
    const Point *b = second;
    int order = COMPARE(a->order, b->order);
    order = order ? order : strcmp(a->run->label, b->run->label);
    order = order ? order : COMPARE(a->run->started_ns, b->run->started_ns);
    return order ? order : strcmp(a->run->path, b->run->path);
}

/* Labels that are all whole numbers go by value. Others, such as commits, go by their earliest run. */
static void order_points(History *history) {
    StrMap earliest = {0};
    bool numeric = true;
    uint64_t number = 0;
    for (size_t i = 0; i < history->points.count; i++) {
        const RunFacts *run = history->points.items[i].run;
        StrMapEntry *entry = str_map_slot(&earliest, str_from(run->label));
        entry->value =
            entry->value ? MIN(entry->value, (uint64_t)run->started_ns) : (uint64_t)run->started_ns;
        numeric = numeric && parse_u64(str_from(run->label), &number);
    }
    for (size_t i = 0; i < history->points.count; i++) {
        Str label = str_from(history->points.items[i].run->label);
        history->points.items[i].order =
            (double)(numeric && parse_u64(label, &number) ? number : str_map_find(&earliest, label)->value);
    }
    str_map_free(&earliest);
    vector_sort(&history->points, compare_points);
    history->values = NEW_ARRAY(Measurement, history->points.count);
    for (size_t i = 0; i < history->points.count; i++) {
        history->values[i] = history->points.items[i].figure.ns;
    }
}

static Judgement judge_step(const History *history, size_t first, size_t step, size_t end) {
    Tolerance tolerance = {history->share / (double)history->points.count, NOISE_USUAL_DRIFT,
                           history->least_ns};
    Judgement judgement = noise_judge((Side){history->values + first, step - first},
                                      (Side){history->values + step, end - step}, tolerance);
    judgement.changed &= fabs(judgement.after - judgement.before) > LEAST_STEP * judgement.before;
    return judgement;
}

/* Where two levels fit the points best, never within the runs of one label; 0 if there is no such place. */
static size_t best_split(const History *history, size_t first, size_t end) {
    double total = 0;
    for (size_t i = first; i < end; i++) {
        total += history->values[i].value;
    }
    size_t best = 0;
    double best_gain = 0;
    double left = 0;
    for (size_t i = first + 1; i < end; i++) {
        left += history->values[i - 1].value;
        double excess = left - total * (double)(i - first) / (double)(end - first);
        double gain = excess * excess / (double)((i - first) * (end - i));
        const Point *point = &history->points.items[i];
        if (gain > best_gain &&
            (!history->by_label || strcmp(point->run->label, point[-1].run->label) != 0)) {
            best = i;
            best_gain = gain;
        }
    }
    return best;
}

/* A regression that was mended later leaves two steps, and the other one blurs the side that it is on. So
 * each side is also tried as far as its own best split. */
static bool is_step(const History *history, size_t first, size_t split, size_t end) {
    enum { SHORTEST_LEVEL = 3 };
    size_t before = best_split(history, first, split), after = best_split(history, split, end);
    return judge_step(history, first, split, end).changed ||
           (before && before + SHORTEST_LEVEL <= split && judge_step(history, first, before, split).changed &&
            judge_step(history, before, split, end).changed) ||
           (after >= split + SHORTEST_LEVEL && judge_step(history, split, after, end).changed &&
            judge_step(history, first, split, after).changed);
}

/* Splits until no level holds a step, then measures each between the two levels that meet there. */
size_t history_find_steps(History *history) {
    order_points(history);
    Point *points = history->points.items;
    size_t count = history->points.count, steps = 0;
    VECTOR(size_t) ends = {0};
    VECTOR(size_t) levels = {0}; /* where each starts */
    vector_push(&ends, count);
    for (size_t first = 0; first < count;) {
        size_t split = best_split(history, first, *vector_last(&ends));
        if (split && is_step(history, first, split, *vector_last(&ends))) {
            vector_push(&ends, split);
        } else {
            vector_push(&levels, first);
            first = ends.items[--ends.count];
        }
    }
    vector_push(&levels, count);
    for (size_t i = 1, first = 0; i + 1 < levels.count; i++) {
        Judgement step = judge_step(history, first, levels.items[i], levels.items[i + 1]);
        if (step.changed) {
            first = levels.items[i];
            points[first].step = step.before > 0 ? step.after / step.before - 1 : INFINITY;
            steps++;
        }
    }
    vector_free(&ends);
    vector_free(&levels);
    return steps;
}

void history_free(History *history) {
    free(history->values);
    vector_free(&history->points);
}
