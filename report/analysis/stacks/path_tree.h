/* path_tree.h: stretches of stacks merged into a tree, from callers to callees or the other way. */
#ifndef REPORT_ANALYSIS_STACKS_PATH_TREE_H
#define REPORT_ANALYSIS_STACKS_PATH_TREE_H

#include "base/map.h"
#include "report/analysis/stacks/profile.h"

/* Nodes are named by their place. The root is node 0, so 0 also stands for "none". */
typedef struct {
    const CatalogFunction *function; /* NULL for the root */
    const CatalogFrame *frame;       /* one of those merged here */
    unsigned frame_kinds;            /* their FrameKinds */
    uint32_t first_child, next_sibling;
    uint32_t eldest; /* the child that was added first */
    int64_t inclusive, exclusive, count;
    const ProfileEntry *last_entry;
} PathNode;

/* Zeroed, it is empty. */
typedef struct {
    VECTOR(PathNode) nodes;
    /* By parent and function. Most nodes have one child, and a lookup in a large table misses the cache, so
     * the eldest are not in it. */
    IntMap younger_children;
} PathTree;

/* Adds the frames from depth `first` for `length` frames, towards the leaf or, if `outwards`, towards the
 * root. An entry counts once in each node, however many of its paths are added. */
void path_tree_add(PathTree *tree, const ProfileEntry *entry, uint32_t first, uint32_t length, bool outwards);
/* Puts the heaviest children first. Call it once, after the last path. */
void path_tree_sort(PathTree *tree);
void path_tree_free(PathTree *tree);

#endif
