#include "report/analysis/stacks/outline.h"

#include "report/analysis/stacks/blame.h"

typedef struct {
    const PathNode *nodes;
    OutlineStyle style;
    Outline outline;
} Outliner;

static bool is_shown(const Outliner *outliner, uint32_t node) {
    return node && outliner->nodes[node].inclusive >= outliner->style.least_weight;
}

static bool has_only_child(const Outliner *outliner, const PathNode *node) {
    return is_shown(outliner, node->first_child) &&
           !is_shown(outliner, outliner->nodes[node->first_child].next_sibling);
}

/* Whether an only child adds nothing to the row above it. */
static bool is_folded(const Outliner *outliner, const PathNode *above, const PathNode *node) {
    if (node->exclusive >= outliner->style.least_weight) {
        return false;
    }
    bool same_module = above->function->module == node->function->module;
    if (same_module && !above->function->name && !node->function->name) {
        return true;
    }
    bool keeps_weight = node->inclusive > above->inclusive - above->inclusive / 5;
    return has_only_child(outliner, node) &&
           (node->function == above->function || frame_is_plumbing(above->frame, node->frame) ||
            (outliner->style.folds_chains && keeps_weight));
}

static size_t add_row(Outliner *outliner, OutlineRow row, const char *mark) {
    row.lines = mark[0] ? arena_printf(&outliner->outline.arena, "%s%s", row.lines, mark) : row.lines;
    vector_push(&outliner->outline.rows, row);
    return outliner->outline.rows.count;
}

/* An only child stands directly below its parent, so that a deep stack does not run off the screen. Moves
 * `below`, the row that the next child would get, to the end of such a chain. */
static void add_chain(Outliner *outliner, OutlineRow *below) {
    const PathNode *above = below->node;
    bool has_gap = false;
    for (; has_only_child(outliner, below->node); below->level++) {
        below->node = &outliner->nodes[below->node->first_child];
        outliner->outline.was_pruned |= below->node->next_sibling != 0;
        if (above->function && is_folded(outliner, above, below->node)) {
            outliner->outline.was_folded = has_gap = true;
        } else {
            below->parent = add_row(outliner, *below, has_gap ? "... " : "");
            above = below->node;
            has_gap = false;
        }
    }
}

static void add_children(Outliner *outliner, OutlineRow below) {
    if (!outliner->style.is_flat) {
        add_chain(outliner, &below);
    }
    uint32_t child = below.node->first_child;
    for (; is_shown(outliner, child); child = below.node->next_sibling) {
        below.node = &outliner->nodes[child];
        size_t row = add_row(outliner, below, outliner->style.is_flat ? "" : "+-");
        if (below.node->first_child) {
            const char *line = is_shown(outliner, below.node->next_sibling) ? "| " : "  ";
            add_children(outliner,
                         (OutlineRow){below.node, row, below.level + 1,
                                      arena_printf(&outliner->outline.arena, "%s%s", below.lines, line)});
        }
    }
    outliner->outline.was_pruned |= child != 0;
}

Outline outline_of(const PathTree *tree, OutlineStyle style) {
    Outliner outliner = {.nodes = tree->nodes.items, .style = style};
    add_children(&outliner, (OutlineRow){.node = tree->nodes.items, .lines = ""});
    return outliner.outline;
}

void outline_free(Outline *outline) {
    vector_free(&outline->rows);
    arena_free(&outline->arena);
}
