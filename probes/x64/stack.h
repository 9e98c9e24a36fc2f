/* stack.h: follows the stack pointer, and its copies, through one instruction at a time, to learn
 * what a function does with the stack that belongs to its caller. Offsets count from rsp at entry: the
 * return address is at 0, the home slots at 8, and the fifth argument at 0x28. */
#ifndef PROBES_X64_STACK_H
#define PROBES_X64_STACK_H

#include "probes/x64/frame.h"

/* What is known at one point of one path through the function. */
typedef struct {
    int32_t offsets[UNWIND_REGISTER_COUNT];
    uint16_t known;     /* the registers that have an offset */
    uint16_t unused;    /* of those, the copies that no instruction has addressed memory through */
    uint32_t last_eax;  /* the latest constant put in eax, which is how a large frame is sized */
    bool had_frame;     /* rsp has changed, though it may be back */
    bool realigned;     /* rsp has been rounded or lowered by an amount that is not known */
    bool rbp_inherited; /* rbp may still be the caller's */
} StackState;

/* What the function does with its caller's stack, gathered over all paths. */
typedef struct {
    const char *must_jump;           /* why the function cannot be called from a thunk, or NULL */
    const char *doubt;               /* the same, unless debug information shows that a compiler wrote it */
    int32_t highest;                 /* the end of what is read, written or pointed to */
    int32_t below;                   /* how far under rsp it keeps data */
    uint8_t home_read, home_written; /* a bit for each home slot */
    bool takes_address;              /* of a home slot or an argument, from which it may go on upwards */
    bool writes_arguments;           /* those past the home slots */
    bool reads_callers_frame;        /* through the rbp that it was given */
    bool hands_on;                   /* code that we cannot see may use the arguments */
    bool jumps_away;                 /* to such code, which may be variadic, and returns in its place */
    bool leaves_oddly;               /* a `ret` need not be where the call ends */
    bool enters_kernel;
    bool has_frame_register;
} StackUse;

static inline void stack_doubt(StackUse *use, const char *reason) {
    use->doubt = use->doubt ? use->doubt : reason;
}

StackState stack_at_entry(void);
/* Bytes below the return address, or FRAME_DEPTH_UNKNOWN. */
int32_t stack_depth(const StackState *state);
/* Other code takes over the registers here, by a call, a return or a jump. */
void stack_note_handover(const StackState *state, StackUse *use);
void stack_step(const CodeImage *image, const Instruction *instruction, StackState *state, StackUse *use);

#endif
