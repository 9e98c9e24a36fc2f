/* walk.h: visits every instruction that can run between a function's entry and its leaving, in
 * whatever fragment or cold part it lies. */
#ifndef PROBES_X64_WALK_H
#define PROBES_X64_WALK_H

#include "probes/x64/stack.h"

enum {
    STEP_CALLS = 1,
    STEP_ENDS = 2,  /* the next instruction does not follow from it */
    STEP_LOOPS = 4, /* it branches to the entry, and not as a tail call */
    STEP_INDIRECT_JUMP = 8,
    STEP_RETURNS = 16,
    STEP_WATCHED = 32,     /* its copy is to tell the agent of the return; the walk never sets this */
    STEP_LEAVES_COPY = 64, /* its copy branches to the original, even of an instruction that is copied too */
    STEP_OPENS_RUN = 128,  /* from here to the next call, the copy is entered by a call (hit_site.c) */
    /* Only this much of a function can be relocated. */
    WALK_WINDOW = 2048,
};

typedef struct {
    uint32_t rva;
    int32_t depth, depth_after; /* of the stack; see stack_depth() */
    uint8_t length, flags;      /* no instruction begins here if `length` is 0 */
} Step;

/* A branch that stays in the function, and lands within the window. */
typedef struct {
    uint32_t source, target;
} Edge;

/* Any branch that stays in the function, or a direct call. */
typedef struct {
    uint32_t source, target;
    int32_t depth; /* of the stack at the source; for a call, the least that it can be */
} Transfer;

typedef struct Path Path;

/* A zeroed Walk is ready, and serves for any number of functions of one image. */
typedef struct {
    uint32_t entry;
    Step steps[WALK_WINDOW]; /* by distance from the entry */
    VECTOR(Edge) edges;
    VECTOR(Step) all_steps; /* wherever they lie; see walk_sort_steps() */
    VECTOR(Transfer) branches, calls;
    VECTOR(uint32_t) tail_calls;   /* the functions that it jumps to */
    VECTOR(uint32_t) tail_imports; /* the pointers that it jumps through */
    StackUse use;
    bool met_data; /* bytes that no compiler would have put in its way */

    RvaRange extent; /* of its first piece; empty if that is not known */

    /* Private. */
    uint32_t steps_used;
    uint8_t *seen; /* a bit for each byte of the image */
    VECTOR(uint32_t) marked;
    VECTOR(Path) paths, switches, open_switches, guesses;
} Walk;

void walk_function(Walk *walk, const CodeImage *image, uint32_t entry);
/* Puts `all_steps` in order of address, which walk_find_step() needs. */
void walk_sort_steps(Walk *walk);
const Step *walk_find_step(const Walk *walk, uint32_t rva);
/* The same among any steps that are in order. */
const Step *steps_find(const Step *steps, size_t count, uint32_t rva);
void walk_free(Walk *walk);

/* NULL unless an instruction of the function begins at `rva`, inside the window. */
static inline const Step *walk_step_at(const Walk *walk, uint32_t rva) {
    uint32_t offset = rva - walk->entry;
    return offset < WALK_WINDOW && walk->steps[offset].length ? &walk->steps[offset] : NULL;
}

#endif
