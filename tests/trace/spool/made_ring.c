#include "tests/trace/spool/made_ring.h"

#include "base/memory.h"

static void add_record(Chunk *chunk, uint32_t probe, uint16_t depth, uint64_t start, uint64_t duration) {
    RingRecord record = {sizeof record,      depth,    probe, 0, 0, RECORD_RETURNED, 0, MADE_TID, 0,
                         MADE_BEGIN + start, duration, 0};
    memcpy(chunk->bytes + chunk->used, &record, sizeof record);
    chunk->used += sizeof record;
}

MadeRing *made_ring(void) {
    static MadeRing ring;
    memset(&ring.header, 0, offsetof(RingHeader, probes));
    memset(&ring.lane, 0, sizeof ring - offsetof(MadeRing, lane));
    ring.header.address = (uint64_t)&ring;
    ring.header.newest_lane = &ring.lane;
    ring.lane.stack_base = MADE_STACK;
    ring.lane.first_chunk = &ring.chunk;
    ring.lane.newest_tally = &ring.inner;
    ring.lane.top = &ring.open;
    ring.outer =
        (ProbeTally){.probe = 1, .calls = 2, .total = 1000, .self = 800, .shortest = 1000, .longest = 1000};
    ring.inner = (ProbeTally){.probe = 2,
                              .calls = 2,
                              .total = 200,
                              .self = 200,
                              .shortest = 100,
                              .longest = 100,
                              .older = &ring.outer};
    ring.open = (OpenCall){.start = MADE_BEGIN + 3000,
                           .total_before = 1000,
                           .tally = &ring.outer,
                           .outer = &ring.lane.root,
                           .tid = MADE_TID,
                           .depth = 1,
                           .is_wanted = true};
    add_record(&ring.chunk, 2, 2, 1100, 100);
    add_record(&ring.chunk, 2, 2, 1300, 100);
    add_record(&ring.chunk, 1, 1, 1000, 1000);
    return &ring;
}

static void spool_records(void *spool, const SpoolLane *lane, ByteSpan records) {
    SPOOL_BLOCK(spool, SPOOL_RECORDS, SPOOL_PART(*lane), records);
}

void made_ring_spool(MadeRing *ring, const char *spool_path) {
    static const int64_t sample_times[] = {1150, 1250, 2500, 3500};
    static const char *const functions[] = {"outer", "inner"};
    const SpoolClock pairs[] = {{MADE_BEGIN, MADE_BEGIN}, {MADE_END, MADE_END}};
    Spool *spool = spool_create(spool_path, 0, NULL);
    if (!spool) {
        abort();
    }
    SPOOL_BLOCK(spool, SPOOL_BEGIN, SPOOL_PART(pairs[0].time_ns));
    for (uint32_t i = 0; i < 2; i++) {
        SpoolProbe probe = {.max_calls = 100, .id = i + 1, .rva = 0x1000 + i};
        SPOOL_BLOCK(spool, SPOOL_CLOCK, SPOOL_PART(pairs[i]));
        SPOOL_BLOCK(spool, SPOOL_PROBE, SPOOL_PART(probe), spool_string("app.exe"),
                    spool_string(functions[i]), spool_string(NULL), spool_string(NULL));
    }
    for (size_t i = 0; i < COUNT_OF(sample_times); i++) {
        spool_sample(spool,
                     &(SpoolSample){MADE_PID, MADE_TID, MADE_BEGIN + sample_times[i], 1,
                                    .stack_base = MADE_STACK, .depth = 1},
                     &(uint64_t){0x1000});
    }
    RingReader *reader = ring_reader_open(&ring->header, sizeof *ring, 0, MADE_PID);
    ring_reader_drain(reader, spool_records, spool);
    ring_reader_snapshot(reader, spool, MADE_END, 3);
    ring_reader_close(reader);
    SPOOL_BLOCK(spool, SPOOL_END, SPOOL_PART(pairs[1].time_ns));
    spool_close(spool);
}
