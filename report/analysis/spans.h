/* spans.h: stretches of time on each thread. A zeroed Spans is empty. Add them all, then seal, then ask. */
#ifndef REPORT_ANALYSIS_SPANS_H
#define REPORT_ANALYSIS_SPANS_H

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t thread_id, start_ns, end_ns;
} Span;

typedef VECTOR(Span) Spans;

void spans_add(Spans *spans, Span span);
/* Sorts them, and joins those that touch. */
void spans_seal(Spans *spans);
/* A span holds its start and its end. */
bool spans_hold(const Spans *spans, int64_t thread_id, int64_t time_ns);
int64_t spans_overlap(const Spans *spans, Span other);

#endif
