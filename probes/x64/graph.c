#include "probes/x64/graph.h"

static int by_target(const void *a, const void *b) {
    return COMPARE(((const Transfer *)a)->target, ((const Transfer *)b)->target);
}

void graph_build(FunctionGraph *graph, uint32_t entry) {
    Walk *walk = &graph->walk;
    walk_function(walk, graph->image, entry);
    size_t count = walk->all_steps.count;
    uint32_t *visited = NEW_ARRAY(uint32_t, count);
    graph->nodes.count = 0;
    for (size_t i = 0; i < count; i++) {
        visited[i] = walk->all_steps.items[i].rva;
        vector_push(&graph->nodes, (GraphNode){0});
    }
    walk_sort_steps(walk);
    for (uint32_t i = 0; i < count; i++) {
        graph->nodes.items[graph_find(graph, visited[i])].order = i;
    }
    free(visited);
    vector_sort(&walk->branches, by_target);
    for (size_t i = walk->branches.count; i-- > 0;) {
        int target = graph_find(graph, walk->branches.items[i].target);
        if (target != NO_STEP) {
            graph->nodes.items[target].first_branch = (uint32_t)i;
            graph->nodes.items[target].branch_count++;
        }
    }
}

void graph_free(FunctionGraph *graph) {
    walk_free(&graph->walk);
    vector_free(&graph->nodes);
}

int graph_holding(const FunctionGraph *graph, uint32_t rva) {
    int low = 0;
    for (int high = (int)graph->walk.all_steps.count; low < high;) {
        int middle = (low + high) / 2;
        if (graph_step(graph, middle)->rva <= rva) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low && rva - graph_step(graph, low - 1)->rva < graph_step(graph, low - 1)->length ? low - 1
                                                                                             : NO_STEP;
}

int graph_find(const FunctionGraph *graph, uint32_t rva) {
    int index = graph_holding(graph, rva);
    return index != NO_STEP && graph_step(graph, index)->rva == rva ? index : NO_STEP;
}

int graph_before(const FunctionGraph *graph, int index) {
    const Step *before = index ? graph_step(graph, index - 1) : NULL;
    return before && before->rva + before->length == graph_step(graph, index)->rva ? index - 1 : NO_STEP;
}

int graph_branch_source(const FunctionGraph *graph, int index, uint32_t branch) {
    return graph_find(graph,
                      graph->walk.branches.items[graph->nodes.items[index].first_branch + branch].source);
}

int graph_predecessor(const FunctionGraph *graph, int index, uint32_t way) {
    if (way < graph->nodes.items[index].branch_count) {
        return graph_branch_source(graph, index, way);
    }
    int before = graph_before(graph, index);
    return before != NO_STEP && !(graph_step(graph, before)->flags & STEP_ENDS) ? before : NO_STEP;
}
