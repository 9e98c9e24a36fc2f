/* nested_calls.h: probed calls merged into a tree by their function and, if asked, by one captured value.
 *
 * Past its limit each probe keeps its own sample of calls, so a kept call's caller may be missing. Such a
 * stray still counts by its weight. It is shared out among the places of its kind, in proportion to what
 * each is estimated to lack: a call that was kept with all its callers stands for the product of their
 * weights. */
#ifndef REPORT_VIEWS_CALLS_NESTED_CALLS_H
#define REPORT_VIEWS_CALLS_NESTED_CALLS_H

#include "report/analysis/calls/kept_calls.h"

typedef struct {
    double calls, total_ns, self_ns;
} NestedSums;

/* Nodes are named by their place. The root is node 0, so 0 also stands for "none". */
typedef struct {
    const ProbeTimes *probe;
    Str label;          /* JSON; empty if it has none */
    bool skips_callers; /* calls that were not kept lie between it and its parent */
    bool is_stray;      /* it or a node above it does */
    bool is_timed, lacks_self_time;
    uint32_t kind;                              /* the same for nodes with one probe and label */
    uint32_t parent, first_child, next_sibling; /* the longest child first */
    NestedSums sums, lacking;
    int64_t max_ns, slowest_id;
} NestedNode;

typedef struct {
    VECTOR(NestedNode) nodes;
    StrMap kinds;
    bool has_labels;
} NestedCalls;

/* `probes` has all of the trace's, and `scope` no filter on names. The tree starts at the functions that
 * `focus` keeps. `label` is as kept_call_field() takes it, or empty. */
NestedCalls nested_calls_load(Scope *scope, const ProbeSet *probes, const Scope *focus, Str label);
void nested_calls_free(NestedCalls *tree);

#endif
