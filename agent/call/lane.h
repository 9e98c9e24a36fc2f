/* lane.h: the writing side of the ring (probes/shared/ring.h): lanes, tallies and records. Nothing here locks
 * or calls the system, but for the wait of --lossless. */
#ifndef AGENT_CALL_LANE_H
#define AGENT_CALL_LANE_H

#include "agent/call/offsets.h"
#include "agent/runtime/recording.h"

/* Lanes are found by the TEB's stack base: that follows a fiber from thread to thread, needs no TLS
 * slot, and works in threads that are still starting or already exiting. */
extern Lane *_Atomic lane_buckets[1 << LANE_BUCKET_BITS];

static inline Lane *_Atomic *lane_bucket(uint64_t stack_base) {
    return &lane_buckets[(uint32_t)stack_base * LANE_HASH >> (32 - LANE_BUCKET_BITS)];
}

/* NULL if this stack has none yet. */
static inline Lane *lane_find(void) {
    uint64_t stack_base = TEB_FIELD(uint64_t, TEB_STACK_BASE);
    Lane *lane = atomic_load_explicit(lane_bucket(stack_base), memory_order_acquire);
    while (lane && UNLIKELY(lane->stack_base != stack_base)) {
        lane = lane->next_in_bucket;
    }
    return lane;
}

/* No action runs that close to the end of the thread's own stack. */
static inline bool stack_is_nearly_full(uint64_t sp) {
    return sp - TEB_FIELD(uint64_t, TEB_STACK_END) <
           (uint64_t)STACK_TO_SPARE + TEB_FIELD(uint32_t, TEB_STACK_GUARANTEE);
}

/* These give NULL when the section is used up. */
Lane *lane_create(void);
ProbeTally *lane_add_tally(Lane *lane, uint32_t probe);
OpenCall *lane_add_depth(OpenCall *outer);
uint64_t *lane_count(Lane *lane, uint32_t probe);

static inline ProbeTally *lane_tally(Lane *lane, uint32_t probe) {
    ProbeTally *tally = LIKELY(probe < lane->tally_capacity) ? lane->tallies[probe] : NULL;
    return LIKELY(tally) ? tally : lane_add_tally(lane, probe);
}

static inline void lane_set_busy(Lane *lane, bool is_busy) {
    atomic_signal_fence(memory_order_seq_cst);
    lane->is_busy = is_busy;
    atomic_signal_fence(memory_order_seq_cst);
}

static inline OpenCall *lane_top(const Lane *lane) {
    return atomic_load_explicit(&lane->top, memory_order_relaxed);
}

static inline void lane_set_top(Lane *lane, OpenCall *top) {
    atomic_store_explicit(&lane->top, top, memory_order_release);
}

/* Turns probes off for good on the calling stack. */
void lane_claim_for_agent(void);
bool running_on_fiber(void);
bool any_lane_is_busy(void);
/* Its open calls end now. They are finished by the next thread on that stack, or by the recorder. */
void lanes_note_terminated(uint32_t tid);
/* Whether a call on any stack may yet use a Site or a thunk that lies in this code. */
bool lanes_need_code(const uint8_t *code, size_t size);
void lanes_forget(void);

RingRecord *lane_next_chunk(Lane *lane);

/* Room for a record of `size` bytes; NULL if the ring is full. */
static inline RingRecord *lane_reserve(Lane *lane, size_t size) {
    Chunk *chunk = lane->chunk;
    uint32_t used = atomic_load_explicit(&chunk->used, memory_order_relaxed);
    return LIKELY(used + size <= RING_CHUNK_BYTES) ? (RingRecord *)(chunk->bytes + used)
                                                   : lane_next_chunk(lane);
}

static inline void lane_commit(Lane *lane, const RingRecord *record, size_t size) {
    atomic_store_explicit(&lane->chunk->used, (uint32_t)((const uint8_t *)record + size - lane->chunk->bytes),
                          memory_order_release);
}

#endif
