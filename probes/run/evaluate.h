/* evaluate.h: runs a compiled probe. evaluate.c is also built into the agent, for the target's hot path: it
 * calls nothing but the functions of call_state.h, allocates nothing, needs under 2 KB of stack (4 KB for
 * under()), raises no exception and leaves MXCSR alone. It may use xmm0 to xmm5, and no AVX. */
#ifndef PROBES_RUN_EVALUATE_H
#define PROBES_RUN_EVALUATE_H

#include "probes/shared/call_state.h"

enum { PROBE_MOST_BYTES = 4000, PROBE_MOST_CARRIED = 16 };

/* The head of a program; its instructions follow (bytecode.h). */
typedef struct {
    uint32_t size; /* of the whole program: a multiple of 8 */
    /* The room that each half needs in `out`; together at most PROBE_MOST_BYTES. */
    uint16_t enter_bytes, leave_bytes;
    uint16_t leave_start;  /* the first instruction of the leave half */
    uint8_t carried_slots; /* at most PROBE_MOST_CARRIED */
    bool has_leave;        /* probe_leave() has something to do */
    bool wants_stack;      /* the caller of probe_enter() takes the stack */
    bool reads_stack;      /* probe_enter() may call target_stack() */
    bool has_condition : 1;
    bool decides_at_leave : 1; /* probe_leave() may drop a call that probe_enter() kept */
    bool uses_duration;        /* else CallState.duration_ns need not be filled in */
} ProbeProgram;

typedef struct {
    uint32_t size; /* bytes written to `out` */
    bool keep;     /* false: the condition failed, so ignore `out` and do not run the other half */
} ProbeOutcome;

/* `carried` is handed from one half to the other. `out` needs no alignment. */
ProbeOutcome probe_enter(const ProbeProgram *program, const CallState *call, uint64_t *carried, uint8_t *out);
/* Only if the program has_leave. It reads the leave members of `call`, `tid` and `last_error`. */
ProbeOutcome probe_leave(const ProbeProgram *program, const CallState *call, uint64_t *carried, uint8_t *out);

/* Runs a program of container_write_program() on the container at `address`. False if the answer is null. */
static inline bool probe_query(const void *program, uint64_t address, uint64_t index, uint64_t *answer) {
    uint64_t carried[] = {0, address, index};
    uint8_t no_output = 0;
    probe_enter(program, NULL, carried, &no_output);
    *answer = carried[1];
    return !carried[0];
}

#endif
