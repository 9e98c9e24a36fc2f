#include "report/analysis/spans.h"

static bool absorb(Span *span, Span next) {
    if (next.thread_id != span->thread_id || next.start_ns < span->start_ns || next.start_ns > span->end_ns) {
        return false;
    }
    span->end_ns = MAX(span->end_ns, next.end_ns);
    return true;
}

void spans_add(Spans *spans, Span span) {
    if (spans->count == 0 || !absorb(vector_last(spans), span)) {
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
        spans_add(spans, spans->items[i]);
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

bool spans_hold(const Spans *spans, int64_t thread_id, int64_t time_ns) {
    size_t i = first_reaching(spans, thread_id, time_ns);
    return i < spans->count && spans->items[i].thread_id == thread_id && spans->items[i].start_ns <= time_ns;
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
