/* outline.h: the rows in which a PathTree is shown, without the branches and frames that say little. */
#ifndef REPORT_ANALYSIS_STACKS_OUTLINE_H
#define REPORT_ANALYSIS_STACKS_OUTLINE_H

#include "base/arena.h"
#include "report/analysis/stacks/path_tree.h"

typedef struct {
    int64_t least_weight; /* of a branch; with 0, nothing at all is left out */
    bool folds_chains;    /* leave out the program's own frames too, where they only pass the time on */
    bool is_flat;         /* one level, which needs no lines */
} OutlineStyle;

typedef struct {
    const PathNode *node;
    size_t parent; /* the row, counted from 1; 0 for none */
    uint32_t level;
    const char *lines; /* what stands before the name */
} OutlineRow;

typedef struct {
    VECTOR(OutlineRow) rows;
    bool was_pruned, was_folded;
    Arena arena;
} Outline;

/* The tree must be sorted, and outlast the outline. */
Outline outline_of(const PathTree *tree, OutlineStyle style);
void outline_free(Outline *outline);

#endif
