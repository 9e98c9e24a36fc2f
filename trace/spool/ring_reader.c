#include "trace/spool/ring_reader.h"

#include "base/map.h"
#include "base/vector.h"
#include "probes/shared/site.h"
#include "trace/spool/script_results.h"

enum { MOST_FREE_TRIES = 1000 };

typedef struct {
    const Lane *lane;
    Chunk *chunk;
    uint32_t read;
    bool is_broken;
} LaneCursor;

struct RingReader {
    RingHeader *ring;
    size_t size;
    uint64_t start_ticks;
    uint32_t number, pid;
    VECTOR(LaneCursor) lanes;
    IntMap known_lanes;
    bool saw_damage;
};

RingReader *ring_reader_open(RingHeader *ring, size_t size, uint32_t number, uint32_t pid) {
    RingReader *reader = NEW(RingReader);
    *reader = (RingReader){
        .ring = ring, .size = size, .start_ticks = ring->start_ticks, .number = number, .pid = pid};
    return reader;
}

void ring_reader_close(RingReader *reader) {
    if (reader) {
        vector_free(&reader->lanes);
        int_map_free(&reader->known_lanes);
        free(reader);
    }
}

bool ring_reader_saw_damage(const RingReader *reader) {
    return reader->saw_damage;
}

/* Our address of what a pointer of the target's names; NULL if it is null or leads out of the heap. */
static void *follow(RingReader *reader, const void *pointer, size_t size) {
    uint64_t offset = (uint64_t)pointer - reader->ring->address;
    bool inside =
        offset >= sizeof(RingHeader) && offset <= reader->size - size && offset % RING_ALIGNMENT == 0;
    reader->saw_damage |= pointer && !inside;
    return pointer && inside ? (uint8_t *)reader->ring + offset : NULL;
}

/* A flag that the target wrote may hold any value, which a bool may not. */
static bool flag_is_set(const bool *flag) {
    return *(const volatile uint8_t *)flag != 0;
}

static void find_new_lanes(RingReader *reader) {
    const Lane *lane = follow(reader, reader->ring->newest_lane, sizeof *lane);
    while (lane && !(*int_map_slot(&reader->known_lanes, (uint64_t)lane))++) {
        vector_push(&reader->lanes, (LaneCursor){.lane = lane});
        lane = follow(reader, lane->older, sizeof *lane);
    }
}

static SpoolLane describe_lane(const RingReader *reader, size_t index, size_t size) {
    const Lane *lane = reader->lanes.items[index].lane;
    return (SpoolLane){
        lane->stack_base, reader->number, reader->pid, (uint32_t)index, flag_is_set(&lane->is_fiber), size};
}

static void free_chunk(RingReader *reader, Chunk *chunk) {
    /* Emptied first, so that a chain which was made to loop is read once. */
    chunk->next = NULL;
    chunk->used = 0;
    uint64_t offset = (uint64_t)((uint8_t *)chunk - (uint8_t *)reader->ring);
    uint64_t head = reader->ring->free_chunks;
    for (int attempt = 0; attempt < MOST_FREE_TRIES; attempt++) {
        chunk->next_free = (uint32_t)head;
        if (atomic_compare_exchange_strong(&reader->ring->free_chunks, &head,
                                           ((head >> 32) + 1) << 32 | offset)) {
            break;
        }
    }
}

static size_t drain_lane(RingReader *reader, size_t index, RecordSink *sink, void *context) {
    /* Bounded, so that one fast lane does not keep the others waiting. */
    enum { MOST_CHUNKS = 256 };
    LaneCursor *cursor = &reader->lanes.items[index];
    size_t drained = 0;
    if (!cursor->chunk && !cursor->is_broken) {
        cursor->chunk = follow(reader, cursor->lane->first_chunk, sizeof(Chunk));
    }
    for (int turn = 0; cursor->chunk && turn < MOST_CHUNKS; turn++) {
        Chunk *chunk = cursor->chunk;
        const Chunk *next = chunk->next;
        uint32_t used = chunk->used;
        if (used > cursor->read && used <= RING_CHUNK_BYTES) {
            SpoolLane lane = describe_lane(reader, index, used - cursor->read);
            sink(context, &lane, span_of(chunk->bytes + cursor->read, lane.size));
            drained += lane.size;
            cursor->read = used;
        }
        reader->saw_damage |= used != cursor->read;
        if (!next) {
            break;
        }
        free_chunk(reader, chunk);
        cursor->chunk = follow(reader, next, sizeof(Chunk));
        cursor->read = 0;
        cursor->is_broken = !cursor->chunk;
    }
    return drained;
}

size_t ring_reader_drain(RingReader *reader, RecordSink *sink, void *context) {
    size_t drained = 0;
    find_new_lanes(reader);
    for (size_t i = 0; i < reader->lanes.count; i++) {
        drained += drain_lane(reader, i, sink, context);
    }
    return drained;
}

typedef struct {
    SpoolTotals figures;
    uint64_t histogram[HISTOGRAM_BUCKETS];
} ProbeSum;

typedef struct {
    RingReader *reader;
    uint64_t ticks;
    ProbeCost cost;
    uint32_t probe_count;
    size_t visits_left; /* no honest ring holds more objects than fit in it */
    Arena arena;
    IntMap sums;         /* probe to ProbeSum */
    IntMap open_tallies; /* a tally of the current lane to a copy that includes its open calls */
} Snapshot;

static void *visit(Snapshot *snapshot, const void *pointer, size_t size) {
    bool may_visit = snapshot->visits_left >= size;
    snapshot->visits_left -= may_visit && pointer ? size : 0;
    snapshot->reader->saw_damage |= !may_visit;
    return may_visit ? follow(snapshot->reader, pointer, size) : NULL;
}

static ProbeSum *sum_for(Snapshot *snapshot, uint32_t probe) {
    uint64_t *slot = int_map_slot(&snapshot->sums, probe);
    if (!*slot) {
        ProbeSum *sum = ARENA_NEW(&snapshot->arena, ProbeSum);
        sum->figures = (SpoolTotals){.probe = probe, .shortest = UINT64_MAX};
        *slot = (uint64_t)sum;
    }
    return (ProbeSum *)*slot;
}

static void add_tally(Snapshot *snapshot, const ProbeTally *tally) {
    uint32_t probe = tally->probe;
    if (probe == CALIBRATION_PROBE || probe >= RING_MOST_PROBES) {
        return;
    }
    ProbeSum *sum = sum_for(snapshot, probe);
    uint64_t timed = tally->calls - tally->untimed;
    totals_add(&sum->figures,
               &(SpoolTotals){.calls = tally->calls,
                              .untimed = tally->untimed,
                              .skipped = tally->skipped,
                              .unmatched = tally->unmatched,
                              .lost = tally->lost,
                              .unsearched = tally->unsearched,
                              .total = tally->total,
                              .sum = tally->sum,
                              .self = tally->self,
                              .shortest = tally->shortest,
                              .longest = tally->longest,
                              .overhead = tally->overhead,
                              .self_overhead = tally->self_overhead,
                              .own_overhead = timed * snapshot->cost.inner,
                              .cost = tally->calls * snapshot->cost.alone + tally->action_cost});
    for (uint32_t i = histogram_bucket(tally->shortest), last = histogram_bucket(tally->longest); i <= last;
         i++) {
        sum->histogram[i] += tally->histogram[i];
    }
}

static ProbeTally *open_tally(Snapshot *snapshot, const ProbeTally *tally) {
    uint64_t *copy = int_map_slot(&snapshot->open_tallies, (uint64_t)tally);
    *copy = *copy ? *copy : (uint64_t)arena_copy(&snapshot->arena, tally, sizeof *tally);
    return (ProbeTally *)*copy;
}

static void append_unfinished(Snapshot *snapshot, const OpenCall *call, uint32_t probe, uint64_t duration,
                              Text *records) {
    size_t size = call->payload_size <= RING_LARGEST_PAYLOAD ? call->payload_size / 8 * 8 : 0;
    const uint8_t *payload = size ? follow(snapshot->reader, call->staging, size) : NULL;
    size = payload ? size : 0;
    RingRecord record = {(uint16_t)(sizeof record + size),
                         call->depth,
                         probe % RING_MOST_PROBES,
                         call->is_recursive,
                         0,
                         call->tail_depth == ENDS_AT_LINE ? RECORD_ENTERED : RECORD_UNFINISHED,
                         0,
                         call->tid,
                         overhead_pack(call->nested_overhead),
                         call->start,
                         duration,
                         open_call_callees(call)};
    text_bytes(records, &record, sizeof record);
    text_bytes(records, payload, size);
}

/* Ends the lane's open calls on paper, innermost first, as the agent would have. */
static void add_open_calls(Snapshot *snapshot, const Lane *lane, Text *records) {
    uint64_t root = snapshot->reader->ring->address +
                    (uint64_t)((const uint8_t *)&lane->root - (const uint8_t *)snapshot->reader->ring);
    OpenCall inner = {0};
    uint64_t inner_duration = 0;
    uint64_t end = lane->tid || !lane->terminated ? snapshot->ticks : MIN(lane->terminated, snapshot->ticks);
    for (const OpenCall *pointer = lane->top; (uint64_t)pointer != root; pointer = inner.outer) {
        const OpenCall *shared = visit(snapshot, pointer, sizeof *shared);
        OpenCall call;
        const ProbeTally *shared_tally =
            shared ? follow(snapshot->reader, ((OpenCall *)memcpy(&call, shared, sizeof call))->tally,
                            sizeof(ProbeTally))
                   : NULL;
        if (!shared_tally) {
            break;
        }
        call.is_recursive = flag_is_set(&call.is_recursive);
        if (inner.tally) {
            open_call_add_child(&call, &inner, inner_duration, snapshot->cost);
        }
        ProbeTally *tally = open_tally(snapshot, shared_tally);
        /* Nothing says whether a span is still under way or was left long ago, so it has no time. */
        bool is_span = call.tail_depth == ENDS_AT_LINE;
        inner_duration = is_span ? call.children : end > call.start ? end - call.start : 0;
        if (is_span) {
            tally->untimed++;
        } else {
            probe_tally_add(tally, &call, inner_duration, snapshot->cost);
        }
        if (flag_is_set(&call.is_wanted)) {
            append_unfinished(snapshot, &call, tally->probe, is_span ? 0 : inner_duration, records);
        } else {
            tally->skipped++;
            tally->unmatched++;
        }
        memcpy(&inner, &call, sizeof inner);
    }
}

static void add_count(Snapshot *snapshot, uint32_t probe, uint64_t calls) {
    if (calls) {
        totals_add(&sum_for(snapshot, probe)->figures,
                   &(SpoolTotals){.calls = calls,
                                  .untimed = calls,
                                  .skipped = calls,
                                  .only_counted = calls,
                                  .shortest = UINT64_MAX,
                                  .cost = calls * snapshot->cost.counting});
    }
}

static void add_counts(Snapshot *snapshot, const Lane *lane) {
    for (const CallCounts *pointer = lane->counts; pointer;) {
        const CallCounts *head = visit(snapshot, pointer, sizeof *head);
        size_t count = head ? MIN(*(const volatile uint64_t *)&head->capacity, snapshot->probe_count) : 0;
        const CallCounts *counts = visit(snapshot, pointer, sizeof *head + count * sizeof *head->calls);
        for (uint32_t probe = CALIBRATION_PROBE + 1; counts && probe < count; probe++) {
            add_count(snapshot, probe, counts->calls[probe]);
        }
        pointer = counts ? counts->older : NULL;
    }
}

static size_t snapshot_lane(Snapshot *snapshot, size_t index, Spool *spool) {
    const Lane *lane = snapshot->reader->lanes.items[index].lane;
    Text records = {0};
    add_open_calls(snapshot, lane, &records);
    size_t size = records.size;
    if (spool && size && size < SPOOL_LARGEST_BLOCK - sizeof(SpoolLane)) {
        SpoolLane described = describe_lane(snapshot->reader, index, size);
        SPOOL_BLOCK(spool, SPOOL_OPEN_CALLS, SPOOL_PART(described), span_of(records.data, size));
    }
    for (const ProbeTally *tally = visit(snapshot, lane->newest_tally, sizeof *tally); tally;
         tally = visit(snapshot, tally->older, sizeof *tally)) {
        const ProbeTally *with_open_calls =
            (const ProbeTally *)int_map_get(&snapshot->open_tallies, (uint64_t)tally);
        add_tally(snapshot, with_open_calls ? with_open_calls : tally);
    }
    add_counts(snapshot, lane);
    int_map_free(&snapshot->open_tallies);
    text_free(&records);
    return size;
}

static void add_laneless_calls(Snapshot *snapshot) {
    for (uint32_t probe = CALIBRATION_PROBE + 1; probe < snapshot->probe_count; probe++) {
        add_count(snapshot, probe, snapshot->reader->ring->probes[probe].counted_apart);
        uint64_t calls = snapshot->reader->ring->probes[probe].uncounted;
        if (calls) {
            totals_add(
                &sum_for(snapshot, probe)->figures,
                &(SpoolTotals){.calls = calls, .untimed = calls, .lost = calls, .shortest = UINT64_MAX});
        }
    }
}

/* Sums the tallies, and writes the open calls to `spool` unless that is NULL. */
static Snapshot take_snapshot(RingReader *reader, Spool *spool, uint64_t ticks, uint32_t probe_count,
                              size_t *written) {
    Snapshot snapshot = {.reader = reader,
                         .ticks = ticks,
                         .cost = reader->ring->cost,
                         .probe_count = MIN(probe_count, RING_MOST_PROBES),
                         .visits_left = reader->size};
    find_new_lanes(reader);
    for (size_t i = 0; i < reader->lanes.count; i++) {
        *written += snapshot_lane(&snapshot, i, spool);
    }
    add_laneless_calls(&snapshot);
    return snapshot;
}

static void snapshot_free(Snapshot *snapshot) {
    int_map_free(&snapshot->sums);
    arena_free(&snapshot->arena);
}

static void append_sum(Text *out, ProbeSum *sum) {
    size_t head = out->size;
    text_extend(out, sizeof sum->figures);
    for (uint32_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        if (sum->histogram[i]) {
            text_bytes(out, &(SpoolBucket){i, sum->histogram[i]}, sizeof(SpoolBucket));
            sum->figures.bucket_count++;
        }
    }
    memcpy(out->data + head, &sum->figures, sizeof sum->figures);
}

static size_t write_ring_block(const RingReader *reader, Spool *spool, SpoolKind kind, uint64_t ticks,
                               Text *body) {
    SpoolRing ring = {reader->start_ticks,       ticks,     reader->number, reader->pid,
                      reader->ring->lost_events, body->size};
    SPOOL_BLOCK(spool, kind, SPOOL_PART(ring), span_of(body->data, body->size));
    text_free(body);
    return ring.size;
}

void ring_reader_add_totals(RingReader *reader, uint64_t ticks, SpoolTotals *by_probe, uint32_t probe_count) {
    Snapshot snapshot = take_snapshot(reader, NULL, ticks, probe_count, &(size_t){0});
    for (size_t i = 0; i < snapshot.sums.capacity; i++) {
        const ProbeSum *sum = (const ProbeSum *)snapshot.sums.entries[i].value;
        if (sum && sum->figures.probe < probe_count) {
            totals_add(&by_probe[sum->figures.probe], &sum->figures);
        }
    }
    snapshot_free(&snapshot);
}

size_t ring_reader_snapshot(RingReader *reader, Spool *spool, uint64_t ticks, uint32_t probe_count) {
    size_t written = 0;
    Snapshot snapshot = take_snapshot(reader, spool, ticks, probe_count, &written);
    Text body = {0};
    for (size_t i = 0; i < snapshot.sums.capacity; i++) {
        if (snapshot.sums.entries[i].used) {
            append_sum(&body, (ProbeSum *)snapshot.sums.entries[i].value);
        }
    }
    written += write_ring_block(reader, spool, SPOOL_TOTALS, ticks, &body);
    uint64_t script_root = reader->ring->script_root;
    if (script_root) {
        script_results_collect(span_of(reader->ring, reader->size), script_root, &body);
        written += write_ring_block(reader, spool, SPOOL_SCRIPT_STATE, ticks, &body);
    }
    snapshot_free(&snapshot);
    return written;
}
