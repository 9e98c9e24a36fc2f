/* handlers.h: what a function's exception handler means for patches inside the function. */
#ifndef PROBES_X64_HANDLERS_H
#define PROBES_X64_HANDLERS_H

#include "probes/x64/frame.h"

typedef enum {
    HANDLER_NONE,    /* or one that only checks the stack's cookie */
    HANDLER_ITANIUM, /* it cares only for calls, and resumes at code that nothing else runs into */
    HANDLER_OTHER    /* it may catch a fault, and resume in the middle of the function's own paths */
} HandlerKind;

HandlerKind handler_kind(const CodeImage *image, const FrameState *frame);
/* Whether the handler's data, read as the scope table of `__try` blocks, resumes at `rva`. */
bool handler_resumes_at(const CodeImage *image, const FrameState *frame, uint32_t rva);

#endif
