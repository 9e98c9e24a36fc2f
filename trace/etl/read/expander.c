/* A walk wants buffers roughly in the order of the file, so the next few are queued in slots. The walk
 * never waits for the worker: while that is at the wanted slot, the walk expands another. The worker ends
 * when the queue is empty, and is started again once half the slots are free. */
#include "trace/etl/read/expander.h"

#include "base/system.h"
#include "base/thread.h"
#include "trace/etl/read/xpress.h"

#include <stdatomic.h>

enum { SLOTS = 32, LARGEST_QUEUED_BUFFER = 1 << 20 };

typedef enum { SLOT_FREE, SLOT_QUEUED, SLOT_WORKING, SLOT_READY } SlotState;

typedef struct {
    _Atomic SlotState state;
    atomic_size_t order;
    const EtlBuffer *buffer;
    bool unwanted; /* the walk did without it */
    Expanded expanded;
} Slot;

typedef struct {
    const EtlBuffer *buffer;
    uint64_t offset;
} Upcoming;

struct Expander {
    const EtlFile *file; /* the one with the most buffers: only its are expanded ahead */
    VECTOR(Upcoming) upcoming;
    size_t queued_count;
    bool *taken; /* by index among the file's buffers */
    Slot slots[SLOTS];
    Thread *worker;
    atomic_bool worker_runs;
};

static size_t make_room(const EtlBuffer *buffer, Expanded *out) {
    size_t wanted = buffer->filled - ETL_BUFFER_HEADER_SIZE;
    if (wanted + XPRESS_SLACK > out->capacity) {
        free(out->bytes);
        out->capacity = ALIGN_UP(wanted + XPRESS_SLACK, 4096);
        out->bytes = memory_resize(NULL, out->capacity, 1);
    }
    return wanted;
}

static void expand(const EtlFile *file, const EtlBuffer *buffer, Expanded *out) {
    size_t wanted = make_room(buffer, out);
    ByteSpan stored = span_of(file->bytes.data + buffer->offset + ETL_BUFFER_HEADER_SIZE,
                              buffer->stored - ETL_BUFFER_HEADER_SIZE);
    out->size = xpress_expand(stored, out->bytes, wanted);
}

/* Does nothing if the other thread gets there first. */
static void work_on(Expander *expander, Slot *slot) {
    if (atomic_compare_exchange_strong(&slot->state, &(SlotState){SLOT_QUEUED}, SLOT_WORKING)) {
        expand(expander->file, slot->buffer, &slot->expanded);
        slot->state = SLOT_READY;
    }
}

static bool work_on_next(Expander *expander) {
    Slot *next = NULL;
    for (Slot *slot = expander->slots; slot < expander->slots + SLOTS; slot++) {
        next = slot->state == SLOT_QUEUED && (!next || slot->order < next->order) ? slot : next;
    }
    if (next) {
        work_on(expander, next);
    }
    return next;
}

static void run_worker(void *context) {
    Expander *expander = context;
    while (work_on_next(expander)) {
    }
    expander->worker_runs = false;
}

static void queue_more(Expander *expander) {
    size_t queued = 0;
    for (Slot *slot = expander->slots; slot < expander->slots + SLOTS; slot++) {
        if (slot->unwanted && slot->state == SLOT_READY) {
            slot->state = SLOT_FREE;
        }
        while (slot->state == SLOT_FREE && expander->queued_count < expander->upcoming.count) {
            slot->order = expander->queued_count++;
            slot->buffer = expander->upcoming.items[slot->order].buffer;
            slot->unwanted = false;
            make_room(slot->buffer, &slot->expanded); /* from this thread's heap, which uses it again */
            slot->state =
                expander->taken[slot->buffer - expander->file->buffers.items] ? SLOT_FREE : SLOT_QUEUED;
        }
        queued += slot->state == SLOT_QUEUED;
    }
    if (queued >= SLOTS / 2 && !expander->worker_runs) {
        thread_join(expander->worker);
        expander->worker_runs = true;
        expander->worker = thread_start(run_worker, expander);
    }
}

static bool take_from_slot(Expander *expander, const EtlBuffer *buffer, Expanded *out) {
    for (Slot *slot = expander->slots; slot < expander->slots + SLOTS; slot++) {
        if (slot->state == SLOT_FREE || slot->buffer != buffer) {
            continue;
        }
        work_on(expander, slot);
        while (slot->state != SLOT_READY && work_on_next(expander)) {
        }
        slot->unwanted = true;
        if (slot->state == SLOT_READY) {
            Expanded spare = *out;
            *out = slot->expanded;
            slot->expanded = spare;
            return true;
        }
    }
    return false;
}

void expander_take(Expander *expander, const EtlFile *file, const EtlBuffer *buffer, Expanded *out) {
    if (file != expander->file) {
        expand(file, buffer, out);
        return;
    }
    expander->taken[buffer - file->buffers.items] = true;
    bool found = take_from_slot(expander, buffer, out);
    queue_more(expander);
    if (!found) {
        expand(file, buffer, out);
    }
}

static int by_offset(const void *a, const void *b) {
    return COMPARE(((const Upcoming *)a)->offset, ((const Upcoming *)b)->offset);
}

Expander *expander_new(const EtlFile *files, size_t count) {
    Expander *expander = NEW(Expander);
    const EtlFile *file = files;
    for (size_t i = 1; i < count; i++) {
        file = files[i].buffers.count > file->buffers.count ? &files[i] : file;
    }
    for (size_t i = 0; i < file->buffers.count; i++) {
        const EtlBuffer *buffer = &file->buffers.items[i];
        if (buffer->compressed && buffer->filled <= LARGEST_QUEUED_BUFFER) {
            vector_push(&expander->upcoming, (Upcoming){buffer, buffer->offset});
        }
    }
    if (expander->upcoming.count >= SLOTS && system_cpu_count() > 1) {
        vector_sort(&expander->upcoming, by_offset);
        expander->file = file;
        expander->taken = NEW_ARRAY(bool, file->buffers.count);
    }
    return expander;
}

void expander_free(Expander *expander) {
    thread_join(expander->worker);
    for (size_t i = 0; i < SLOTS; i++) {
        free(expander->slots[i].expanded.bytes);
    }
    vector_free(&expander->upcoming);
    free(expander->taken);
    free(expander);
}
