/* frame.h: what a module's unwind data says about the frame at one instruction, and a new
 * UNWIND_INFO record that says the same of a copy of that instruction. */
#ifndef PROBES_X64_FRAME_H
#define PROBES_X64_FRAME_H

#include "probes/x64/image.h"

enum { FRAME_MOST_SLOTS = 254, FRAME_DEPTH_UNKNOWN = INT32_MIN };

typedef struct {
    bool described;     /* the function table covers the instruction */
    bool unreadable;    /* damaged, or of a version that we do not know */
    bool fragment;      /* the covering entry begins with a frame already built */
    bool chained;       /* and names the function whose frame that is */
    bool machine_frame; /* entered by an interrupt or by the kernel */
    bool has_handler, has_frame_register, in_prolog;
    uint32_t handler_at; /* where the handler's RVA lies, with its data after it */
    uint32_t primary;    /* the start of the entry that names the handler: the last of a chain */
    UnwindFunction range;

    /* The unwind codes in force, latest first, with their prolog offsets zeroed. */
    uint16_t slots[FRAME_MOST_SLOTS];
    uint8_t slot_count, frame_byte;
} FrameState;

void frame_at(const CodeImage *image, uint32_t rva, FrameState *frame);
/* Whether a symbol, or an entry of the function table that is no fragment, begins in the range. */
bool image_function_starts_in(const CodeImage *image, RvaRange range);

/* Drops the codes that an epilog has undone once only `depth` bytes lie below the return address. */
void frame_shrink_to(FrameState *frame, int32_t depth);

/* The caller's stack pointer is `offset` bytes from the register of this machine number. False if neither the
 * stack's depth nor the unwind data shows that. */
bool frame_find_caller(const FrameState *frame, int32_t depth, uint8_t *number, int32_t *offset);

/* A frame that is `size` bytes and nothing else, as a transparent probe makes at an entry or a `ret`. */
void frame_of_size(FrameState *frame, uint16_t size);

/* Whether it keeps the register of this machine number on the stack. */
bool frame_saves(const FrameState *frame, unsigned number);
bool frame_equal(const FrameState *a, const FrameState *b);
/* Appends a record with no prolog, which therefore holds for any number of instructions. */
void frame_write(const FrameState *frame, Text *unwind);

#endif
