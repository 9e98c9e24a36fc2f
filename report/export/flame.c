#include "report/export/flame.h"

#include "base/json.h"
#include "base/units.h"

#include <math.h>

/* Rows of four shades: warm ones for the program's modules, then Windows, more time, and less. */
enum { SHADES = 4, WARM_ROWS = 4 };
enum {
    SYSTEM = SHADES * WARM_ROWS,
    MORE = SYSTEM + SHADES,
    LESS = MORE + SHADES,
    WAIT = LESS + SHADES,
    NEUTRAL
};
static const char *const palette[] = {
    "#f8b26f", "#f9bd82", "#f6a85f", "#fac794", "#f3cf6b", "#f5d780", "#efc658", "#f7de95",
    "#f6a28c", "#f8b09d", "#f4957d", "#f9bdac", "#cdd982", "#d6e097", "#c3d16f", "#dde6a8",
    "#c3d3cf", "#ccdad6", "#b9cbc6", "#d4e0dd", "#fbd9d3", "#f8bab0", "#f4998b", "#ef7766",
    "#d6e6f9", "#b6d2f4", "#94bcee", "#72a6e8", "#a9cbf2", "#e4e7ec",
};

const char *flame_colour_text(unsigned colour) {
    return palette[colour];
}

static unsigned pick(Str name, unsigned choices) {
    return (unsigned)(hash_bytes(name.data, name.size) % choices);
}

unsigned flame_colour_by_module(const CallTree *tree, const TreeNode *total) {
    const TreeFrame *frame = &tree->frames.items[total->frame];
    if (frame->kind != FRAME_PROGRAM && frame->kind != FRAME_SYSTEM) {
        return frame->kind == FRAME_WAIT ? WAIT : NEUTRAL;
    }
    Str label = str_from(frame->name); /* a nameless frame's starts with its module */
    Str module = frame->module[0] ? str_from(frame->module) : str_next(&label, '+');
    unsigned row = str_ends_with(module, STR(".dll")) ? 1 + pick(module, WARM_ROWS - 1) : 0;
    return (frame->kind == FRAME_SYSTEM ? SYSTEM : row * SHADES) + pick(str_from(frame->name), SHADES);
}

unsigned flame_colour_by_change(const CallTree *tree, const TreeNode *total) {
    static const double shade_from[SHADES] = {0.04, 0.10, 0.25, 0.50};
    (void)tree;
    double after = (double)total->weight[0];
    double before = (double)total->weight[1];
    double change = fabs(after - before);
    double samples = (double)total->count[0] + (double)total->count[1];
    if (change * sqrt(samples) <= 2 * (after + before)) {
        return NEUTRAL;
    }
    unsigned colour = NEUTRAL;
    for (unsigned shade = 0; shade < SHADES && change >= shade_from[shade] * MAX(after, before); shade++) {
        colour = (after > before ? MORE : LESS) + shade;
    }
    return colour;
}

static int compare_descending(const void *a, const void *b) {
    return COMPARE(*(const float *)b, *(const float *)a);
}

/* Each node's greater share of either series, which is never more than its parent's. */
static float *shares_of(const CallTree *tree) {
    float *shares = NEW_ARRAY(float, tree->nodes.count);
    int64_t *totals = NEW_ARRAY(int64_t, tree->nodes.count);
    for (int series = 0; series < TREE_SERIES; series++) {
        memset(totals, 0, tree->nodes.count * sizeof *totals);
        for (size_t node = tree->nodes.count; --node;) {
            amount_add(&totals[node], tree->nodes.items[node].weight[series]);
            amount_add(&totals[tree->nodes.items[node].parent], totals[node]);
        }
        for (size_t node = 0; totals[0] && node < tree->nodes.count; node++) {
            shares[node] = MAX(shares[node], (float)((double)totals[node] / (double)totals[0]));
        }
    }
    free(totals);
    return shares;
}

/* The largest share after the first `rank`. Only twice that many are ever held and sorted. */
static float share_at_rank(const float *shares, size_t count, size_t rank) {
    VECTOR(float) largest = {0};
    float least = -1;
    for (size_t node = 0; node < count; node++) {
        if (shares[node] > least) {
            vector_push(&largest, shares[node]);
        }
        if (largest.count > 2 * rank + 1 || node + 1 == count) {
            vector_sort(&largest, compare_descending);
            largest.count = rank + 1;
            least = largest.items[rank];
        }
    }
    vector_free(&largest);
    return least;
}

/* Replaces the small subtrees of each parent by one node, and records that in `stand_in`. While there is
 * room their leaves go beneath it, so that each function keeps its own time. */
static void merge_small(CallTree *tree, size_t most, uint32_t *stand_in) {
    size_t count = tree->nodes.count;
    float *shares = shares_of(tree);
    float largest_merged = share_at_rank(shares, count, most / 2);
    uint32_t *merged_into = NEW_ARRAY(uint32_t, count);
    for (uint32_t node = 1; node < count; node++) {
        TreeNode small = tree->nodes.items[node];
        if (shares[node] > largest_merged) {
            continue;
        }
        merged_into[node] = merged_into[small.parent]
                                ? merged_into[small.parent]
                                : call_tree_named(tree, small.parent, FRAME_SMALL, "[small frames]");
        bool keeps_name = (small.count[0] || small.count[1]) && tree->nodes.count - count < 2 * most;
        stand_in[node] =
            keeps_name ? call_tree_child(tree, merged_into[node], small.frame) : merged_into[node];
        for (int series = 0; series < TREE_SERIES; series++) {
            call_tree_weigh(tree, stand_in[node], series, small.weight[series], small.count[series]);
        }
    }
    free(merged_into);
    free(shares);
}

typedef struct {
    uint32_t node, parent;
    const char *name;
} Sibling;

static int compare_siblings(const void *first, const void *second) {
    const Sibling *a = first;
    const Sibling *b = second;
    int order = a->parent != b->parent ? COMPARE(a->parent, b->parent) : strcmp(a->name, b->name);
    return order ? order : COMPARE(a->node, b->node);
}

/* The place in preorder of each of `kept`, which is sorted by parent. */
static uint32_t *number_in_preorder(const Sibling *kept, size_t kept_count, size_t node_count) {
    uint32_t *beneath = NEW_ARRAY(uint32_t, node_count);
    for (size_t i = kept_count; i--;) {
        beneath[kept[i].parent] += beneath[kept[i].node] + 1;
    }
    uint32_t *place = NEW_ARRAY(uint32_t, node_count);
    for (size_t i = 0; i < kept_count; i++) {
        bool is_first = !i || kept[i - 1].parent != kept[i].parent;
        place[kept[i].node] =
            1 + (is_first ? place[kept[i].parent] : place[kept[i - 1].node] + beneath[kept[i - 1].node]);
    }
    free(beneath);
    return place;
}

uint32_t *flame_arrange(CallTree *tree, size_t most, Table *remarks) {
    size_t old_count = tree->nodes.count;
    uint32_t *stand_in = NEW_ARRAY(uint32_t, old_count);
    for (uint32_t node = 0; node < old_count; node++) {
        stand_in[node] = node;
    }
    if (old_count > most) {
        merge_small(tree, most, stand_in);
        table_warn(remarks,
                   "The flame graph has %s frames, so the smallest are merged as [small frames]. "
                   "Filters such as --function or --during bring them back.",
                   format_count(old_count).text);
    }
    places_free(&tree->children);
    TreeNode *old = tree->nodes.items;
    VECTOR(Sibling) kept = {0};
    for (uint32_t node = 1; node < tree->nodes.count; node++) {
        if (node >= old_count || stand_in[node] == node) {
            vector_push(&kept, (Sibling){node, old[node].parent, tree->frames.items[old[node].frame].name});
        }
    }
    vector_sort(&kept, compare_siblings);
    uint32_t *place = number_in_preorder(kept.items, kept.count, tree->nodes.count);
    tree->nodes.capacity = tree->nodes.count = kept.count + 1;
    tree->nodes.items = NEW_ARRAY(TreeNode, tree->nodes.count);
    tree->nodes.items[0] = old[0];
    for (size_t i = 0; i < kept.count; i++) {
        TreeNode *moved = &tree->nodes.items[place[kept.items[i].node]];
        *moved = old[kept.items[i].node];
        moved->parent = place[moved->parent];
    }
    for (size_t node = 0; node < old_count; node++) {
        stand_in[node] = place[stand_in[node]];
    }
    vector_free(&kept);
    free(place);
    free(old);
    return stand_in;
}

/* Only the frames that nodes still use are written, and they are numbered afresh. */
static void put_frames(Text *out, const CallTree *tree) {
    uint32_t *numbers = NEW_ARRAY(uint32_t, tree->frames.count);
    uint32_t used = 0;
    json_open(out, "frames", '[');
    for (size_t node = 0; node < tree->nodes.count; node++) {
        uint32_t frame = tree->nodes.items[node].frame;
        if (!numbers[frame]) {
            numbers[frame] = ++used;
            json_open(out, NULL, '[');
            json_put_text(out, NULL, tree->frames.items[frame].name);
            json_put_text(out, NULL, tree->frames.items[frame].module);
            text_char(out, ']');
        }
    }
    text_add(out, "],\"frame\":[");
    for (size_t node = 0; node < tree->nodes.count; node++) {
        json_put_integer(out, NULL, numbers[tree->nodes.items[node].frame] - 1);
    }
    text_char(out, ']');
    free(numbers);
}

void flame_put_unit(Text *out, WeightUnit unit, const char *counter) {
    json_put_text(out, "unit", unit == WEIGHT_NS ? "ns" : unit == WEIGHT_BYTES ? "bytes" : "count");
    json_put_text(out, "counter", counter);
}

void flame_put_json(Text *out, const CallTree *tree, FlameColouring *colouring, const char *first_series,
                    const char *second_series) {
    json_open(out, "tree", '{');
    put_frames(out, tree);
    JSON_PUT_COLUMN(out, "parent", &tree->nodes, parent);
    json_open(out, "palette", '[');
    for (size_t i = 0; i < COUNT_OF(palette); i++) {
        json_put_text(out, NULL, palette[i]);
    }
    text_add(out, "],\"fill\":[");
    TreeNode *totals = call_tree_totals(tree);
    for (size_t node = 0; node < tree->nodes.count; node++) {
        json_put_integer(out, NULL, colouring(tree, &totals[node]));
    }
    free(totals);
    text_add(out, "]}");
    JSON_PUT_COLUMN(out, first_series, &tree->nodes, weight[0]);
    if (second_series) {
        JSON_PUT_COLUMN(out, second_series, &tree->nodes, weight[1]);
    }
}
