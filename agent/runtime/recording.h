/* recording.h: the agent's state while a recorder is attached, and the calling thread's TEB. */
#ifndef AGENT_RUNTIME_RECORDING_H
#define AGENT_RUNTIME_RECORDING_H

#include "agent/runtime/hints.h"
#include "agent/runtime/upcalls.h"
#include "probes/shared/protocol.h"
#include "probes/shared/teb.h"

typedef struct {
    /* 0 when detached. Nothing else here may be touched unless this names the caller's recording. */
    _Atomic uint32_t id;
    bool uses_tsc;
    bool has_nesting; /* some call has had a probed caller (agent/call/calibrate.c) */
    ProbeCost cost;
    const _Atomic uint32_t *state; /* a RingState: the ring's, except while calibrating */
    RingHeader *ring;
    AgentStart start;
    uint32_t service_tid; /* the agent's own thread */
    Upcalls upcalls;      /* the same in every recording, so these may be used whatever `id` is */
} Recording;

extern Recording recording;

extern IMAGE_DOS_HEADER __ImageBase;

static inline uint32_t agent_image_size(void) {
    return ((const IMAGE_NT_HEADERS *)((const char *)&__ImageBase + __ImageBase.e_lfanew))
        ->OptionalHeader.SizeOfImage;
}

#define TEB_FIELD(type, offset)                                                                              \
    (*(volatile type __seg_gs *)(uintptr_t)(offset)) /* NOLINT(bugprone-macro-parentheses) */

uint64_t clock_from_counter(void);

/* Waits for the instructions before it to finish. */
static inline uint64_t clock_ticks(void) {
    __builtin_ia32_lfence();
    return LIKELY(recording.uses_tsc) ? __builtin_ia32_rdtsc() : clock_from_counter();
}

static inline uint64_t clock_ns(uint64_t ticks) {
    return (uint64_t)((__uint128_t)ticks * recording.ring->ns_per_tick >> 32);
}

#endif
