/* histogram.h: a trace's histogram of durations, [[from_ns, below_ns, calls], ...]. */
#ifndef REPORT_ANALYSIS_CALLS_HISTOGRAM_H
#define REPORT_ANALYSIS_CALLS_HISTOGRAM_H

#include "base/str.h"

typedef struct {
    int64_t from, below, count;
} HistogramBucket;

/* Start with `rest` as the whole text. False at its end or its first flaw. */
bool histogram_next(Str *rest, HistogramBucket *bucket);
int64_t histogram_count(Str histogram);

#endif
