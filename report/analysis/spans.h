/* spans.h: stretches of time on each thread. A zeroed Spans is empty. Add them all, then seal, then ask. */
#ifndef REPORT_ANALYSIS_SPANS_H
#define REPORT_ANALYSIS_SPANS_H

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t thread_id, start_ns, end_ns;
    int64_t others; /* how many more like it this one stands for */
} Span;

typedef VECTOR(Span) Spans;

void spans_add(Spans *spans, Span span);
/* Sorts them, and joins those that touch. If those differ in `others`, the first keeps what they share. */
void spans_seal(Spans *spans);
/* The first that touches `other`, or NULL. A span holds its start and its end. */
const Span *spans_find(const Spans *spans, Span other);
int64_t spans_overlap(const Spans *spans, Span other);

#endif
