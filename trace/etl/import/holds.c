/* Finds the times at which the recorder held a blocked thread. waits.c says what they mean for a wait. */
#include "trace/etl/import/importer.h"

static int by_thread_and_time(const void *left, const void *right) {
    const ThreadHold *a = left;
    const ThreadHold *b = right;
    return a->thread != b->thread ? COMPARE(a->thread, b->thread)
                                  : COMPARE(a->hold->from_ns, b->hold->from_ns);
}

void import_index_holds(Importer *importer) {
    for (size_t i = 0; i < importer->options->hold_count; i++) {
        const EtlHold *hold = &importer->options->holds[i];
        const ImportThread *thread = import_thread(importer, hold->tid, hold->from_ns);
        if (import_keeps_thread(importer, thread)) {
            vector_push(&importer->holds, (ThreadHold){thread->id, hold});
        }
    }
    vector_sort(&importer->holds, by_thread_and_time);
}

const EtlHold *import_last_hold(const Importer *importer, TraceId thread, int64_t time_ns) {
    const ThreadHold *holds = importer->holds.items;
    ThreadHold wanted = {thread, &(EtlHold){.from_ns = time_ns}};
    size_t low = 0;
    for (size_t high = importer->holds.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (by_thread_and_time(&holds[middle], &wanted) <= 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low && holds[low - 1].thread == thread ? holds[low - 1].hold : NULL;
}
