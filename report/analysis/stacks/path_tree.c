#include "report/analysis/stacks/path_tree.h"

static void count_entry(PathNode *node, const ProfileEntry *entry) {
    if (node->last_entry != entry) {
        node->last_entry = entry;
        node->inclusive += entry->weight;
        node->count += entry->count;
    }
}

static void plant(PathTree *tree) {
    if (tree->nodes.count == 0) {
        vector_push(&tree->nodes, (PathNode){0});
    }
}

static uint32_t add_child(PathTree *tree, uint32_t parent, const CatalogFrame *frame) {
    uint32_t child = (uint32_t)tree->nodes.count;
    vector_push(&tree->nodes, (PathNode){.function = frame->function,
                                         .frame = frame,
                                         .next_sibling = tree->nodes.items[parent].first_child});
    tree->nodes.items[parent].first_child = child;
    return child;
}

static uint32_t child_for(PathTree *tree, uint32_t parent, const CatalogFrame *frame) {
    uint32_t eldest = tree->nodes.items[parent].eldest;
    if (!eldest) {
        eldest = add_child(tree, parent, frame);
        tree->nodes.items[parent].eldest = eldest;
    }
    if (tree->nodes.items[eldest].function->index == frame->function->index) {
        return eldest;
    }
    uint64_t *child = int_map_slot(&tree->younger_children, (uint64_t)parent << 32 | frame->function->index);
    *child = *child ? *child : add_child(tree, parent, frame);
    return (uint32_t)*child;
}

void path_tree_add(PathTree *tree, const ProfileEntry *entry, uint32_t first, uint32_t length,
                   bool outwards) {
    plant(tree);
    uint32_t node = 0;
    count_entry(&tree->nodes.items[0], entry);
    for (uint32_t i = 0; i < length; i++) {
        uint32_t depth = outwards ? first + i : first - i;
        node = child_for(tree, node, entry->stack->frames[depth]);
        count_entry(&tree->nodes.items[node], entry);
        tree->nodes.items[node].frame_kinds |= catalog_frame_kind(entry->stack->frames[depth]);
        tree->nodes.items[node].exclusive += depth == 0 ? entry->weight : 0;
    }
}

static int compare_lightest_first(const void *left, const void *right) {
    const PathNode *a = *(const PathNode *const *)left, *b = *(const PathNode *const *)right;
    return a->inclusive != b->inclusive ? COMPARE(a->inclusive, b->inclusive) : COMPARE(b, a);
}

void path_tree_sort(PathTree *tree) {
    plant(tree);
    PathNode *nodes = tree->nodes.items;
    VECTOR(PathNode *) children = {0};
    for (size_t parent = 0; parent < tree->nodes.count; parent++) {
        children.count = 0;
        for (uint32_t child = nodes[parent].first_child; child; child = nodes[child].next_sibling) {
            vector_push(&children, &nodes[child]);
        }
        vector_sort(&children, compare_lightest_first);
        nodes[parent].first_child = 0;
        for (size_t i = 0; i < children.count; i++) {
            children.items[i]->next_sibling = nodes[parent].first_child;
            nodes[parent].first_child = (uint32_t)(children.items[i] - nodes);
        }
    }
    vector_free(&children);
}

void path_tree_free(PathTree *tree) {
    vector_free(&tree->nodes);
    int_map_free(&tree->younger_children);
}
