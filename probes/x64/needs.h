/* needs.h: whether a thunk can call a function, and what it must then do for it. That follows from the
 * function's debug information, its name and its code, from every function that it may jump to in place of
 * returning, and from the functions that it calls. */
#ifndef PROBES_X64_NEEDS_H
#define PROBES_X64_NEEDS_H

#include "probes/x64/special_names.h"
#include "probes/x64/walk.h"

typedef struct {
    const char *must_jump; /* why a thunk cannot call it, or NULL */
    ThunkNeeds thunk;
    bool hides_exits; /* a call may end other than at a `ret` of the table's `bodies` */
    int32_t below;    /* how far under rsp it keeps data */
} CallNeeds;

typedef struct OwnNeeds OwnNeeds;

/* A zeroed one is ready. */
typedef struct {
    VECTOR(uint32_t) bodies; /* the function last asked about, then all that it may jump to */

    /* Private. */
    IntMap by_rva; /* to an index in `functions`, counted from 1 */
    VECTOR(OwnNeeds) functions;
    VECTOR(uint32_t) tail_calls;
    VECTOR(Transfer) calls;
    SpecialImports special_imports;
    uint32_t searches;
    TypeTable *types;
    Arena reasons;
} NeedsTable;

/* For the function just walked. The walk is then reused for others. */
CallNeeds needs_of(NeedsTable *table, const CodeImage *image, Walk *walk);
void needs_free(NeedsTable *table);

#endif
