/* evaluate.h: runs a compiled probe. evaluate.c is also built into the agent, for the target's hot path: it
 * calls nothing but target_read() and target_read_text(), allocates nothing, needs under 1 KB of stack,
 * raises no exception and leaves MXCSR alone. It may use xmm0 to xmm5, and no AVX. */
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
    bool has_condition;
    bool decides_at_leave; /* probe_leave() may drop a call that probe_enter() kept */
    bool uses_duration;    /* else CallState.duration_ns need not be filled in */
} ProbeProgram;

typedef struct {
    uint32_t size; /* bytes written to `out` */
    bool keep;     /* false: the condition failed, so ignore `out` and do not run the other half */
} ProbeOutcome;

/* `carried` is handed from one half to the other. `out` needs no alignment. */
ProbeOutcome probe_enter(const ProbeProgram *program, const CallState *call, uint64_t *carried, uint8_t *out);
/* Only if the program has_leave. It reads the leave members of `call`, `tid` and `last_error`. */
ProbeOutcome probe_leave(const ProbeProgram *program, const CallState *call, uint64_t *carried, uint8_t *out);

#endif
