#include "report/analysis/runs/changes.h"

#include "base/map.h"

#include <math.h>

/* Drift is the relative change that is put down to the machine. If there is another hot function to compare
 * with, it is LEAST_DRIFT plus however far that one moved in the same direction. */
#define LEAST_DRIFT 0.05
#define MOST_DRIFT 0.10
#define WAIT_DRIFT 0.25
/* A function's change matters from this share of the whole; it is hot from the next, given enough samples. */
#define LEAST_SHARE 0.01
#define HOT_SHARE 0.05
#define HOT_SAMPLES 50
/* The clock and the estimate of a probe's own cost are no finer. */
#define LEAST_PER_CALL_NS 10.0
#define REPEAT_PART 0.02

typedef struct {
    const RunList *sides;
    Changes changes;
    StrMap places; /* by kind and names, counted from 1 */
    double cpu[SIDES], waiting[SIDES];
} Pairing;

static StrMapEntry *place_of(Pairing *pairing, FigureKind kind, const Change *of) {
    return figure_slot(&pairing->places, kind, of->module, of->function, &of->part);
}

static const char *name_after(const Changes *changes, const char *name) {
    return name && changes->renamed[BEFORE] && strcmp(name, changes->renamed[BEFORE]) == 0
               ? changes->renamed[AFTER]
               : name;
}

static void add_run(Pairing *pairing, int side, size_t index) {
    Changes *changes = &pairing->changes;
    const RunList *sides = pairing->sides;
    const RunFacts *run = &sides[side].items[index];
    for (size_t i = 0; i < run->figures.count; i++) {
        const Figure *figure = &run->figures.items[i];
        Change named = {figure->kind, name_after(changes, figure->module), figure->function,
                        .depth = figure->depth, .part = figure->part};
        named.part.program = name_after(changes, figure->part.program);
        StrMapEntry *place = place_of(pairing, figure->kind, &named);
        if (!place->value) {
            named.runs = ARENA_ARRAY(&changes->arena, Measurement, sides[BEFORE].count + sides[AFTER].count);
            vector_push(&changes->items, named);
            place->value = changes->items.count;
        }
        Change *change = &changes->items.items[place->value - 1];
        change->runs[(side == AFTER ? sides[BEFORE].count : 0) + index] = figure->ns;
        change->present[side]++;
        change->count[side] += (double)figure->count / (double)sides[side].count;
    }
}

static void judge(const Pairing *pairing, Change *change, Tolerance tolerance) {
    size_t before = pairing->sides[BEFORE].count;
    change->judgement = noise_judge((Side){change->runs, before},
                                    (Side){change->runs + before, pairing->sides[AFTER].count}, tolerance);
}

static bool is_hot(const Pairing *pairing, const Change *change) {
    return change->kind == FIGURE_SELF && MIN(change->count[BEFORE], change->count[AFTER]) >= HOT_SAMPLES &&
           change->judgement.before > HOT_SHARE * pairing->cpu[BEFORE];
}

/* The drift to allow upwards and downwards: what all hot functions share is the machine's doing. */
static void estimate_drift(Pairing *pairing, double *up, double *down) {
    double least = INFINITY;
    double most = -INFINITY;
    size_t hot = 0;
    for (size_t i = 0; i < pairing->changes.items.count; i++) {
        const Change *change = &pairing->changes.items.items[i];
        if (is_hot(pairing, change)) {
            least = MIN(least, change_delta(change) / change->judgement.before);
            most = MAX(most, change_delta(change) / change->judgement.before);
            hot++;
        }
    }
    *up = hot < 2 ? NOISE_USUAL_DRIFT : MIN(LEAST_DRIFT + MAX(least, 0), MOST_DRIFT);
    *down = hot < 2 ? NOISE_USUAL_DRIFT : MIN(LEAST_DRIFT + MAX(-most, 0), MOST_DRIFT);
    bool grew = pairing->cpu[AFTER] > pairing->cpu[BEFORE];
    pairing->changes.moved_alike = hot >= 2 && (grew ? least > LEAST_DRIFT : most < -LEAST_DRIFT);
}

static void find_means(Pairing *pairing) {
    for (size_t i = 0; i < pairing->changes.items.count; i++) {
        Change *change = &pairing->changes.items.items[i];
        judge(pairing, change, (Tolerance){.share = 1});
        double *whole = change->kind == FIGURE_WAIT  ? pairing->waiting
                        : change->kind == FIGURE_CPU ? pairing->cpu
                                                     : NULL;
        if (whole) {
            whole[BEFORE] = MAX(whole[BEFORE], change->judgement.before);
            whole[AFTER] = MAX(whole[AFTER], change->judgement.after);
        }
    }
}

static void judge_all(Pairing *pairing) {
    double up = 0;
    double down = 0;
    size_t totals = 0;
    size_t means = 0;
    estimate_drift(pairing, &up, &down);
    for (size_t i = 0; i < pairing->changes.items.count; i++) {
        totals += pairing->changes.items.items[i].kind == FIGURE_PROBE_TOTAL;
        means += pairing->changes.items.items[i].kind == FIGURE_PROBE_MEAN;
    }
    size_t probes = MAX(totals, means);
    for (size_t i = 0; i < pairing->changes.items.count; i++) {
        Change *change = &pairing->changes.items.items[i];
        double drift = change_delta(change) > 0 ? up : down;
        if (figure_is_probe(change->kind)) {
            double calls =
                change->kind == FIGURE_PROBE_TOTAL ? MIN(change->count[BEFORE], change->count[AFTER]) : 1;
            change->whole = pairing->cpu[BEFORE];
            judge(pairing, change,
                  (Tolerance){1 / (double)probes, MAX(drift, NOISE_USUAL_DRIFT), LEAST_PER_CALL_NS * calls});
            continue;
        }
        bool is_wait = change->kind == FIGURE_WAIT;
        change->whole = pairing->cpu[BEFORE] + (is_wait ? pairing->waiting[BEFORE] : 0);
        double share = MAX(change->judgement.before, change->judgement.after) / MAX(change->whole, 1);
        judge(pairing, change, (Tolerance){share, is_wait ? WAIT_DRIFT : drift, LEAST_SHARE * change->whole});
    }
}

static const Change *counterpart(Pairing *pairing, const Change *change, FigureKind kind) {
    uint64_t place = place_of(pairing, kind, change)->value;
    return place ? &pairing->changes.items.items[place - 1] : NULL;
}

static bool in_every_run(const Pairing *pairing, const Change *change) {
    return change && change->present[BEFORE] == pairing->sides[BEFORE].count &&
           change->present[AFTER] == pairing->sides[AFTER].count;
}

static bool is_alike(const Change *a, const Change *b) {
    double slack = REPEAT_PART * MAX(a->judgement.before, a->judgement.after);
    return b && fabs(a->judgement.before - b->judgement.before) <= slack &&
           fabs(a->judgement.after - b->judgement.after) <= slack;
}

static bool recorded_by_all(const Pairing *pairing, FigureKind kind) {
    for (int side = BEFORE; side < SIDES; side++) {
        for (size_t i = 0; i < pairing->sides[side].count; i++) {
            const RunFacts *run = &pairing->sides[side].items[i];
            if (!run->has_samples || (kind == FIGURE_WAIT && !run->has_waits)) {
                return false;
            }
        }
    }
    return true;
}

/* Leaves out the file, which differs from a caller to its callee. */
static int compare_owners(const FigurePart *a, const FigurePart *b) {
    int order = str_compare(str_from(a->program), str_from(b->program));
    order = order ? order : str_compare(str_from(a->thread), str_from(b->thread));
    order = order ? order : str_compare(str_from(a->tag), str_from(b->tag));
    return order ? order : COMPARE(a->cpu, b->cpu);
}

/* Whether a function further from the root has the same change. */
static bool repeats_callee(const Pairing *pairing, const Change *change) {
    for (size_t i = 0; change->judgement.changed && i < pairing->changes.items.count; i++) {
        const Change *other = &pairing->changes.items.items[i];
        if (other->kind == change->kind && other->judgement.changed && other->depth > change->depth &&
            is_alike(change, other) && compare_owners(&change->part, &other->part) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_worth_showing(Pairing *pairing, const Change *change) {
    if (figure_is_probe(change->kind)) {
        return in_every_run(pairing, change) &&
               (change->kind != FIGURE_PROBE_MEAN ||
                !in_every_run(pairing, counterpart(pairing, change, FIGURE_PROBE_MEDIAN)));
    }
    if (!recorded_by_all(pairing, change->kind)) {
        return false;
    }
    if (change->kind == FIGURE_INCLUSIVE) {
        const Change *self = counterpart(pairing, change, FIGURE_SELF);
        if (is_alike(change, self) && (self->judgement.changed || !change->judgement.changed)) {
            return false;
        }
    }
    return change->kind == FIGURE_CPU || change->kind == FIGURE_SELF || !repeats_callee(pairing, change);
}

/* Where a change arises comes before what it adds up to. */
static int rank_of(const Change *change) {
    int rank = change->kind == FIGURE_SELF        ? 0
               : figure_is_probe(change->kind)    ? 1
               : change->kind == FIGURE_WAIT      ? 2
               : change->kind == FIGURE_INCLUSIVE ? 3
                                                  : 4;
    return change->judgement.changed ? rank : 5;
}

static bool is_slower(const Change *change) {
    return change->judgement.changed && change_delta(change) > 0;
}

static double impact_of(const Change *change) {
    bool per_call = change->kind == FIGURE_PROBE_MEAN || change->kind == FIGURE_PROBE_MEDIAN;
    return fabs(change_delta(change)) * (per_call ? change->count[AFTER] : 1);
}

static int compare_changes(const void *first, const void *second) {
    const Change *a = first;
    const Change *b = second;
    int order = COMPARE(is_slower(b), is_slower(a));
    order = order ? order : COMPARE(rank_of(a), rank_of(b));
    order = order ? order : COMPARE(impact_of(b), impact_of(a));
    order = order ? order : strcmp(a->function, b->function);
    order = order ? order : strcmp(a->module, b->module);
    order = order ? order : compare_owners(&a->part, &b->part);
    order = order ? order : str_compare(str_from(a->part.file), str_from(b->part.file));
    return order ? order : COMPARE(a->kind, b->kind);
}

static const char *program_of(const RunList *runs) {
    for (size_t i = 1; i < runs->count; i++) {
        if (!str_equal(str_from(runs->items[i].program), str_from(runs->items->program))) {
            return NULL;
        }
    }
    return runs->items->program;
}

Changes changes_between(const RunList sides[SIDES]) {
    Pairing pairing = {.sides = sides,
                       .changes.renamed = {program_of(&sides[BEFORE]), program_of(&sides[AFTER])}};
    const char **renamed = pairing.changes.renamed;
    if (!renamed[BEFORE] || !renamed[AFTER] || strcmp(renamed[BEFORE], renamed[AFTER]) == 0) {
        renamed[BEFORE] = renamed[AFTER] = NULL;
    }
    for (int side = BEFORE; side < SIDES; side++) {
        for (size_t i = 0; i < sides[side].count; i++) {
            add_run(&pairing, side, i);
        }
    }
    find_means(&pairing);
    judge_all(&pairing);
    Changes shown = pairing.changes;
    memset(&shown.items, 0, sizeof shown.items);
    for (size_t i = 0; i < pairing.changes.items.count; i++) {
        if (is_worth_showing(&pairing, &pairing.changes.items.items[i])) {
            vector_push(&shown.items, pairing.changes.items.items[i]);
        }
    }
    vector_sort(&shown.items, compare_changes);
    vector_free(&pairing.changes.items);
    str_map_free(&pairing.places);
    return shown;
}

void changes_free(Changes *changes) {
    vector_free(&changes->items);
    arena_free(&changes->arena);
}
