/* frame_pointer.h: leaving a frame that has no unwind data, by the chain of saved rbp values. Like unwind.h,
 * it calls no library and trusts nothing. */
#ifndef SYMBOLS_UNWIND_FRAME_POINTER_H
#define SYMBOLS_UNWIND_FRAME_POINTER_H

#include "symbols/unwind/unwind.h"

/* Whether a call instruction ends at `address`. `target` gets that of a direct call, else 0. */
bool unwind_follows_call(const UnwindSource *source, uint64_t address, uint64_t *target);

/* Whether the code before `rip` shows that its function has set rbp. Otherwise rbp may be some caller's, and
 * following it would skip frames. */
bool unwind_has_frame_pointer(const UnwindSource *source, uint64_t rip);

/* Weaker evidence, for x64: that code keeps variables below rbp. A JIT compiler's code can be far from its
 * prolog, or have none, when it takes over a frame in the middle of a loop. */
bool unwind_uses_frame_pointer(const UnwindSource *source, uint64_t rip);

/* As unwind_step(), but only rip, rsp and rbp are right afterwards, and the caller must check the new rip. */
bool unwind_follow_frame_pointer(const UnwindSource *source, UnwindFrame *frame);
/* The same, if unwind_has_frame_pointer(). */
bool unwind_step_by_frame_pointer(const UnwindSource *source, UnwindFrame *frame);

#endif
