/* graph.h: one function's instructions in order of address, with the ways that lead to each. */
#ifndef PROBES_X64_GRAPH_H
#define PROBES_X64_GRAPH_H

#include "probes/x64/patch_site.h"

enum { NO_STEP = -1 };

typedef struct {
    uint32_t order;                      /* in the walk: after all that every path to it must pass */
    uint32_t first_branch, branch_count; /* those of the walk's that lead to it */
} GraphNode;

/* Steps are known by their index in `walk.all_steps`, which is also that in `nodes`. */
struct FunctionGraph {
    const CodeImage *image;
    SiteChooser *chooser;
    Walk walk;
    VECTOR(GraphNode) nodes;
};

void graph_build(FunctionGraph *graph, uint32_t entry);
void graph_free(FunctionGraph *graph);

static inline const Step *graph_step(const FunctionGraph *graph, int index) {
    return &graph->walk.all_steps.items[index];
}

/* These give NO_STEP if there is none. */
int graph_find(const FunctionGraph *graph, uint32_t rva);
int graph_holding(const FunctionGraph *graph, uint32_t rva);
/* The step that ends where this one begins, whether or not it runs on. */
int graph_before(const FunctionGraph *graph, int index);
int graph_branch_source(const FunctionGraph *graph, int index, uint32_t branch);
/* The source of each branch to it, and then, for `way` equal to `branch_count`, the step that runs into it.
 */
int graph_predecessor(const FunctionGraph *graph, int index, uint32_t way);

#endif
