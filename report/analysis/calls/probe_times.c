#include "report/analysis/calls/probe_times.h"

#include "base/units.h"
#include "report/analysis/calls/histogram.h"
#include "report/analysis/group_rows.h"
#include "trace/store/format.h"

enum {
    MOST_CALLS_READ = 2000000, /* for percentiles; with more, they come from the histograms */
    FEWEST_CALLS_IN_BUCKET = 10,
    LARGE_SAMPLE = 50000,
    LEAST_PERCENT_SAMPLED = 95, /* a condition or a full ring may have left calls out of the sample */
    SHORTEST_MEANINGFUL_NS = 50
};

/* Less overhead than this is not enough to lead anyone astray, even if all of it is in doubt. */
#define LEAST_SWAMPING_NS (20 * NS_PER_MS)

static int64_t less(int64_t measured, int64_t overhead) {
    return MAX(measured - overhead, 0);
}

static const char *copy_text(ProbeSet *set, const Cursor *row, int column) {
    return cursor_str(row, column).size ? arena_str(&set->arena, cursor_str(row, column)) : NULL;
}

static ProbeTimes read_probe(ProbeSet *set, const Cursor *row) {
    ProbeTimes probe = {.id = cursor_integer(row, 0),
                        .function = arena_str(&set->arena, cursor_str(row, 2)),
                        .status = arena_str(&set->arena, cursor_str(row, 3)),
                        .reason = copy_text(set, row, 4),
                        .folded_with = copy_text(set, row, 5),
                        .skipped = cursor_amount(row, 6),
                        .lost = cursor_amount(row, 7),
                        .inlined_sites = cursor_amount(row, 8),
                        .own_overhead_ns = cursor_amount(row, 9),
                        .cost_ns = cursor_amount(row, 10),
                        .untimed = cursor_is_null(row, 20) ? -1 : cursor_amount(row, 20)};
    probe.inlined_hits = cursor_is_null(row, 25) ? -1 : cursor_amount(row, 25);
    probe.keeping = (Keeping)cursor_integer(row, 21);
    probe.active_ns = cursor_is_null(row, 23) ? -1 : cursor_amount(row, 23);
    probe.is_partial = cursor_integer(row, 24);
    probe.only_counted = cursor_amount(row, 26);
    probe.sampled_error_ns = cursor_amount(row, 27);
    /* A call's own probe is a small part of the cost of one that it calls. */
    int64_t overhead_ns = cursor_amount(row, 15);
    bool has_callees = overhead_ns / 2 / MAX(cursor_amount(row, 12), 1) > probe.own_overhead_ns;
    probe.is_swamped = !probe.sampled_error_ns && has_callees && overhead_ns > LEAST_SWAMPING_NS &&
                       overhead_ns / TRACE_SWAMPING_RATIO > corrected_duration(row, 14);
    if (set->from_kept_calls) {
        probe.is_withheld = probe.keeping == KEPT_BIASED ||
                            (probe.only_counted && probe.only_counted >= cursor_amount(row, 12));
        return probe;
    }
    probe.histogram = copy_text(set, row, 11);
    probe.calls = cursor_amount(row, 12);
    probe.kept = cursor_amount(row, 13);
    if (!cursor_is_null(row, 14) && strcmp(probe.status, "active") == 0) {
        probe.timed_calls = probe.histogram ? histogram_count(str_from(probe.histogram)) : probe.calls;
    }
    probe.total_ns = corrected_duration(row, 14);
    probe.overhead_ns = cursor_amount(row, 15);
    probe.self_ns = MIN(corrected_duration(row, 16), probe.total_ns);
    probe.has_sum = !cursor_is_null(row, 22);
    probe.mean_ns = (probe.has_sum ? cursor_amount(row, 22) : probe.total_ns) / MAX(probe.timed_calls, 1);
    /* The shortest call was measured with the overhead of its callees' probes, which is not known here. */
    probe.min_ns = MIN(less(cursor_amount(row, 18), probe.own_overhead_ns), probe.mean_ns);
    probe.max_ns = MIN(less(cursor_amount(row, 19), probe.own_overhead_ns), probe.total_ns);
    probe.max_ns = MAX(probe.max_ns, probe.mean_ns);
    return probe;
}

ProbeTimes *probe_set_find(const ProbeSet *set, int64_t id) {
    uint64_t place = int_map_get(&set->places, (uint64_t)id);
    return place ? &set->probes.items[place - 1] : NULL;
}

static void index_probes(ProbeSet *set) {
    for (size_t i = 0; i < set->probes.count; i++) {
        *int_map_slot(&set->places, (uint64_t)set->probes.items[i].id) = i + 1;
    }
}

/* The columns of t_call that the passes below read. */
#define CALL_TIMES "probe_id, duration_ns, overhead_ns, weight"
enum { PROBE, DURATION, OVERHEAD, WEIGHT, ID, THREAD, START, PARENT, CALLEES, IS_RECURSIVE };

static CallTime read_time(const Cursor *call) {
    return (CallTime){cursor_amount(call, DURATION), corrected_duration(call, DURATION),
                      cursor_weight(call, WEIGHT)};
}

/* `mean_ns` holds the sum until all calls are added. */
static void add_call(ProbeTimes *probe, CallTime time, const Cursor *call) {
    probe->min_ns = probe->timed_calls ? MIN(probe->min_ns, time.corrected_ns) : time.corrected_ns;
    probe->max_ns = MAX(probe->max_ns, time.corrected_ns);
    amount_add(&probe->timed_calls, time.weight);
    amount_add(&probe->mean_ns, weighted(time.corrected_ns, time.weight));
    amount_add(&probe->self_ns, weighted(less(time.corrected_ns, cursor_amount(call, CALLEES)), time.weight));
    if (!cursor_integer(call, IS_RECURSIVE)) {
        amount_add(&probe->total_ns, weighted(time.corrected_ns, time.weight));
        amount_add(&probe->overhead_ns, weighted(time.measured_ns - time.corrected_ns, time.weight));
    }
    vector_push(&probe->kept_times, time);
}

/* Format 1 does not have the time of a call's callees, so each kept call is taken off its parent. Ids count
 * up in order of start, so the parent was read before it. */
static void sum_kept_calls(ProbeSet *set, Scope *scope) {
    IntMap probes_of_calls = {0};
    bool lacks_callees = false;
    for (Cursor call = trace_select(scope->trace,
                                    "SELECT " CALL_TIMES ", id, thread_id, start_ns, parent_id, "
                                    "callees_ns, is_recursive FROM %s",
                                    group_rows(scope, "t_call").sql);
         cursor_next(&call);) {
        CallTime time = read_time(&call);
        ProbeTimes *probe = probe_set_find(set, cursor_integer(&call, PROBE));
        time.weight = probe
                          ? scope_call_weight(scope, cursor_integer(&call, ID), cursor_integer(&call, THREAD),
                                              cursor_amount(&call, START), time.weight)
                          : 0;
        if (time.weight) {
            probe->kept++;
            amount_add(&probe->calls, probe->is_withheld ? 0 : time.weight);
        }
        bool is_timed = time.weight && !probe->is_withheld && !cursor_is_null(&call, DURATION);
        if (is_timed) {
            add_call(probe, time, &call);
        }
        if (cursor_is_null(&call, CALLEES)) {
            ProbeTimes *above =
                (ProbeTimes *)int_map_get(&probes_of_calls, (uint64_t)cursor_integer(&call, PARENT));
            if (above) {
                above->self_ns = less(above->self_ns, time.corrected_ns);
            }
            if (is_timed) {
                *int_map_slot(&probes_of_calls, (uint64_t)cursor_integer(&call, ID)) = (uintptr_t)probe;
            }
            lacks_callees = true;
        }
    }
    set->lacks_self_times =
        lacks_callees &&
        trace_select_integer(scope->trace, "SELECT count(*) FROM t_probe WHERE kept < calls");
    for (size_t i = 0; i < set->probes.count; i++) {
        ProbeTimes *probe = &set->probes.items[i];
        probe->mean_ns /= MAX(probe->timed_calls, 1);
    }
    int_map_free(&probes_of_calls);
}

static int compare_probes(const void *left, const void *right) {
    const ProbeTimes *a = left, *b = right;
    if (a->total_ns != b->total_ns) {
        return COMPARE(b->total_ns, a->total_ns);
    }
    return a->calls != b->calls ? COMPARE(b->calls, a->calls) : COMPARE(a->id, b->id);
}

ProbeSet probe_set_load(Scope *scope) {
    ProbeSet set = {.from_kept_calls = scope_limits_threads_or_times(scope)};
    for (Cursor row = trace_select(
             scope->trace, "SELECT id, module, function, status, reason, folded_with, skipped, lost, "
                           "inlined_sites, own_overhead_ns, cost_ns, histogram, calls, kept, total_ns, "
                           "overhead_ns, self_ns, self_overhead_ns, min_ns, max_ns, untimed, " SQL_KEEPING
                           ", sum_ns, active_ns, " SQL_IS_PARTIAL
                           ", inlined_hits, only_counted, sampled_error_ns FROM t_probe");
         cursor_next(&row);) {
        const char *module = catalog_probe_module(scope->catalog, cursor_integer(&row, 0));
        if (scope_keeps_name(scope, module, cursor_text(&row, 2))) {
            vector_push(&set.probes, read_probe(&set, &row));
            vector_last(&set.probes)->module = arena_cstr(&set.arena, module);
        }
    }
    if (set.from_kept_calls && !scope_is_one_cpu(scope)) {
        index_probes(&set);
        sum_kept_calls(&set, scope);
    }
    int64_t counting_ns = trace_select_integer(
        scope->trace, "SELECT total(only_counted * cost_ns) FROM t_probe WHERE only_counted = calls");
    for (size_t i = 0; i < set.probes.count; i++) {
        set.probes.items[i].counting_ns = counting_ns;
        set.probes.items[i].timed_calls *= !set.probes.items[i].is_swamped;
    }
    vector_sort(&set.probes, compare_probes);
    index_probes(&set);
    return set;
}

static int compare_corrected(const void *left, const void *right) {
    return COMPARE(((const CallTime *)left)->corrected_ns, ((const CallTime *)right)->corrected_ns);
}

static int compare_measured(const void *left, const void *right) {
    return COMPARE(((const CallTime *)left)->measured_ns, ((const CallTime *)right)->measured_ns);
}

/* The nearest rank, counted from 0. */
static int64_t rank_of(int64_t count, int64_t percent) {
    return MAX(count / 100 * percent + (count % 100 * percent + 99) / 100 - 1, 0);
}

/* The histogram of all calls picks the bucket, and the kept calls in that bucket the place within it. */
static int64_t estimate_percentile(const ProbeTimes *probe, int64_t percent) {
    int64_t rank = rank_of(probe->timed_calls, percent);
    HistogramBucket bucket = {0};
    for (Str rest = str_from(probe->histogram); histogram_next(&rest, &bucket) && rank >= bucket.count;) {
        rank -= bucket.count;
    }
    double place = rank < bucket.count ? ((double)rank + 0.5) / (double)bucket.count : 0;
    size_t first = 0, inside = 0;
    for (size_t i = 0; i < probe->kept_times.count; i++) {
        int64_t measured_ns = probe->kept_times.items[i].measured_ns;
        first += measured_ns < bucket.from;
        inside += measured_ns >= bucket.from && measured_ns < bucket.below;
    }
    if (inside && (inside >= FEWEST_CALLS_IN_BUCKET || (int64_t)inside >= bucket.count)) {
        return probe->kept_times.items[first + MIN((size_t)(place * (double)inside), inside - 1)]
            .corrected_ns;
    }
    int64_t measured_ns = bucket.from + (int64_t)(place * (double)(bucket.below - bucket.from));
    return less(measured_ns, probe->overhead_ns / probe->timed_calls);
}

static int64_t kept_weight(const ProbeTimes *probe) {
    int64_t weight = 0;
    for (size_t i = 0; i < probe->kept_times.count; i++) {
        amount_add(&weight, probe->kept_times.items[i].weight);
    }
    return weight;
}

static int64_t kept_time_at(const ProbeTimes *probe, int64_t rank) {
    const CallTime *time = probe->kept_times.items;
    for (; time < vector_last(&probe->kept_times) && rank >= time->weight; time++) {
        rank -= time->weight;
    }
    return time->corrected_ns;
}

int64_t probe_kept_quantile(const ProbeTimes *probe, double fraction) {
    return kept_time_at(probe, (int64_t)(fraction * (double)kept_weight(probe)));
}

/* The histogram counts every call, but with the overhead in it, which may differ from call to call. So a
 * sample is better unless it is small and the overhead is slight. */
static bool sample_beats_histogram(const ProbeTimes *probe, int64_t weight) {
    return probe->keeping == KEPT_SAMPLE && weight >= probe->timed_calls / 100 * LEAST_PERCENT_SAMPLED &&
           (probe->kept_times.count >= LARGE_SAMPLE || probe->overhead_ns > probe->total_ns / 20);
}

/* The longest call as measured is kept, unless a condition turned it down, and its own overhead is known. */
static void refine_extremes(ProbeTimes *probe) {
    int64_t longest_measured_ns = 0;
    for (size_t i = 0; i < probe->kept_times.count; i++) {
        longest_measured_ns = MAX(longest_measured_ns, probe->kept_times.items[i].measured_ns);
    }
    int64_t shortest_ns = probe->kept_times.items[0].corrected_ns;
    bool is_whole = (int64_t)probe->kept_times.count == probe->timed_calls;
    probe->min_ns = is_whole ? shortest_ns : MIN(probe->min_ns, shortest_ns);
    if (is_whole || (probe->keeping == KEPT_SAMPLE && longest_measured_ns >= probe->max_ns)) {
        probe->max_ns = vector_last(&probe->kept_times)->corrected_ns;
    }
    /* The sum and the calls are rounded apart. Format 1 has only the total, which leaves out recursion. */
    if (is_whole && (probe->has_sum || probe->mean_ns < probe->min_ns)) {
        int64_t sum_ns = 0;
        for (size_t i = 0; i < probe->kept_times.count; i++) {
            amount_add(&sum_ns, probe->kept_times.items[i].corrected_ns);
        }
        probe->mean_ns = sum_ns / probe->timed_calls;
    }
}

static void find_percentiles(ProbeTimes *probe) {
    size_t count = probe->kept_times.count;
    int64_t weight = kept_weight(probe);
    probe->has_every_time = count && ((int64_t)count >= probe->timed_calls || !probe->histogram ||
                                      sample_beats_histogram(probe, weight));
    if (!probe->has_every_time) {
        vector_sort(&probe->kept_times, compare_measured);
        probe->p50_ns = estimate_percentile(probe, 50);
        probe->p99_ns = estimate_percentile(probe, 99);
    }
    vector_sort(&probe->kept_times, compare_corrected);
    if (probe->has_every_time) {
        probe->p50_ns = kept_time_at(probe, rank_of(weight, 50));
        probe->p99_ns = kept_time_at(probe, rank_of(weight, 99));
    }
    if (count) {
        refine_extremes(probe);
    }
    probe->p50_ns = MAX(MIN(probe->p50_ns, probe->max_ns), probe->min_ns);
    probe->p99_ns = MAX(MIN(probe->p99_ns, probe->max_ns), probe->p50_ns);
}

void probe_set_add_percentiles(ProbeSet *set, Scope *scope) {
    for (Cursor call = trace_select(scope->trace,
                                    "SELECT " CALL_TIMES " FROM t_call "
                                    "WHERE duration_ns NOT NULL AND outcome != 2 LIMIT %d",
                                    set->from_kept_calls ? 0 : MOST_CALLS_READ);
         cursor_next(&call);) {
        ProbeTimes *probe = probe_set_find(set, cursor_integer(&call, PROBE));
        if (probe) {
            vector_push(&probe->kept_times, read_time(&call));
        }
    }
    for (size_t i = 0; i < set->probes.count; i++) {
        if (set->probes.items[i].timed_calls) {
            find_percentiles(&set->probes.items[i]);
        }
    }
}

bool probe_is_too_short(const ProbeTimes *probe) {
    return probe->timed_calls && probe->mean_ns < MAX(4 * probe->own_overhead_ns, SHORTEST_MEANINGFUL_NS);
}

/* Part of a probe's cost is measured only at the start, and changes with the processor's speed and load. So a
 * large correction is a rough one. */
bool probe_is_much_corrected(const ProbeTimes *probe) {
    return probe->timed_calls && !probe_is_too_short(probe) && !probe_rests_on_samples(probe) &&
           probe->overhead_ns > probe->total_ns / 10;
}

bool probe_may_hold_counting(const ProbeTimes *probe) {
    return probe->timed_calls && !probe_is_too_short(probe) && probe->counting_ns > probe->total_ns / 10;
}

bool probe_is_swamped(const ProbeTimes *probe) {
    return probe->is_swamped;
}

bool probe_rests_on_samples(const ProbeTimes *probe) {
    return probe->sampled_error_ns > 0;
}

bool probe_is_inlined(const ProbeTimes *probe) {
    return probe->inlined_sites > 0 && probe->inlined_hits < 0 && strcmp(probe->status, "refused") != 0;
}

/* ntdll exports each system call as both NtNAME and ZwNAME, which is one function and no merger. */
bool probe_is_folded(const ProbeTimes *probe) {
    static const char *const system_calls[] = {"Nt*", "Zw*"};
    bool is_alias = strcmp(probe->module, "ntdll.dll") == 0 &&
                    wildcard_match_any(probe->function, system_calls, COUNT_OF(system_calls));
    return probe->folded_with && probe->calls && !is_alias;
}

bool probe_only_counts(const ProbeTimes *probe) {
    return strcmp(probe->status, "entry-only") == 0 && probe->calls > probe->only_counted;
}

bool probe_is_partial(const ProbeTimes *probe) {
    return probe->is_partial;
}

bool probe_has_inlined_hits(const ProbeTimes *probe) {
    return probe->inlined_hits > 0;
}

bool probe_is_partly_timed(const ProbeTimes *probe) {
    return probe->untimed > 0 && strcmp(probe->status, "active") == 0;
}

void probe_set_free(ProbeSet *set) {
    for (size_t i = 0; i < set->probes.count; i++) {
        vector_free(&set->probes.items[i].kept_times);
    }
    vector_free(&set->probes);
    int_map_free(&set->places);
    arena_free(&set->arena);
}
