/* Folded stacks: frames from the root, joined by ";", then a space and a number. The format has no
 * escapes. */
#include "trace/folded.h"
#include "base/units.h"
#include "report/export/export.h"
#include "report/export/flame.h"

static void append_name(Text *out, const char *name) {
    for (; *name; name++) {
        text_char(out, (char)(*name == ';' ? ':' : *name));
    }
}

static void append_stack(Text *out, const CallTree *tree, const NodePath *path) {
    for (size_t depth = 0; depth < path->count; depth++) {
        const TreeFrame *frame = &tree->frames.items[tree->nodes.items[path->items[depth]].frame];
        text_add(out, depth ? ";" : "");
        append_name(out, frame->module);
        text_add(out, frame->module[0] ? "!" : "");
        append_name(out, frame->name);
    }
}

/* A count as it was imported, with its fraction. `count_ns` is a power of ten. */
static void append_imported_count(Text *out, int64_t weight_ns, int64_t count_ns) {
    text_i64(out, weight_ns / count_ns);
    text_add(out, weight_ns % count_ns ? "." : "");
    for (int64_t rest = weight_ns % count_ns, place = count_ns / 10; rest && place; place /= 10) {
        text_i64(out, rest / place);
        rest %= place;
    }
}

void export_as_folded(Export *export) {
    Profile profile = export_measure(export);
    CallTree tree = call_tree_new();
    call_tree_add_profile(&tree, &profile, 0, export_divides_by_program(export, &profile));
    profile_free(&profile);
    free(flame_arrange(&tree, SIZE_MAX, export->remarks));
    int64_t count_ns = export->measure == PROFILE_CPU ? folded_count_ns(export->scope->trace) : 0;
    NodePath path = {0};
    for (uint32_t i = 1; i < tree.nodes.count; i++) {
        const TreeNode *node = &tree.nodes.items[i];
        if (node->count[0]) {
            call_tree_path(&tree, i, &path);
            append_stack(&export->out, &tree, &path);
            text_char(&export->out, ' ');
            if (count_ns) {
                append_imported_count(&export->out, node->weight[0], count_ns);
            } else {
                text_i64(&export->out, export->measure == PROFILE_CPU ? node->count[0]
                                       : export->measure == PROFILE_WAITS
                                           ? (node->weight[0] + NS_PER_US / 2) / NS_PER_US
                                           : node->weight[0]);
            }
            text_char(&export->out, '\n');
            export_flush(export);
        }
    }
    vector_free(&path);
    call_tree_free(&tree);
}
