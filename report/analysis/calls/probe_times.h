/* probe_times.h: each probe's count and times, with the probes' own overhead taken out. */
#ifndef REPORT_ANALYSIS_CALLS_PROBE_TIMES_H
#define REPORT_ANALYSIS_CALLS_PROBE_TIMES_H

#include "base/arena.h"
#include "base/map.h"
#include "report/analysis/scope.h"

typedef struct {
    int64_t measured_ns, corrected_ns, weight;
} CallTime;

typedef struct {
    int64_t id;
    const char *module, *function, *status;
    const char *reason, *folded_with, *histogram; /* or NULL */
    int64_t calls, kept, skipped, lost, inlined_sites;
    int64_t inlined_hits; /* -1 unless its inlined copies were probed */
    int64_t timed_calls;  /* those that ended; 0 for a probe that only counts */
    int64_t untimed;      /* in the whole recording; -1 if the trace does not say */
    int64_t total_ns, self_ns, mean_ns, min_ns, max_ns, p50_ns, p99_ns;
    int64_t overhead_ns, own_overhead_ns, cost_ns; /* as in trace/store/schema.sql */
    int64_t active_ns;                             /* in the whole recording; -1 if the trace does not say */
    int64_t only_counted;                          /* of `untimed`, by --count */
    int64_t counting_ns;      /* what --count cost in the whole recording, any of which may be in its times */
    int64_t sampled_error_ns; /* 0 unless samples decided its overhead */
    bool is_swamped; /* by the overhead of its callees, with no samples to tell: `timed_calls` is 0 */
    bool is_partial; /* it was added or removed while recording */
    Keeping keeping;
    bool has_sum;        /* the trace has `sum_ns`, from which the mean is taken */
    bool is_withheld;    /* the filters need single calls, and it is KEPT_BIASED or has none: only `kept` is
                            known */
    bool has_every_time; /* `kept_times` stand for all the timed calls, and the histogram is not needed */
    VECTOR(CallTime) kept_times; /* after probe_set_add_percentiles(), the shortest first */
} ProbeTimes;

typedef struct {
    VECTOR(ProbeTimes) probes; /* those that --module and --function match, the longest total first */
    IntMap places;             /* from an id, counted from 1 */
    bool from_kept_calls;      /* a filter on threads or times is set, which only single calls can honour */
    bool lacks_self_times;     /* they would need calls that a trace of format 1 did not keep */
    Arena arena;
} ProbeSet;

/* Without percentiles, which cost a pass over the calls. */
ProbeSet probe_set_load(Scope *scope);
void probe_set_add_percentiles(ProbeSet *set, Scope *scope);
void probe_set_free(ProbeSet *set);
/* The duration below which that fraction of the weight of its `kept_times` lies. There must be some. */
int64_t probe_kept_quantile(const ProbeTimes *probe, double fraction);
/* NULL if the probe is not in the set. */
ProbeTimes *probe_set_find(const ProbeSet *set, int64_t id);

/* Reasons to read a probe's figures with care. */
bool probe_is_too_short(const ProbeTimes *probe); /* its calls take little longer than timing them does */
bool probe_is_much_corrected(
    const ProbeTimes *probe); /* the overhead taken out is over a tenth of its time */
bool probe_may_hold_counting(const ProbeTimes *probe);
bool probe_is_swamped(const ProbeTimes *probe);
bool probe_rests_on_samples(const ProbeTimes *probe);
bool probe_is_inlined(const ProbeTimes *probe);  /* it has inlined copies, whose calls are not seen */
bool probe_is_folded(const ProbeTimes *probe);   /* the linker merged it with identical functions */
bool probe_only_counts(const ProbeTimes *probe); /* it sees entries, but no returns */
bool probe_is_partial(const ProbeTimes *probe);
bool probe_has_inlined_hits(const ProbeTimes *probe);
bool probe_is_partly_timed(const ProbeTimes *probe); /* it is active, yet some calls were only counted */

/* From a row's duration_ns, with overhead_ns in the next column. */
static inline int64_t corrected_duration(const Cursor *call, int column) {
    int64_t measured_ns = cursor_amount(call, column), overhead_ns = cursor_amount(call, column + 1);
    return measured_ns > overhead_ns ? measured_ns - overhead_ns : 0;
}

#endif
