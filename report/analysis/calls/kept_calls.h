/* kept_calls.h: a walk over the single calls in a scope, in order of start.
 *
 *     for (KeptCall call = kept_calls(scope, probes); kept_call_next(&call);) ... */
#ifndef REPORT_ANALYSIS_CALLS_KEPT_CALLS_H
#define REPORT_ANALYSIS_CALLS_KEPT_CALLS_H

#include "report/analysis/calls/probe_times.h"

typedef struct {
    int64_t id, thread_id, start_ns;
    int64_t duration_ns; /* corrected; of an unfinished call, until the trace ended */
    int64_t weight;      /* how many calls in the scope it stands for; 1 if its probe is KEPT_BIASED */
    bool has_duration;   /* false for a hit and for an untimed call */
    const ProbeTimes *probe;

    Scope *scope;
    const ProbeSet *probes;
    Cursor row;
    int64_t trace_end_ns;
} KeptCall;

KeptCall kept_calls(Scope *scope, const ProbeSet *probes);
/* Only those that pass an SQL condition on t_call. */
KeptCall kept_calls_where(Scope *scope, const ProbeSet *probes, const char *condition);
/* Closes the walk after the last call. To leave early, close `row`. */
bool kept_call_next(KeptCall *call);
/* For kept_call_find(), which moves to the call with that id. Close `row` afterwards. */
KeptCall kept_call_finder(Scope *scope, const ProbeSet *probes);
bool kept_call_find(KeptCall *call, int64_t id);

/* Read only when asked for. Ids are 0 for none, and the fields are empty or a JSON object. */
const char *kept_call_outcome(const KeptCall *call);
int64_t kept_call_measured_ns(const KeptCall *call);
int64_t kept_call_parent(const KeptCall *call);
int64_t kept_call_stack(const KeptCall *call);
Str kept_call_fields(const KeptCall *call);
/* As fields_find(). */
bool kept_call_field(const KeptCall *call, Str path, Str *found);
/* Without the probed calls inside it; -1 if that is not known. */
int64_t kept_call_self_ns(const KeptCall *call);
/* It was made directly inside a probed call that was not kept. */
bool kept_call_skips_callers(const KeptCall *call);

#endif
