#include "agent/call/lane.h"

#include "agent/call/services.h"
#include "agent/runtime/shield.h"
#include "base/memory.h"

#include <string.h>

enum { FEWEST_TALLIES = 32, NOT_A_FIBER = 0x1E00 };

Lane *_Atomic lane_buckets[1 << LANE_BUCKET_BITS];

/* Stands in until a lane writes its first record, so that a lane that never does takes no chunk. */
static Chunk full_chunk = {.used = RING_CHUNK_BYTES};

void *agent_shared_allocate(size_t size) {
    RingHeader *ring = recording.ring;
    size = ALIGN_UP(size, RING_ALIGNMENT);
    uint64_t used = ring->heap_used;
    do {
        if (used > ring->size || size > ring->size - used) {
            return NULL;
        }
    } while (!atomic_compare_exchange_weak(&ring->heap_used, &used, used + size));
    return (uint8_t *)ring + used;
}

uint8_t *agent_shared_base(void) {
    return (uint8_t *)recording.ring;
}

_Atomic uint64_t *agent_script_root(void) {
    return &recording.ring->script_root;
}

uint64_t agent_now_ns(void) {
    return clock_ns(clock_ticks() - recording.ring->start_ticks);
}

bool running_on_fiber(void) {
    uint64_t fiber = TEB_FIELD(uint64_t, TEB_FIBER);
    return fiber != 0 && fiber != NOT_A_FIBER;
}

COLD Lane *lane_create(void) {
    Lane *lane = agent_shared_allocate(sizeof *lane);
    if (!lane) {
        return NULL;
    }
    lane->stack_base = TEB_FIELD(uint64_t, TEB_STACK_BASE);
    lane->tid = TEB_FIELD(uint32_t, TEB_THREAD_ID);
    lane->is_fiber = running_on_fiber();
    lane->is_busy = lane->is_own = lane->tid == recording.service_tid;
    lane->chunk = &full_chunk;
    lane->root.sp = UINT64_MAX;
    lane->top = &lane->root;
    while (!atomic_compare_exchange_weak(&recording.ring->newest_lane, &lane->older, lane)) {
    }
    while (!atomic_compare_exchange_weak(lane_bucket(lane->stack_base), &lane->next_in_bucket, lane)) {
    }
    return lane;
}

COLD ProbeTally *lane_add_tally(Lane *lane, uint32_t probe) {
    if (probe >= lane->tally_capacity) {
        uint32_t capacity = MAX(probe + probe / 2, FEWEST_TALLIES);
        ProbeTally **tallies = agent_shared_allocate(capacity * sizeof *tallies);
        if (!tallies) {
            return NULL;
        }
        for (ProbeTally *tally = lane->newest_tally; tally; tally = tally->older) {
            tallies[tally->probe] = tally;
        }
        lane->tallies = tallies;
        lane->tally_capacity = capacity;
    }
    ProbeTally *tally = agent_shared_allocate(sizeof *tally);
    if (tally) {
        tally->probe = probe;
        tally->shortest = UINT64_MAX;
        tally->older = lane->newest_tally;
        lane->newest_tally = lane->tallies[probe] = tally;
    }
    return tally;
}

uint64_t *lane_count(Lane *lane, uint32_t probe) {
    if (probe >= lane->count_capacity) {
        uint32_t capacity = MAX(probe * 2, FEWEST_TALLIES);
        CallCounts *counts = agent_shared_allocate(sizeof *counts + capacity * sizeof *counts->calls);
        if (!counts) {
            return NULL;
        }
        counts->older = lane->counts;
        counts->capacity = capacity;
        lane->counts = counts;
        lane->count_capacity = capacity;
    }
    return &lane->counts->calls[probe];
}

COLD OpenCall *lane_add_depth(OpenCall *outer) {
    OpenCall *inner = outer->depth < RING_DEEPEST_CALL ? agent_shared_allocate(sizeof *inner) : NULL;
    if (inner) {
        inner->outer = outer;
        inner->depth = outer->depth + 1;
        outer->inner = inner;
    }
    return inner;
}

void lane_claim_for_agent(void) {
    Lane *lane = lane_find();
    lane = lane ? lane : lane_create();
    if (lane) {
        lane->is_own = true;
        lane_set_busy(lane, true);
    }
}

bool any_lane_is_busy(void) {
    for (const Lane *lane = recording.ring->newest_lane; lane; lane = lane->older) {
        if (lane->is_busy && !lane->is_own) {
            return true;
        }
    }
    return false;
}

void lanes_note_terminated(uint32_t tid) {
    for (Lane *lane = recording.ring->newest_lane; lane; lane = lane->older) {
        uint32_t owner = tid;
        if (lane->tid == tid && !lane->is_fiber) {
            lane->terminated = clock_ticks();
            atomic_compare_exchange_strong((_Atomic uint32_t *)&lane->tid, &owner, 0);
        }
    }
}

/* The call that ended last counts too, since its thread may not have left the thunk yet. */
bool lanes_need_code(const uint8_t *code, size_t size) {
    for (const Lane *lane = recording.ring->newest_lane; lane; lane = lane->older) {
        const OpenCall *top = lane_top(lane);
        for (const OpenCall *call = top->inner ? top->inner : top; call->depth; call = call->outer) {
            if ((uint64_t)call->site - (uint64_t)code < size || call->thunk_return - (uint64_t)code < size) {
                return true;
            }
        }
    }
    return false;
}

void lanes_forget(void) {
    for (size_t i = 0; i < COUNT_OF(lane_buckets); i++) {
        lane_buckets[i] = NULL;
    }
}

static Chunk *take_free_chunk(RingHeader *ring) {
    uint64_t head = ring->free_chunks;
    while ((uint32_t)head) {
        Chunk *chunk = (Chunk *)((uint8_t *)ring + (uint32_t)head);
        if (atomic_compare_exchange_weak(&ring->free_chunks, &head,
                                         ((head >> 32) + 1) << 32 | chunk->next_free)) {
            return chunk;
        }
    }
    return NULL;
}

static bool claim_unmade_chunk(RingHeader *ring) {
    return ring->unmade_chunks > 0 && atomic_fetch_sub(&ring->unmade_chunks, 1) > 0;
}

/* Every lane holds one chunk however long it sleeps, so each brings its first one with it, and the
 * ring's own stay in circulation. */
static Chunk *take_chunk(const Lane *lane) {
    RingHeader *ring = recording.ring;
    Chunk *chunk = lane->first_chunk ? take_free_chunk(ring) : NULL;
    if (!chunk && (!lane->first_chunk || claim_unmade_chunk(ring))) {
        chunk = agent_shared_allocate(sizeof *chunk);
    }
    return chunk;
}

static void pause_briefly(void *unused) {
    (void)unused;
    Sleep(1);
}

NOINLINE RingRecord *lane_next_chunk(Lane *lane) {
    Chunk *chunk = take_chunk(lane);
    while (!chunk && lane->first_chunk && recording.ring->is_lossless && recording.id) {
        shield_call(pause_briefly, NULL);
        chunk = take_chunk(lane);
    }
    if (!chunk) {
        return NULL;
    }
    atomic_store_explicit(&chunk->next, NULL, memory_order_relaxed);
    atomic_store_explicit(&chunk->used, 0, memory_order_relaxed);
    atomic_store_explicit(lane->first_chunk ? &lane->chunk->next : &lane->first_chunk, chunk,
                          memory_order_release);
    lane->chunk = chunk;
    return (RingRecord *)chunk->bytes;
}

bool agent_emit(const void *bytes, size_t size) {
    Lane *lane = lane_find();
    size_t record_size = sizeof(RingRecord) + ALIGN_UP(size, 8);
    RingRecord *record = lane && size <= SCRIPT_LARGEST_RECORD ? lane_reserve(lane, record_size) : NULL;
    if (!record) {
        recording.ring->lost_events++;
        return false;
    }
    *record = (RingRecord){.size = (uint16_t)record_size,
                           .kind = RECORD_EMITTED,
                           .tid = TEB_FIELD(uint32_t, TEB_THREAD_ID),
                           .start = clock_ticks(),
                           .duration = size};
    memcpy(record + 1, bytes, size);
    lane_commit(lane, record, record_size);
    return true;
}
