/* value_totals.h: the calls in a scope, summed for each value of each captured field of each probe. */
#ifndef REPORT_ANALYSIS_CALLS_VALUE_TOTALS_H
#define REPORT_ANALYSIS_CALLS_VALUE_TOTALS_H

#include "report/analysis/calls/kept_calls.h"

typedef struct {
    const ProbeTimes *probe;
    Str field, value;    /* as JSON */
    int64_t calls;       /* by their weights */
    int64_t measured_ns; /* with the probes' own time, as a timeline shows calls */
} ValueTotal;

typedef struct {
    VECTOR(ValueTotal) totals; /* the longest first */
    StrMap places;
} ValueTotals;

/* `probes` must outlast the result. */
ValueTotals value_totals_load(Scope *scope, const ProbeSet *probes);
void value_totals_free(ValueTotals *values);

#endif
