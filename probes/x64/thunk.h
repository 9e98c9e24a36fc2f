/* thunk.h: the code that a patched prologue jumps to. It calls the function rather than replacing its
 * return address, so exceptions, long jumps, stack walks and shadow stacks all see ordinary frames:
 *
 *         sub  rsp, FRAME          home slots, a copy of the stack arguments, padding
 *         mov  [rsp], rax
 *         lea  rax, [site]
 *         call [enter]             restores every register; ZF is set if this call is not to be timed
 *         lfence                   the function may not begin before the clock is read
 *         jz   pass
 *         call relocated
 *         mov  [rsp], rax          stands between the call and the epilog, as the unwind handler needs
 *         lea  rax, [site]
 *         call [leave]
 *         add  rsp, FRAME
 *         ret
 *     pass:
 *         add  rsp, FRAME
 *     relocated:                       the function's first instructions follow at once (prologue.h)
 *
 * A *careful* thunk is for code that no compiler vouches for. It also keeps the flags in both directions and
 * the stack's alignment up to 64 bytes, and copies the home slots that the function uses in and out.
 *
 * A thunk that only *counts* has the first four instructions, with [count] for [enter], and goes on at
 * `pass`. The function runs with no frame of ours above it. */
#ifndef PROBES_X64_THUNK_H
#define PROBES_X64_THUNK_H

#include "base/text.h"
#include "probes/shared/site.h"

enum { THUNK_MOST_SLOTS = 128 };

/* What a function needs of a thunk that calls it. */
typedef struct {
    uint32_t stack_slots; /* stack arguments, past the four home slots */
    bool is_careful, only_counts;
    bool is_on_small_stack; /* so the agent must not go on into C (go.h) */
    /* The rest are for a careful thunk only. */
    bool is_leaf; /* it leaves the stack under rsp alone, so its caller may keep data there */
    uint8_t home_used, home_written; /* a bit for each home slot */
    /* It may use more arguments than `stack_slots`, so the agent copies all that the caller can have passed
     * (agent/call/forward.h). */
    bool forwards;
    bool writes_back; /* and afterwards copies back those that have changed */
} ThunkNeeds;

/* Offsets within one block of code, which is also the base of its function table. */
typedef struct {
    uint32_t site;
    uint32_t enter_pointer, leave_pointer, count_pointer; /* each holds the address of the agent's routine */
    uint32_t unwind_handler;                              /* code */
} ThunkLinks;

/* The stack arguments that are copied into the thunk's own frame. */
static inline uint16_t thunk_stack_slots(const ThunkNeeds *needs) {
    return needs->forwards ? 0 : (uint16_t)needs->stack_slots;
}

uint16_t thunk_frame_size(const ThunkNeeds *needs);
/* Appends the thunk to the block, and returns the offset to which the function returns, if it does. */
size_t thunk_emit(Text *block, const ThunkLinks *links, const ThunkNeeds *needs);
/* Appends the thunk's UNWIND_INFO; the block's size must be a multiple of 4. */
void thunk_emit_unwind(Text *block, const ThunkLinks *links, const ThunkNeeds *needs);
/* Appends a jump through the pointer at an offset of the block. */
void thunk_emit_jump(Text *block, uint32_t pointer);

#endif
