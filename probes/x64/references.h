/* references.h: who branches to, or takes the address of, a few bytes of code.
 * Nothing is disassembled in bulk. The module is searched for bytes that would be such a reference if an
 * instruction began there, and only those that bear on a question are decoded. */
#ifndef PROBES_X64_REFERENCES_H
#define PROBES_X64_REFERENCES_H

#include "probes/x64/image.h"

typedef struct {
    uint32_t source, target;
    uint32_t next; /* in the same bucket, counted from 1 */
} Reference;

/* A zeroed index is ready. */
typedef struct {
    RvaRange covered; /* the targets that have been searched for */
    unsigned searches;
    VECTOR(Reference) references;
    uint32_t *buckets;
} ReferenceIndex;

/* Makes sure that the index covers `targets`, as the questions below do. It reads no symbols. */
void references_search(ReferenceIndex *index, const CodeImage *image, RvaRange targets);
/* Whether anything outside `ignored` refers to a byte of `targets`. */
bool references_reach(ReferenceIndex *index, const CodeImage *image, RvaRange targets, RvaRange ignored);
/* The same, leaving out each instruction for which `is_ignored` says so, given the RVA of a byte of it. */
typedef bool IgnoresReference(const void *context, uint32_t source);
bool references_reach_unless(ReferenceIndex *index, const CodeImage *image, RvaRange targets,
                             IgnoresReference *is_ignored, const void *context);
void references_free(ReferenceIndex *index);

#endif
