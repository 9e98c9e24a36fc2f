#include "injector/drain/drain.h"

#include "base/system.h"
#include "base/units.h"
#include "sampling/process/native.h"
#include "trace/spool/interpreted.h"

enum {
    IDLE_MS = 10,
    BUSY_MS = 1,
    BUSY_BYTES = 32 << 10,
    FLUSH_MS = 50,
    CHECKPOINT_MS = 250,
    CHECKPOINT_BYTES_PER_MS = 20, /* large checkpoints come less often, so that they do not fill the disk */
};

static void spool_records(void *context, const SpoolLane *lane, ByteSpan records) {
    Drain *drain = context;
    SPOOL_BLOCK(drain->spool, SPOOL_RECORDS, SPOOL_PART(*lane), records);
    if (drain->is_live) {
        live_print(&drain->live, lane->pid, records);
    }
}

static size_t drain_rings(Drain *drain) {
    size_t drained = 0;
    for (DrainedRing *ring = drain->rings.items; ring < drain->rings.items + drain->rings.count; ring++) {
        drained += ring_reader_drain(ring->reader, spool_records, drain);
        spool_interpreted_of_ring(drain->spool, ring->ring, ring->size, &ring->spooled_names);
        uint64_t stop_ticks = ring->ring->stop_ticks;
        if (stop_ticks && drain->has_trigger && !drain->trigger_ticks) {
            drain->trigger_ticks = stop_ticks;
            SetEvent(drain->stop_recording);
        }
    }
    return drained;
}

static SpoolClock spool_clock(Drain *drain) {
    SpoolClock now = probe_clock_read(drain->clock);
    SPOOL_BLOCK(drain->spool, SPOOL_CLOCK, SPOOL_PART(now));
    return now;
}

/* What a killed recorder's trace is built from. Returns the time until the next one is due. */
static int64_t checkpoint(Drain *drain) {
    SpoolClock now = spool_clock(drain);
    size_t size = 0;
    for (const DrainedRing *ring = drain->rings.items; ring < drain->rings.items + drain->rings.count;
         ring++) {
        drain->live.ns_per_tick = ring->ring->ns_per_tick = probe_clock_ns_per_tick(drain->clock);
        if (!drain->keeps_only_window) {
            size +=
                ring_reader_snapshot(ring->reader, drain->spool, now.ticks, probe_table_count(drain->probes));
        }
    }
    return (int64_t)MAX(size / CHECKPOINT_BYTES_PER_MS, CHECKPOINT_MS) * NS_PER_MS;
}

static void drain_main(void *context) {
    Drain *drain = context;
    int64_t next_flush_ns = 0;
    int64_t next_checkpoint_ns = 0;
    int64_t next_heartbeat_ns = 0;
    for (DWORD wait_ms = 0; WaitForSingleObject(drain->quit, wait_ms) == WAIT_TIMEOUT;) {
        int64_t now_ns = system_now_ns();
        lock_acquire(&drain->lock);
        size_t drained = drain_rings(drain);
        wait_ms = drained >= BUSY_BYTES ? BUSY_MS : drain->rings.count ? IDLE_MS : FLUSH_MS;
        if (now_ns >= next_checkpoint_ns) {
            next_checkpoint_ns = now_ns + checkpoint(drain);
            next_heartbeat_ns = now_ns + SPOOL_HEARTBEAT_MS * NS_PER_MS;
        } else if (now_ns >= next_heartbeat_ns) {
            spool_clock(drain);
            next_heartbeat_ns = now_ns + SPOOL_HEARTBEAT_MS * NS_PER_MS;
        }
        lock_release(&drain->lock);
        if (now_ns >= next_flush_ns) {
            next_flush_ns = now_ns + FLUSH_MS * NS_PER_MS;
            spool_flush(drain->spool);
            if (!spool_is_whole(drain->spool, NULL)) {
                SetEvent(drain->stop_recording);
            }
        }
    }
}

bool drain_start(Drain *drain, Error *error) {
    drain->quit = CreateEventW(NULL, TRUE, FALSE, NULL);
    drain->thread = drain->quit ? thread_start(drain_main, drain) : NULL;
    return drain->thread || error_system(error, "cannot start a thread");
}

void drain_stop(Drain *drain) {
    if (drain->thread) {
        SetEvent(drain->quit);
        thread_join(drain->thread);
    }
    native_close(drain->quit);
    lock_acquire(&drain->lock); /* another thread may still ask for totals */
    vector_free(&drain->rings);
    vector_free(&drain->finished);
    lock_release(&drain->lock);
    live_free(&drain->live);
}

void drain_begin(Drain *drain, uint64_t ticks) {
    lock_acquire(&drain->lock);
    drain->live.zero_ticks = ticks;
    drain->live.ns_per_tick = probe_clock_ns_per_tick(drain->clock);
    lock_release(&drain->lock);
}

void drain_add(Drain *drain, RingHeader *ring, size_t size, uint32_t pid) {
    lock_acquire(&drain->lock);
    vector_push(&drain->rings,
                (DrainedRing){ring, ring_reader_open(ring, size, drain->ring_count++, pid), size, 0});
    lock_release(&drain->lock);
}

void drain_catch_up(Drain *drain) {
    lock_acquire(&drain->lock);
    drain_rings(drain);
    checkpoint(drain);
    lock_release(&drain->lock);
    spool_flush(drain->spool);
}

void drain_add_totals(Drain *drain, SpoolTotals *by_probe, uint32_t probe_count) {
    lock_acquire(&drain->lock);
    uint64_t ticks = probe_clock_read(drain->clock).ticks;
    for (size_t i = 0; i < drain->rings.count; i++) {
        ring_reader_add_totals(drain->rings.items[i].reader, ticks, by_probe, probe_count);
    }
    for (size_t i = 0; i < MIN(drain->finished.count, probe_count); i++) {
        totals_add(&by_probe[i], &drain->finished.items[i]);
    }
    lock_release(&drain->lock);
}

static void finish_ring(Drain *drain, RingReader *reader, uint64_t ticks) {
    /* A target that goes on writing, after a detach that failed, must not hold the recorder for ever. */
    enum { MOST_ROUNDS = 1024 };
    for (int round = 0; round < MOST_ROUNDS && ring_reader_drain(reader, spool_records, drain); round++) {
    }
    uint32_t probe_count = probe_table_count(drain->probes);
    ring_reader_snapshot(reader, drain->spool, ticks, probe_count);
    while (drain->finished.count < probe_count) {
        vector_push(&drain->finished, (SpoolTotals){0});
    }
    ring_reader_add_totals(reader, ticks, drain->finished.items, probe_count);
    if (ring_reader_saw_damage(reader)) {
        spool_note(drain->spool, "all",
                   "The program overwrote part of Sonde's ring, so calls may be missing and the figures of "
                   "probes wrong.");
    }
    ring_reader_close(reader);
}

void drain_finish(Drain *drain, const RingHeader *ring, uint64_t ticks) {
    lock_acquire(&drain->lock);
    for (size_t i = 0; i < drain->rings.count; i++) {
        if (drain->rings.items[i].ring == ring) {
            finish_ring(drain, drain->rings.items[i].reader, ticks);
            spool_interpreted_of_ring(drain->spool, ring, drain->rings.items[i].size,
                                      &drain->rings.items[i].spooled_names);
            drain->rings.items[i] = drain->rings.items[--drain->rings.count];
            break;
        }
    }
    lock_release(&drain->lock);
}
