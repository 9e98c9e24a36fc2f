/* held_stacks.h: what the user-mode sampler saw on each stack, set against the calls that ran there. A call
 * must not count the sampler's pauses, and an estimated wait must not reach into a call that did not wait.
 *
 * Add all pauses and waits, then go through the calls in order of start, then write the waits. */
#ifndef TRACE_SPOOL_HELD_STACKS_H
#define TRACE_SPOOL_HELD_STACKS_H

#include "base/arena.h"
#include "trace/spool/passes/own_code.h"
#include "trace/store/writer.h"

/* The whole of it lies in the calls that were open at `time_ns`, since the thread stood still. */
typedef struct {
    int64_t time_ns, length_ns;
    uint32_t depth, probe; /* how many calls were open, and the innermost one's probe */
    StackLeaf leaf;
} Pause;

typedef struct {
    TraceWait row;             /* its duration is the estimate */
    int64_t first_ns, last_ns; /* it was seen to be under way at these times */
    const uint32_t *probes;    /* of the calls that its stack shows */
    size_t probe_count;
    bool is_truncated;
} EstimatedWait;

typedef struct HeldStack HeldStack;

/* Zeroed at first. */
typedef struct {
    IntMap by_stack;
    Arena arena;
} HeldStacks;

void held_stacks_add_pause(HeldStacks *stacks, TraceId process, uint64_t stack_base, Pause pause);
/* Copies the reason and the probes. */
void held_stacks_add_wait(HeldStacks *stacks, TraceId process, EstimatedWait wait);

/* NULL if the sampler saw nothing there. */
HeldStack *held_stacks_find(const HeldStacks *stacks, TraceId process, uint64_t stack_base);
/* Adds the pauses in a call to its overhead; `depth` is 1 for an outermost call. Returns the part that only
 * the call's record can place: pauses in its own probe's code, which may as well have fallen outside the
 * call. */
int64_t held_stack_take_out_pauses(HeldStack *stack, uint32_t depth, TraceCall *call);
void held_stack_limit_waits(HeldStack *stack, TraceId id, const TraceCall *row);
/* Keeps estimates from reaching across a time at which the thread ran. Times may come in any order. */
void held_stack_note_running(HeldStack *stack, int64_t time_ns);
/* Takes out the estimates that were seen between these times, and returns when the first of those began, or
 * else `from_ns`. */
int64_t held_stack_drop_waits(HeldStack *stack, int64_t from_ns, int64_t to_ns);
void held_stacks_write_waits(HeldStacks *stacks, TraceWriter *writer);
void held_stacks_free(HeldStacks *stacks);

static inline uint64_t stack_key(TraceId process, uint64_t stack_base) {
    return (uint64_t)process << 40 ^ stack_base >> 8;
}

#endif
