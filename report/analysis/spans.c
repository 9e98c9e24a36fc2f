#include "report/analysis/spans.h"

void spans_add(Spans *spans, Span span) {
    Span *last = spans->count ? vector_last(spans) : NULL;
    if (!last || span.thread_id != last->thread_id || span.start_ns < last->start_ns ||
        span.start_ns > last->end_ns) {
        vector_push(spans, span);
    } else if (span.others == last->others) {
        last->end_ns = MAX(last->end_ns, span.end_ns);
    } else if (span.end_ns > last->end_ns) {
        span.start_ns = last->end_ns;
        vector_push(spans, span);
    }
}

static int compare_spans(const void *left, const void *right) {
    const Span *a = left, *b = right;
    return a->thread_id != b->thread_id ? COMPARE(a->thread_id, b->thread_id)
                                        : COMPARE(a->start_ns, b->start_ns);
}

void spans_seal(Spans *spans) {
    vector_sort(spans, compare_spans);
    size_t count = spans->count;
    spans->count = 0;
    for (size_t i = 0; i < count; i++) {
        /* The last one may have been cut at its start, to later than this one's. */
        Span span = spans->items[i];
        if (spans->count && vector_last(spans)->thread_id == span.thread_id) {
            span.start_ns = MAX(span.start_ns, vector_last(spans)->start_ns);
        }
        spans_add(spans, span);
    }
}

/* The first span that ends at or after the time on that thread, or else belongs to a later thread. */
static size_t first_reaching(const Spans *spans, int64_t thread_id, int64_t time_ns) {
    size_t low = 0, high = spans->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const Span *span = &spans->items[middle];
        if (span->thread_id < thread_id || (span->thread_id == thread_id && span->end_ns < time_ns)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

const Span *spans_find(const Spans *spans, Span other) {
    size_t i = first_reaching(spans, other.thread_id, other.start_ns);
    const Span *span = i < spans->count ? &spans->items[i] : NULL;
    return span && span->thread_id == other.thread_id && span->start_ns <= other.end_ns ? span : NULL;
}

int64_t spans_overlap(const Spans *spans, Span other) {
    int64_t overlap = 0;
    for (size_t i = first_reaching(spans, other.thread_id, other.start_ns); i < spans->count; i++) {
        const Span *span = &spans->items[i];
        if (span->thread_id != other.thread_id || span->start_ns >= other.end_ns) {
            break;
        }
        overlap += MIN(span->end_ns, other.end_ns) - MAX(span->start_ns, other.start_ns);
    }
    return overlap;
}
