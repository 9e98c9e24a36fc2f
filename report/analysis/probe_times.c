#include "report/analysis/probe_times.h"

#include "base/units.h"
#include "report/analysis/histogram.h"

enum {
    MOST_CALLS_READ = 2000000, /* for percentiles; with more, they come from the histograms */
    FEWEST_CALLS_IN_BUCKET = 10,
    SHORTEST_MEANINGFUL_NS = 50
};

static int64_t less(int64_t measured, int64_t overhead) {
    return MAX(measured - overhead, 0);
}

static const char *copy_text(ProbeSet *set, const Cursor *row, int column) {
    return cursor_str(row, column).size ? arena_str(&set->arena, cursor_str(row, column)) : NULL;
}

static ProbeTimes read_probe(ProbeSet *set, const Cursor *row) {
    ProbeTimes probe = {.id = cursor_integer(row, 0),
                        .module = arena_str(&set->arena, cursor_str(row, 1)),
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
    if (set->from_kept_calls) {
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
    probe.min_ns = less(cursor_amount(row, 18), probe.own_overhead_ns);
    probe.max_ns = MIN(less(cursor_amount(row, 19), probe.own_overhead_ns), probe.total_ns);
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

static void add_call(ProbeTimes *probe, CallTime time) {
    probe->min_ns = probe->timed_calls++ ? MIN(probe->min_ns, time.corrected_ns) : time.corrected_ns;
    probe->max_ns = MAX(probe->max_ns, time.corrected_ns);
    amount_add(&probe->total_ns, time.corrected_ns);
    amount_add(&probe->self_ns, time.corrected_ns);
    amount_add(&probe->overhead_ns, time.measured_ns - time.corrected_ns);
    vector_push(&probe->kept_times, time);
}

/* Ids count up in order of start, so a call's parent was read before it. */
static void sum_kept_calls(ProbeSet *set, Scope *scope) {
    VECTOR(ProbeTimes *) probes_of_calls = {0};
    for (Cursor call =
             trace_select(scope->trace, "SELECT probe_id, thread_id, start_ns, duration_ns, overhead_ns, "
                                        "parent_id FROM t_call");
         cursor_next(&call);) {
        int64_t thread = cursor_integer(&call, 1);
        uint64_t parent = (uint64_t)cursor_integer(&call, 5) - 1;
        CallTime time = {cursor_amount(&call, 3), corrected_duration(&call, 3)};
        ProbeTimes *probe = probe_set_find(set, cursor_integer(&call, 0));
        bool counts = probe && scope_keeps_thread(scope, thread) &&
                      scope_keeps_time(scope, thread, cursor_integer(&call, 2));
        bool is_timed = counts && !cursor_is_null(&call, 3);
        if (counts) {
            probe->kept = ++probe->calls;
        }
        if (is_timed) {
            add_call(probe, time);
        }
        ProbeTimes *above = parent < probes_of_calls.count ? probes_of_calls.items[parent] : NULL;
        if (above) {
            above->self_ns = less(above->self_ns, time.corrected_ns);
        }
        vector_push(&probes_of_calls, is_timed ? probe : NULL);
    }
    vector_free(&probes_of_calls);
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
                           "overhead_ns, self_ns, self_overhead_ns, min_ns, max_ns, untimed FROM t_probe");
         cursor_next(&row);) {
        if (scope_keeps_name(scope, cursor_text(&row, 1), cursor_text(&row, 2))) {
            vector_push(&set.probes, read_probe(&set, &row));
        }
    }
    if (set.from_kept_calls) {
        index_probes(&set);
        sum_kept_calls(&set, scope);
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

static void find_percentiles(ProbeTimes *probe) {
    size_t count = probe->kept_times.count;
    if (count && ((int64_t)count >= probe->timed_calls || !probe->histogram)) {
        vector_sort(&probe->kept_times, compare_corrected);
        probe->p50_ns = probe->kept_times.items[rank_of((int64_t)count, 50)].corrected_ns;
        probe->p99_ns = probe->kept_times.items[rank_of((int64_t)count, 99)].corrected_ns;
    } else {
        vector_sort(&probe->kept_times, compare_measured);
        probe->p50_ns = estimate_percentile(probe, 50);
        probe->p99_ns = estimate_percentile(probe, 99);
    }
    if ((int64_t)count == probe->timed_calls) {
        probe->min_ns = probe->kept_times.items[0].corrected_ns;
        probe->max_ns = vector_last(&probe->kept_times)->corrected_ns;
    }
    probe->p50_ns = MIN(probe->p50_ns, probe->max_ns);
    probe->p99_ns = MIN(probe->p99_ns, probe->max_ns);
}

void probe_set_add_percentiles(ProbeSet *set, Scope *scope) {
    for (Cursor call = trace_select(scope->trace,
                                    "SELECT probe_id, duration_ns, overhead_ns FROM t_call "
                                    "WHERE duration_ns NOT NULL AND outcome != 2 LIMIT %d",
                                    set->from_kept_calls ? 0 : MOST_CALLS_READ);
         cursor_next(&call);) {
        ProbeTimes *probe = probe_set_find(set, cursor_integer(&call, 0));
        if (probe) {
            vector_push(&probe->kept_times,
                        (CallTime){cursor_amount(&call, 1), corrected_duration(&call, 1)});
        }
    }
    for (size_t i = 0; i < set->probes.count; i++) {
        if (set->probes.items[i].timed_calls) {
            find_percentiles(&set->probes.items[i]);
        }
    }
}

bool probe_is_too_short(const ProbeTimes *probe) {
    return probe->timed_calls &&
           probe->total_ns / probe->timed_calls < MAX(4 * probe->own_overhead_ns, SHORTEST_MEANINGFUL_NS);
}

/* Out-of-order execution overlaps a probe's instructions with the program's, so its real cost varies with
 * the code around it, and a large correction is a rough one. */
bool probe_is_much_corrected(const ProbeTimes *probe) {
    return !probe_is_too_short(probe) && probe->overhead_ns > probe->total_ns / 10;
}

bool probe_is_inlined(const ProbeTimes *probe) {
    return probe->inlined_sites > 0 && strcmp(probe->status, "refused") != 0;
}

/* ntdll exports each system call as both NtNAME and ZwNAME, which is one function and no merger. */
bool probe_is_folded(const ProbeTimes *probe) {
    static const char *const system_calls[] = {"Nt*", "Zw*"};
    bool is_alias = strcmp(probe->module, "ntdll.dll") == 0 &&
                    wildcard_match_any(probe->function, system_calls, COUNT_OF(system_calls));
    return probe->folded_with && probe->calls && !is_alias;
}

bool probe_only_counts(const ProbeTimes *probe) {
    return strcmp(probe->status, "entry-only") == 0 && probe->calls;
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
