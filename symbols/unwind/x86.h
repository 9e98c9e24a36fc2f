/* x86.h: the stack unwinder for 32-bit code. Like unwind.h it trusts nothing, and reaches memory only through
 * its source. */
#ifndef SYMBOLS_UNWIND_X86_H
#define SYMBOLS_UNWIND_X86_H

#include "symbols/unwind/frame_data.h"
#include "symbols/unwind/way_out.h"

/* Every callback gets memory.user. */
typedef struct {
    UnwindSource memory; /* with is_x86 set */
    bool (*find_frame_data)(void *user, uint64_t address, FrameData *data);
    /* The start of the function that holds the address, or 0. */
    uint64_t (*find_entry)(void *user, uint64_t address);
    /* way_out_from_entry(), or way_out_find() if `entry` is 0; it is worth remembering the answers. */
    WayOut (*find_way)(void *user, uint64_t entry, uint64_t rip, WayStart start);
    /* Whether the address is in ntdll, where threads start. */
    bool (*is_in_ntdll)(void *user, uint64_t address);
} X86Source;

typedef struct {
    UnwindFrame frame; /* at a return address, esp is as it was at the call */
    uint16_t popped;   /* what the callee will take off the stack, or WAY_OUT_UNKNOWN_POP */
} X86Frame;

typedef enum {
    X86_STEP_FAILED,
    X86_STEP_KNOWN,   /* by the PDB */
    X86_STEP_GUESSED, /* by the code or the frame pointer */
    X86_STEP_AT_ROOT
} X86Step;

/* Turns a frame into its caller's, if it is known or guessed. */
X86Step x86_step(const X86Source *source, X86Frame *frame);

#endif
