#include "trace/spool/stuck_threads.h"

#include "base/text.h"
#include "trace/spool/writer.h"

void spool_stuck_threads(Spool *spool, uint32_t pid, int64_t time_ns, const StuckThreads *threads) {
    SpoolLife look = {.time_ns = time_ns, .pid = pid};
    Text bytes = {0};
    for (size_t i = 0; i < threads->count; i++) {
        const StuckThread *thread = &threads->items[i];
        text_bytes(&bytes, &thread->head, sizeof thread->head);
        text_bytes(&bytes, thread->addresses, thread->head.depth * sizeof *thread->addresses);
    }
    SPOOL_BLOCK(spool, SPOOL_STUCK, SPOOL_PART(look), span_of(bytes.data, bytes.size));
    text_free(&bytes);
}

StuckList stuck_list_read(ByteReader *body) {
    SpoolLife look = {0};
    br_copy(body, &look, sizeof look);
    StuckList list = {.pid = look.pid, .time_ns = look.time_ns};
    while (br_ok(body) && br_left(body)) {
        StuckThread thread = {0};
        br_copy(body, &thread.head, sizeof thread.head);
        ByteSpan addresses = br_array(body, thread.head.depth, sizeof *thread.addresses);
        if (br_ok(body) && addresses.size) {
            thread.addresses = arena_copy(&list.arena, addresses.data, addresses.size);
            vector_push(&list.threads, thread);
        }
    }
    return list;
}

bool stuck_list_has_cycle_at(const StuckList *list, size_t place) {
    enum { LONGEST_CYCLE = 64 };
    const StuckThread *threads = list->threads.items, *end = threads + list->threads.count,
                      *at = threads + place;
    for (int length = 0; length < LONGEST_CYCLE && at < end && at->head.since_ns < list->time_ns; length++) {
        uint32_t holder = at->head.object.tid;
        if (holder == threads[place].head.tid) {
            return true;
        }
        at = threads;
        while (at < end && at->head.tid != holder) {
            at++;
        }
    }
    return false;
}

void stuck_list_free(StuckList *list) {
    vector_free(&list->threads);
    arena_free(&list->arena);
}
