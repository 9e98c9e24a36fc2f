/* needs.h: what a function needs of whoever calls it, from its signature, its name and its code, and
 * from those of every function that it may jump to in place of returning. */
#ifndef PROBES_X64_NEEDS_H
#define PROBES_X64_NEEDS_H

#include "base/map.h"
#include "probes/x64/walk.h"

#define KERNEL_ENTERS_REASON "the kernel enters it, with no caller to return to"
#define FUNCLET_REASON "it is an exception funclet: part of another function, which is the one to probe"

typedef struct {
    PrologueStatus status;
    const char *reason;
} NameVerdict;

typedef struct {
    uint32_t stack_slots;
    const char *must_jump; /* why a thunk cannot call it, or NULL */
} CallNeeds;

typedef struct OwnNeeds OwnNeeds;

/* A zeroed one is ready. */
typedef struct {
    IntMap by_rva; /* to an index in `functions`, counted from 1 */
    VECTOR(OwnNeeds) functions;
    VECTOR(uint32_t) tail_calls;
    IntMap special_imports; /* from a pointer's RVA to the RVA of its name */
    bool imports_read;
    uint32_t searches;
    TypeTable *types;
    Arena reasons;
} NeedsTable;

/* Some functions are known by name to be unsafe to patch or to call from a thunk. Returns the strictest
 * verdict on any of the names at `rva`. */
NameVerdict names_verdict_at(const CodeImage *image, uint32_t rva);

/* For the function just walked. The walk is then reused for the functions that it jumps to. */
CallNeeds needs_of(NeedsTable *table, const CodeImage *image, Walk *walk);
void needs_free(NeedsTable *table);

#endif
