/* records.h: the records of a ring (probes/shared/ring.h), checked and decoded. */
#ifndef TRACE_SPOOL_RECORDS_H
#define TRACE_SPOOL_RECORDS_H

#include "base/map.h"
#include "probes/run/format.h"
#include "probes/shared/locks.h"

typedef struct {
    RingRecord head;
    ByteSpan payload;
} Record;

/* False at the end. A damaged record also fails the reader, since nothing after it can be found. */
static inline bool record_next(ByteReader *records, Record *record) {
    if (!br_left(records)) {
        return false;
    }
    br_copy(records, &record->head, sizeof record->head);
    records->failed |= record->head.size < sizeof record->head || record->head.kind > RECORD_EMITTED;
    record->payload = br_bytes(records, record->head.size - sizeof record->head);
    return br_ok(records);
}

/* What a script emitted, without its padding. */
static inline ByteSpan record_emitted(const Record *record) {
    return span_of(record->payload.data, record->head.duration < record->payload.size ? record->head.duration
                                                                                      : record->payload.size);
}

static inline bool record_is_lock_event(const Record *record) {
    return record->head.kind == RECORD_EMITTED && record->head.probe == EMITTED_BY_LOCKS;
}

/* The first part of that kind; empty if there is none. */
ByteSpan record_part(const Record *record, PartKind kind);

typedef struct {
    IntMap by_id;
} Layouts;

void layouts_add(Layouts *layouts, uint32_t id, ByteSpan bytes);
void layouts_free(Layouts *layouts);

/* Zeroed at first and reused from call to call. */
typedef struct {
    Text fields; /* a JSON object, or empty */
    uint64_t stack[RING_DEEPEST_STACK];
    size_t depth;
    bool stack_is_cut;
} Captured;

void record_captures(const Layouts *layouts, ByteSpan payload, Captured *captured);

#endif
