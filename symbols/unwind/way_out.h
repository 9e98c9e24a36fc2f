/* way_out.h: how code without unwind data leaves its frame, found by following its instructions to a `ret`.
 * The answer depends on the address alone, so it can be kept for as long as the code stays the same. */
#ifndef SYMBOLS_UNWIND_WAY_OUT_H
#define SYMBOLS_UNWIND_WAY_OUT_H

#include "symbols/unwind/unwind.h"

enum { WAY_OUT_MOST_LOADS = 2 };

/* Take what `origin` holds in the frame; `loads` times, add the next offset and read the stack there; then
 * add the last offset. An origin past the registers stands for some value that is not known. */
typedef struct {
    uint16_t origin, loads;
    int32_t offsets[WAY_OUT_MOST_LOADS + 1];
} FrameValue;

typedef struct {
    bool is_found;
    /* It makes a call with nothing on the stack but its return address. A path that runs from a call that
     * never returns into the next function looks the same, so the result needs other evidence. */
    bool is_doubtful;
    uint16_t popped;                             /* by the `ret`, beyond the return address */
    FrameValue registers[UNWIND_REGISTER_COUNT]; /* at the `ret` */
} WayOut;

/* Never calls read_stack or find_function. */
WayOut way_out_find(const UnwindSource *source, uint64_t rip, bool at_return);
/* As unwind_step(). A register that cannot be recovered becomes 0. The caller must check the new rip. */
bool way_out_apply(const WayOut *way, const UnwindSource *source, UnwindFrame *frame);

#endif
