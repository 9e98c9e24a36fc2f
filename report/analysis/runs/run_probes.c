/* A run's figures from its probes. Probes of one name, in several processes or as overloads, are one. */
#include "base/units.h"
#include "report/analysis/calls/histogram.h"
#include "report/analysis/calls/probe_times.h"
#include "report/analysis/runs/run_facts.h"

#include <math.h>

/* The fewest kept calls from which a median is taken: if all calls were kept, and if only some were. */
enum { FEWEST_OF_ALL = 20, FEWEST_OF_SOME = 1000 };
/* One turn of another thread on the core adds about this much, which a short total does not average out. */
#define INTERRUPTION_NS (0.25 * NS_PER_MS)

/* The sum of the squared distances of the calls' durations from their mean. */
static double scatter_of(const ProbeTimes *probe) {
    double calls = 0;
    double sum = 0;
    double squares = 0;
    HistogramBucket bucket;
    for (Str rest = str_from(probe->histogram); histogram_next(&rest, &bucket);) {
        double middle = ((double)bucket.from + (double)bucket.below) / 2;
        calls += (double)bucket.count;
        sum += middle * (double)bucket.count;
        squares += middle * middle * (double)bucket.count;
    }
    double scatter = MAX(squares - sum * sum / MAX(calls, 1), 0);
    /* A call that stands for others is as uncertain as all of them, and they all err the same way. */
    for (size_t i = 0; !probe->histogram && i < probe->kept_times.count; i++) {
        CallTime time = probe->kept_times.items[i];
        double distance = (double)time.weight * (double)(time.corrected_ns - probe->mean_ns);
        scatter += distance * distance;
    }
    return scatter;
}

/* The median's standard error is half the distance between the values at ranks n/2 -+ sqrt(n)/2. Three
 * times as far out is steadier, and shows when calls fall into two groups. With unequal weights, n is the
 * size of an unweighted sample that would be as good. */
static Measurement median_of(const ProbeTimes *probe) {
    double sum = 0;
    double squares = 0;
    for (size_t i = 0; i < probe->kept_times.count; i++) {
        double weight = (double)probe->kept_times.items[i].weight;
        sum += weight;
        squares += weight * weight;
    }
    double reach = MIN(1.5 * sqrt(squares) / sum, 0.5);
    double error =
        (double)(probe_kept_quantile(probe, 0.5 + reach) - probe_kept_quantile(probe, 0.5 - reach)) / 6;
    return (Measurement){(double)probe->p50_ns, error * error};
}

static void add_figures(RunFacts *run, const ProbeTimes *const *probes, size_t count) {
    const ProbeTimes *first = probes[0];
    Figure figure = {.kind = FIGURE_PROBE_TOTAL,
                     .module = arena_cstr(&run->arena, first->module),
                     .function = arena_cstr(&run->arena, first->function)};
    double sum_ns = 0; /* with recursive calls */
    bool is_partial = false;
    for (size_t i = 0; i < count; i++) {
        is_partial |= probes[i]->is_partial || probes[i]->only_counted;
        if (probes[i]->is_withheld || probes[i]->is_swamped) {
            return;
        }
        sum_ns += (double)probes[i]->mean_ns * (double)probes[i]->timed_calls;
        figure.ns.value += (double)probes[i]->total_ns;
        figure.ns.variance += scatter_of(probes[i]) + (double)probes[i]->total_ns * INTERRUPTION_NS;
        amount_add(&figure.count, probes[i]->timed_calls);
    }
    run->has_partial_probes |= is_partial;
    if (!is_partial) {
        vector_push(&run->figures, figure);
    }
    if (!figure.count) {
        return;
    }
    double calls = (double)figure.count;
    figure.kind = FIGURE_PROBE_MEAN;
    figure.ns = (Measurement){sum_ns / calls, figure.ns.variance / (calls * calls)};
    vector_push(&run->figures, figure);
    int64_t kept = (int64_t)first->kept_times.count;
    if (figure.count == first->timed_calls &&
        kept >= (kept >= figure.count ? FEWEST_OF_ALL : FEWEST_OF_SOME)) {
        figure.kind = FIGURE_PROBE_MEDIAN;
        figure.ns = median_of(first);
        vector_push(&run->figures, figure);
    }
}

static int compare_names(const ProbeTimes *a, const ProbeTimes *b) {
    int order = strcmp(a->function, b->function);
    return order ? order : strcmp(a->module, b->module);
}

static int compare_probes(const void *first, const void *second) {
    const ProbeTimes *a = *(const ProbeTimes *const *)first;
    const ProbeTimes *b = *(const ProbeTimes *const *)second;
    int order = compare_names(a, b);
    return order ? order : COMPARE(b->timed_calls, a->timed_calls);
}

void run_add_probe_figures(RunFacts *run, Scope *scope) {
    if (!run->has_calls) {
        return;
    }
    ProbeSet set = probe_set_load(scope);
    probe_set_add_percentiles(&set, scope);
    run->from_kept_calls = set.from_kept_calls;
    VECTOR(const ProbeTimes *) timed = {0};
    for (size_t i = 0; i < set.probes.count; i++) {
        if (strcmp(set.probes.items[i].status, "active") == 0) {
            vector_push(&timed, &set.probes.items[i]);
        }
    }
    vector_sort(&timed, compare_probes);
    for (size_t first = 0, end = 1; first < timed.count; end++) {
        if (end == timed.count || compare_names(timed.items[first], timed.items[end]) != 0) {
            add_figures(run, timed.items + first, end - first);
            first = end;
        }
    }
    vector_free(&timed);
    probe_set_free(&set);
}
