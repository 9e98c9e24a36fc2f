#include "report/export/call_tree.h"

static const char *kept_name(CallTree *tree, const char *name, uint32_t *number) {
    *number = string_table_add_escaped(&tree->names, str_from(name));
    return tree->names.strings.items[*number].data;
}

static uint32_t find_frame(CallTree *tree, TreeFrame frame) {
    uint32_t name = 0;
    uint32_t module = 0;
    frame.name = kept_name(tree, frame.name, &name);
    frame.module = kept_name(tree, frame.module, &module);
    uint64_t *slot =
        int_map_slot(&tree->frame_by_names, (uint64_t)module << 35 | (uint64_t)frame.kind << 32 | name);
    if (!*slot) {
        frame.file = frame.file ? kept_name(tree, frame.file, &name) : NULL;
        vector_push(&tree->frames, frame);
        *slot = tree->frames.count;
    }
    return (uint32_t)*slot - 1;
}

uint32_t call_tree_child(CallTree *tree, uint32_t parent, uint32_t frame) {
    uint32_t *place = PLACE_OF(&tree->children, &tree->nodes, (uint64_t)parent << 32 | frame);
    if (!*place) {
        vector_push(&tree->nodes, (TreeNode){.frame = frame, .parent = parent});
        *place = (uint32_t)tree->nodes.count;
    }
    return *place - 1;
}

CallTree call_tree_new(void) {
    CallTree tree = {0};
    /* Not through find_frame(), or a probe or a process called "all" would be taken for the root. */
    vector_push(&tree.frames, (TreeFrame){.name = "all", .module = "", .kind = FRAME_GROUP});
    vector_push(&tree.nodes, (TreeNode){0});
    return tree;
}

void call_tree_leave_trace(CallTree *tree) {
    int_map_free(&tree->frame_by_function);
    free(tree->recent);
    tree->recent = NULL;
    tree->recent_size = 0;
}

void call_tree_free(CallTree *tree) {
    call_tree_leave_trace(tree);
    int_map_free(&tree->frame_by_names);
    places_free(&tree->children);
    string_table_free(&tree->names);
    vector_free(&tree->frames);
    vector_free(&tree->nodes);
}

uint32_t call_tree_frame(CallTree *tree, const CatalogFrame *frame) {
    const CatalogFunction *function = frame->function;
    uint64_t known = int_map_get(&tree->frame_by_function, function->index);
    if (known) {
        return (uint32_t)known - 1;
    }
    const char *module = function->name ? catalog_module_name(function) : NULL;
    if (module && tree->module_alias[0] && strcmp(module, tree->module_alias[0]) == 0) {
        module = tree->module_alias[1];
    }
    uint32_t number = find_frame(
        tree, (TreeFrame){function->label, module, frame->file,
                          frame->module && frame->module->is_system ? FRAME_SYSTEM : FRAME_PROGRAM});
    *int_map_slot(&tree->frame_by_function, function->index) = number + 1;
    return number;
}

uint32_t call_tree_named_frame(CallTree *tree, FrameKind kind, const char *name) {
    return find_frame(tree, (TreeFrame){.name = name, .kind = kind});
}

uint32_t call_tree_wait_frame(CallTree *tree, const char *reason) {
    Text name = {0};
    text_printf(&name, "[waiting%s%s]", reason ? ": " : "", reason ? reason : "");
    uint32_t frame = call_tree_named_frame(tree, FRAME_WAIT, name.data);
    text_free(&name);
    return frame;
}

void call_tree_frames(CallTree *tree, const CatalogStack *stack, NodePath *frames) {
    frames->count = 0;
    for (uint32_t depth = stack->depth; depth--;) {
        vector_push(frames, call_tree_frame(tree, stack->frames[depth]));
    }
}

uint32_t call_tree_named(CallTree *tree, uint32_t parent, FrameKind kind, const char *name) {
    return call_tree_child(tree, parent, call_tree_named_frame(tree, kind, name));
}

uint32_t call_tree_stack(CallTree *tree, uint32_t parent, const CatalogStack *stack) {
    enum { LARGEST_CACHE = 1 << 18 };
    if (tree->recent_size < MIN(tree->nodes.count, (size_t)LARGEST_CACHE)) {
        tree->recent_size = MAX(4 * tree->recent_size, 64);
        free(tree->recent);
        tree->recent = NEW_ARRAY(StackPlace, tree->recent_size);
    }
    StackPlace *known = &tree->recent[(stack->index + parent) & (tree->recent_size - 1)];
    if (known->stack != stack || known->parent != parent) {
        *known = (StackPlace){stack, parent, parent};
        for (uint32_t depth = stack->depth; depth--;) {
            known->node = call_tree_child(tree, known->node, call_tree_frame(tree, stack->frames[depth]));
        }
    }
    return known->node;
}

uint32_t call_tree_wait(CallTree *tree, uint32_t parent, const CatalogStack *stack, const char *reason) {
    return call_tree_child(tree, call_tree_stack(tree, parent, stack), call_tree_wait_frame(tree, reason));
}

static void add_to_node(TreeNode *node, int series, int64_t weight, int64_t count) {
    amount_add(&node->weight[series], weight);
    amount_add(&node->count[series], count);
}

void call_tree_weigh(CallTree *tree, uint32_t node, int series, int64_t weight, int64_t count) {
    add_to_node(&tree->nodes.items[node], series, weight, count);
}

void call_tree_add_profile(CallTree *tree, const Profile *profile, int series, bool by_process) {
    for (size_t i = 0; i < profile->entries.count; i++) {
        const ProfileEntry *entry = &profile->entries.items[i];
        uint32_t root = by_process ? call_tree_named(tree, 0, FRAME_GROUP, entry->thread->process->name) : 0;
        call_tree_weigh(tree, call_tree_stack(tree, root, entry->stack), series, entry->weight, entry->count);
    }
}

void call_tree_path(const CallTree *tree, uint32_t node, NodePath *path) {
    size_t depth = 0;
    for (uint32_t at = node; at; at = tree->nodes.items[at].parent) {
        depth++;
    }
    vector_reserve(path, depth);
    path->count = depth;
    for (uint32_t at = node; at; at = tree->nodes.items[at].parent) {
        path->items[--depth] = at;
    }
}

TreeNode *call_tree_totals(const CallTree *tree) {
    TreeNode *totals = memory_copy(tree->nodes.items, tree->nodes.count * sizeof *totals);
    for (size_t node = tree->nodes.count; --node;) {
        for (int series = 0; series < TREE_SERIES; series++) {
            add_to_node(&totals[totals[node].parent], series, totals[node].weight[series],
                        totals[node].count[series]);
        }
    }
    return totals;
}
