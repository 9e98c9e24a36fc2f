/* handlers.h: what a function's exception handler means for patches inside the function. */
#ifndef PROBES_X64_HANDLERS_H
#define PROBES_X64_HANDLERS_H

#include "probes/x64/frame.h"

typedef enum {
    HANDLER_NONE,    /* or one that only checks the stack's cookie */
    HANDLER_ITANIUM, /* it cares only for calls, and resumes at code that nothing else runs into */
    /* The rest may resume in the middle of the function's own paths. */
    HANDLER_SCOPES, /* of `__try` blocks */
    HANDLER_CXX_3,  /* Microsoft's C++ handlers, in the versions of their tables */
    HANDLER_CXX_4,
    HANDLER_UNKNOWN
} HandlerKind;

HandlerKind handler_kind(const CodeImage *image, const FrameState *frame);

/* C++ handlers pass over a fault, unless the code was compiled with /EHa. */
bool handler_may_catch_faults(const CodeImage *image, const FrameState *frame, HandlerKind kind);

/* Whether the handler's tables say that it resumes at `rva`; true as well if they are damaged. A `catch`
 * block may instead return the address, and then has an instruction that refers to it (references.h). */
bool handler_resumes_at(const CodeImage *image, const FrameState *frame, HandlerKind kind, uint32_t rva);

#endif
