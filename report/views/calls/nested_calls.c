#include "report/views/calls/nested_calls.h"

/* No estimate is believed past this, which also keeps long products finite. */
#define LARGEST_WEIGHT 1e15

/* What a call's callees need to know of it. */
typedef struct {
    uint32_t node;
    float path_weight; /* the product of its weight and its callers' */
} PlacedCall;

typedef struct {
    NestedCalls tree;
    const Scope *focus;
    Str label;
    IntMap children;
    IntMap folded; /* by probe: 1 if it is not, and 2 if it is */
    IntMap placed; /* a call's id to its PlacedCall */
    Text key;
} Builder;

static void add_sums(NestedSums *sums, NestedSums more, double factor) {
    sums->calls += more.calls * factor;
    sums->total_ns += more.total_ns * factor;
    sums->self_ns += more.self_ns * factor;
}

static uint32_t node_for(Builder *builder, uint32_t parent, const KeptCall *call, bool skips_callers) {
    NestedCalls *tree = &builder->tree;
    Str label = STR("");
    tree->has_labels |= builder->label.size && kept_call_field(call, builder->label, &label);
    text_truncate(&builder->key, 0);
    text_bytes(&builder->key, &call->probe->id, sizeof call->probe->id);
    text_append(&builder->key, label);
    StrMapEntry *kind = str_map_slot(&tree->kinds, text_str(&builder->key));
    kind->value = kind->value ? kind->value : tree->kinds.count;
    uint64_t *child =
        int_map_slot(&builder->children, (uint64_t)parent << 32 | kind->value << 1 | skips_callers);
    if (!*child) {
        *child = tree->nodes.count;
        NestedNode node = {.probe = call->probe,
                           .label = str_slice(kind->key, sizeof call->probe->id, kind->key.size),
                           .skips_callers = skips_callers,
                           .is_stray = skips_callers || tree->nodes.items[parent].is_stray,
                           .kind = (uint32_t)kind->value,
                           .parent = parent,
                           .max_ns = -1};
        vector_push(&tree->nodes, node);
    }
    return (uint32_t)*child;
}

static bool is_folded(Builder *builder, const ProbeTimes *probe) {
    if (!builder->focus->filters->folded.count) {
        return false;
    }
    uint64_t *verdict = int_map_slot(&builder->folded, (uint64_t)probe->id);
    *verdict = *verdict ? *verdict : 1u + scope_folds_name(builder->focus, probe->module, probe->function);
    return *verdict == 2;
}

static void add_call(Builder *builder, const KeptCall *call, bool is_focused) {
    PlacedCall above = {0, 1};
    const uint64_t *found = int_map_find(&builder->placed, (uint64_t)kept_call_parent(call));
    if (found) {
        memcpy(&above, found, sizeof above);
    } else if (is_focused && !scope_keeps_name(builder->focus, call->probe->module, call->probe->function)) {
        return;
    }
    bool skips_callers = kept_call_skips_callers(call) && (found || !is_focused);
    double weight = (double)call->weight;
    int64_t self_ns = kept_call_self_ns(call);
    NestedSums one = {1, (double)call->duration_ns, (double)MAX(self_ns, 0)};
    /* A folded call gives its callees and its own time to its caller. With no caller, it keeps that time. */
    bool folded = is_folded(builder, call->probe), joins_caller = folded && above.node && !skips_callers;
    uint32_t own = joins_caller ? above.node : node_for(builder, above.node, call, skips_callers);
    PlacedCall placed = {folded && !skips_callers ? above.node : own,
                         (float)MIN((double)above.path_weight * weight, LARGEST_WEIGHT)};
    memcpy(int_map_slot(&builder->placed, (uint64_t)call->id), &placed, sizeof placed);
    if (folded && !skips_callers) {
        one = (NestedSums){!joins_caller, joins_caller ? 0 : one.self_ns, one.self_ns};
    }

    NestedNode *node = &builder->tree.nodes.items[own];
    add_sums(&node->sums, one, weight);
    add_sums(&node->lacking, one, node->is_stray ? 0 : ((double)above.path_weight - 1) * weight);
    node->is_timed |= call->has_duration;
    node->lacks_self_time |= call->has_duration && self_ns < 0;
    if (call->duration_ns > node->max_ns) {
        node->max_ns = call->duration_ns;
        node->slowest_id = call->id;
    }
}

static double share(double amount, double part, double whole) {
    return whole > 0 ? amount * part / whole : 0;
}

/* With a focus, most strays were never in the tree, so the estimates of what is lacking stand as they are. */
static void share_out_strays(NestedCalls *tree, bool is_focused) {
    NestedSums *strays = NEW_ARRAY(NestedSums, tree->kinds.count + 1);
    NestedSums *lacking = NEW_ARRAY(NestedSums, tree->kinds.count + 1);
    for (size_t i = 1; i < tree->nodes.count; i++) {
        const NestedNode *node = &tree->nodes.items[i];
        add_sums(&strays[node->kind], node->sums, node->is_stray);
        add_sums(&lacking[node->kind], node->lacking, 1);
    }
    for (size_t i = 1; i < tree->nodes.count; i++) {
        NestedNode *node = &tree->nodes.items[i];
        NestedSums stray = strays[node->kind], whole = lacking[node->kind], part = node->lacking;
        if (node->is_stray && whole.calls > 0) {
            node->sums = (NestedSums){0};
        }
        NestedSums portion = {share(stray.calls, part.calls, whole.calls),
                              share(stray.total_ns, part.total_ns, whole.total_ns),
                              share(stray.self_ns, part.self_ns, whole.self_ns)};
        add_sums(&node->sums, is_focused ? part : portion, 1);
    }
    free(strays);
    free(lacking);
}

/* An excluded call's time leaves its callers too, as its samples would. A parent precedes its children. */
static void drop_excluded(NestedCalls *tree, const Scope *scope) {
    NestedNode *nodes = tree->nodes.items;
    bool *is_dropped = NEW_ARRAY(bool, tree->nodes.count);
    double *dropped_ns = NEW_ARRAY(double, tree->nodes.count);
    for (size_t i = 1; i < tree->nodes.count; i++) {
        is_dropped[i] = is_dropped[nodes[i].parent] ||
                        scope_excludes_name(scope, nodes[i].probe->module, nodes[i].probe->function);
    }
    for (size_t i = tree->nodes.count; --i;) {
        NestedSums *sums = &nodes[i].sums;
        dropped_ns[nodes[i].parent] += is_dropped[i] ? sums->total_ns : dropped_ns[i];
        sums->total_ns = MAX(sums->total_ns - dropped_ns[i], 0);
        *sums = is_dropped[i] ? (NestedSums){0} : *sums;
    }
    free(dropped_ns);
    free(is_dropped);
}

static int compare_shortest_first(const void *left, const void *right) {
    const NestedNode *a = *(const NestedNode *const *)left, *b = *(const NestedNode *const *)right;
    int order = COMPARE(a->sums.total_ns, b->sums.total_ns);
    return order ? order : COMPARE(b, a);
}

/* A stray whose parent has been shared out moves up to the nearest node that is left. */
static void link_children(NestedCalls *tree) {
    NestedNode *nodes = tree->nodes.items;
    VECTOR(NestedNode *) order = {0};
    for (NestedNode *node = nodes + 1; node < nodes + tree->nodes.count; node++) {
        if (node->parent && nodes[node->parent].sums.calls <= 0) {
            node->parent = nodes[node->parent].parent;
            node->skips_callers = true;
        }
        if (node->sums.calls > 0) {
            vector_push(&order, node);
        }
        add_sums(&nodes->sums, node->sums, node->parent == 0);
    }
    vector_sort(&order, compare_shortest_first);
    for (size_t i = 0; i < order.count; i++) {
        NestedNode *node = order.items[i];
        node->next_sibling = nodes[node->parent].first_child;
        nodes[node->parent].first_child = (uint32_t)(node - nodes);
    }
    vector_free(&order);
}

NestedCalls nested_calls_load(Scope *scope, const ProbeSet *probes, const Scope *focus, Str label) {
    Builder builder = {.focus = focus, .label = label};
    bool is_focused = focus->filters->functions.count || focus->filters->modules.count;
    vector_push(&builder.tree.nodes, (NestedNode){0});
    for (KeptCall call = kept_calls(scope, probes); kept_call_next(&call);) {
        add_call(&builder, &call, is_focused);
    }
    share_out_strays(&builder.tree, is_focused);
    drop_excluded(&builder.tree, focus);
    link_children(&builder.tree);
    int_map_free(&builder.folded);
    int_map_free(&builder.children);
    int_map_free(&builder.placed);
    text_free(&builder.key);
    return builder.tree;
}

void nested_calls_free(NestedCalls *tree) {
    vector_free(&tree->nodes);
    str_map_free(&tree->kinds);
}
