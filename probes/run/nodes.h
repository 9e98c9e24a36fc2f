/* nodes.h: walks a linked list, or a binary tree in order, in the memory that a program reads. Another thread
 * may be changing it, so a walk believes nothing: it stops at memory that cannot be read, after MOST_NODES,
 * and in a tree that is deeper than a balanced one can be. */
#ifndef PROBES_RUN_NODES_H
#define PROBES_RUN_NODES_H

#include "probes/run/text_reader.h"

enum { MOST_NODES = 4096, DEEPEST_TREE = 48 };

typedef enum { NODES_GOING, NODES_ENDED, NODES_BROKEN } NodeWalkState;

/* It is kept between instructions, so that asking for each node in turn walks only once. */
typedef struct {
    uint64_t start, links; /* which walk this is */
    uint64_t visited;      /* UINT64_MAX before the first walk */
    uint64_t node;         /* the last one visited */
    NodeWalkState state;
    size_t depth;
    uint64_t ancestors[DEEPEST_TREE]; /* those still to visit */
} NodeWalk;

static inline NodeWalkState node_walk_step(NodeWalk *walk, const Instruction *shape, uint64_t none) {
    uint64_t next = walk->start;
    if (walk->visited && !memory_read(&next, walk->node + shape->next, sizeof next)) {
        return NODES_BROKEN;
    }
    if (!(shape->flags & FLAG_TREE)) {
        walk->node = next;
        return !next || (walk->visited && next == walk->start) ? NODES_ENDED : NODES_GOING;
    }
    while (next && next != none) {
        if (walk->depth == DEEPEST_TREE) {
            return NODES_BROKEN;
        }
        walk->ancestors[walk->depth++] = next;
        if (!memory_read(&next, next + shape->left, sizeof next)) {
            return NODES_BROKEN;
        }
    }
    if (!walk->depth) {
        return NODES_ENDED;
    }
    walk->node = walk->ancestors[--walk->depth];
    return NODES_GOING;
}

/* `ends` has the first node or the root, then what a tree has in place of a null pointer. */
static inline void node_walk_to(NodeWalk *walk, const Instruction *shape, const uint64_t *ends,
                                uint64_t position) {
    if (walk->visited > position || walk->start != ends[0] || walk->links != shape->value) {
        walk->start = ends[0];
        walk->links = shape->value;
        walk->visited = walk->depth = 0;
        walk->node = 0;
        walk->state = NODES_GOING;
    }
    while (walk->state == NODES_GOING && walk->visited <= position) {
        walk->state = node_walk_step(walk, shape, ends[1]);
        walk->visited += walk->state == NODES_GOING;
    }
}

#endif
