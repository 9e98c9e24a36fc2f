/* thunk.h: the code that a patched prologue jumps to. It calls the function rather than replacing its
 * return address, so exceptions, long jumps, stack walks and shadow stacks all see ordinary frames:
 *
 *         sub  rsp, FRAME          home slots, a copy of the stack arguments, padding
 *         mov  [rsp], rax
 *         lea  rax, [site]
 *         call [enter]             restores every register; ZF is set if this call is not to be timed
 *         jz   pass
 *         call relocated
 *         mov  [rsp], rax          stands between the call and the epilog, as the unwind handler needs
 *         lea  rax, [site]
 *         call [leave]
 *         add  rsp, FRAME
 *         ret
 *     pass:
 *         add  rsp, FRAME
 *     relocated:                       the function's first instructions follow at once (prologue.h) */
#ifndef PROBES_X64_THUNK_H
#define PROBES_X64_THUNK_H

#include "base/text.h"

/* Offsets within one block of code, which is also the base of its function table. */
typedef struct {
    uint32_t site;
    uint32_t enter_pointer, leave_pointer; /* each holds the address of the agent's routine */
    uint32_t unwind_handler;               /* code */
} ThunkLinks;

enum { THUNK_SIZE = 63, THUNK_RETURN_OFFSET = 31 };

uint16_t thunk_frame_size(uint32_t stack_slots);
/* Appends THUNK_SIZE bytes to the block. */
void thunk_emit(Text *block, const ThunkLinks *links, uint16_t frame_size);
/* Appends the thunk's UNWIND_INFO; the block's size must be a multiple of 4. */
void thunk_emit_unwind(Text *block, const ThunkLinks *links, uint16_t frame_size);
/* Appends a jump through the pointer at an offset of the block. */
void thunk_emit_jump(Text *block, uint32_t pointer);

#endif
