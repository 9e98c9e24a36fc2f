/* callers.h: the direct calls of a function, and the jumps to it, anywhere in an x64 image. */
#ifndef SYMBOLS_FLOW_CALLERS_H
#define SYMBOLS_FLOW_CALLERS_H

#include "symbols/pe/pe.h"

typedef struct {
    uint32_t target, next; /* `next` is the address after the instruction */
    bool is_call;
} DirectBranch;

/* A zeroed one is ready. It is filled by the first question, with one pass over the code. */
typedef struct {
    VECTOR(DirectBranch) branches; /* by target */
    bool is_read;
} CallerIndex;

/* Returns how many lead to `target`. Nothing is decoded, so bytes that only look like one may be among them.
 */
size_t caller_index_find(CallerIndex *index, const PeImage *image, uint32_t target,
                         const DirectBranch **first);
void caller_index_free(CallerIndex *index);

#endif
