/* way_out.h: how code without unwind data leaves its frame, found by following its instructions: on to a
 * `ret`, or from the function's entry. The answer depends on addresses alone, so it can be kept for as long
 * as the code stays the same. */
#ifndef SYMBOLS_UNWIND_WAY_OUT_H
#define SYMBOLS_UNWIND_WAY_OUT_H

#include "symbols/unwind/unwind.h"

enum { WAY_OUT_MOST_LOADS = 2, WAY_OUT_UNKNOWN_POP = UINT16_MAX };
/* An x86 function may take its arguments off the stack, and the code does not show whether one that is called
 * through a pointer does. A way past such a call starts from this register, which x86 lacks: it stands for
 * esp plus some part of the way's slack. */
enum { WAY_OUT_LOOSE_ESP = 8 };

/* Take what `origin` holds in the frame; `loads` times, add the next offset and read the stack there; then
 * add the last offset. An origin past the registers stands for some value that is not known. */
typedef struct {
    uint16_t origin, loads;
    int32_t offsets[WAY_OUT_MOST_LOADS + 1];
} FrameValue;

typedef struct {
    bool is_found;
    /* It makes a call with nothing on the stack but its return address. A path that runs from a call that
     * never returns into the next function looks the same, so the result needs other evidence. So does one
     * that ends in a jump through a pointer, which need not be a tail call, and one through a late entry of a
     * jump table, whose end nothing marks. */
    bool is_doubtful;
    bool is_impossible;    /* all the code from the entry was followed, and none leads here */
    uint16_t popped;       /* by the `ret`, beyond the return address */
    uint16_t slack;        /* in bytes */
    uint16_t likely_slack; /* the part of it that the code around those calls suggests */
    FrameValue registers[UNWIND_REGISTER_COUNT]; /* at the `ret` */
} WayOut;

typedef enum {
    WAY_FROM_INSTRUCTION,
    WAY_FROM_RETURN, /* a call has just returned to it */
    WAY_FROM_CALL    /* x86: it will, and the callee's arguments are on the stack still */
} WayStart;

/* Never calls read_stack or find_function. */
WayOut way_out_find(const UnwindSource *source, uint64_t rip, WayStart start);
/* The same for x86, by undoing what the code does from `entry` up to `rip`. */
WayOut way_out_from_entry(const UnwindSource *source, uint64_t entry, uint64_t rip, WayStart start);
/* Where the return address lies, or 0. */
uint64_t way_out_slot(const WayOut *way, const UnwindSource *source, const UnwindFrame *frame);
/* As unwind_step(), but that on x86 the arguments stay on the stack. A register that cannot be recovered
 * becomes 0. The caller must check the new rip. */
bool way_out_apply(const WayOut *way, const UnwindSource *source, UnwindFrame *frame);

#endif
