/* claim.h: whether a probe is to act, and the lane on which it does. While a lane is claimed, probes that the
 * agent itself reaches on that stack do nothing. */
#ifndef AGENT_CALL_CLAIM_H
#define AGENT_CALL_CLAIM_H

#include "agent/call/lane.h"

static ALWAYS_INLINE bool is_recording(const Site *site) {
    return LIKELY(site->recording == atomic_load_explicit(&recording.id, memory_order_acquire)) &&
           (*recording.state == RING_RECORDING || site->is_hook);
}

static inline bool anything_is_recorded(void) {
    return recording.id && recording.ring->state == RING_RECORDING;
}

/* The stack is new, or its fiber has moved to this thread, or this thread has inherited it. */
Lane *lane_adopt(Lane *lane);

/* NULL if there is no room for one. */
static ALWAYS_INLINE Lane *own_lane(void) {
    Lane *lane = lane_find();
    return LIKELY(lane && lane->tid == TEB_FIELD(uint32_t, TEB_THREAD_ID)) ? lane : lane_adopt(lane);
}

/* NULL if it is claimed already. lane_set_busy() releases it. */
static ALWAYS_INLINE Lane *claim(Lane *lane) {
    if (UNLIKELY(!lane || lane->is_busy)) {
        return NULL;
    }
    lane_set_busy(lane, true);
    return lane;
}

#endif
