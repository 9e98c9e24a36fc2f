/* `tree`, `callers` and `callees`: who calls whom, pruned to what matters. */
#include "base/units.h"
#include "report/analysis/stacks/blame.h"
#include "report/analysis/stacks/outline.h"
#include "report/views/calls/call_tree.h"
#include "report/views/grouping.h"
#include "report/views/regrouping.h"
#include "report/wording/stack_words.h"

typedef enum { WHOLE_TREE, CALLERS, CALLEES } Direction;

/* In percent: how far branches are pruned before chains of callees are folded too, and at most. */
enum { MOST_PRUNED_UNFOLDED = 3, MOST_PRUNED = 20, MOST_OWN_CALLERS = 8 };

typedef struct {
    Report *report;
    Direction direction;
    Profile profile;
    GroupKeys keys;
    Regrouping *regrouping;
    PathTree tree;
    PathTree own_callers; /* where a direct caller is not the program's own: the nearest that is */
    uint32_t most_levels;
    int64_t own_weight;
    double least_percent;
} Tree;

static bool is_focus(Tree *tree, const CatalogStack *stack, uint32_t depth) {
    return scope_keeps_function(tree->report->scope, stack->frames[depth]->function);
}

static void add_own_caller(Tree *tree, const ProfileEntry *entry, uint32_t caller) {
    uint32_t own = blamed_from(entry->stack, caller);
    if (!frame_is_own(entry->stack->frames[caller]) && frame_is_own(entry->stack->frames[own])) {
        path_tree_add(&tree->own_callers, entry, own, 1, true);
    }
}

/* Adds the callers or callees that begin at `next`, by the keys, and returns the length of that path. Merging
 * frames can make a recursive function's paths the same, so one as long as the entry's last is not added. */
static uint32_t add_regrouped(Tree *tree, ProfileEntry *entry, uint32_t next, uint32_t last_length) {
    const CatalogStack *stack = entry->stack;
    const CatalogStack *path =
        tree->direction == CALLERS
            ? regroup_callers(tree->regrouping, stack, next, entry->thread, entry->cpu)
            : regroup_stack(tree->regrouping, stack, next + 1, entry->thread, entry->cpu);
    if (path->depth != last_length) {
        entry->stack = path;
        path_tree_add(&tree->tree, entry, path->depth - 1, MIN(path->depth, tree->most_levels), false);
        entry->stack = stack;
    }
    return path->depth;
}

static void add_entry(Tree *tree, ProfileEntry *entry) {
    const CatalogStack *stack = entry->stack;
    if (tree->direction == WHOLE_TREE) {
        uint32_t root = stack->depth - 1;
        while (root > 0 && !is_focus(tree, stack, root)) {
            root--;
        }
        if (tree->keys.count) {
            entry->stack = regroup_stack(tree->regrouping, stack, root + 1, entry->thread, entry->cpu);
            root = entry->stack->depth - 1;
        }
        path_tree_add(&tree->tree, entry, root, MIN(root + 1, tree->most_levels), false);
        return;
    }
    /* For a module, the calls that cross its edge are of interest, not those within it. */
    bool skips_own = tree->report->request->filters.functions.count == 0;
    tree->own_weight += is_focus(tree, stack, 0) ? entry->weight : 0;
    for (uint32_t depth = 0, last_length = 0; depth < stack->depth; depth++) {
        uint32_t beyond = tree->direction == CALLERS ? stack->depth - 1 - depth : depth;
        uint32_t next = tree->direction == CALLERS ? depth + 1 : depth - 1;
        if (!beyond || !is_focus(tree, stack, depth) || (skips_own && is_focus(tree, stack, next))) {
            continue;
        }
        if (tree->keys.count) {
            last_length = add_regrouped(tree, entry, next, last_length);
        } else {
            path_tree_add(&tree->tree, entry, next, MIN(beyond, tree->most_levels),
                          tree->direction == CALLERS);
            if (tree->direction == CALLERS && tree->most_levels == 1) {
                add_own_caller(tree, entry, next);
            }
        }
    }
}

static void add_columns(const Tree *tree) {
    Table *table = tree->report->table;
    table_column(table, "inclusive_percent", "Inc%", COLUMN_PERCENT);
    table_weight_column(table, &tree->profile, "inclusive", "Inc");
    table_weight_column(table, &tree->profile, "exclusive", tree->direction == CALLERS ? NULL : "Exc");
    table_column(table, "samples", NULL, COLUMN_COUNT);
    table_column(table, "id", NULL, COLUMN_PLAIN);
    table_column(table, "parent_id", NULL, COLUMN_PLAIN);
    table_column(table, "depth", NULL, COLUMN_COUNT);
    table_column(table, "function", NULL, COLUMN_FUNCTION);
    table_column(table, "", "Function", COLUMN_FUNCTION);
    table_column(table, "module", "Module", COLUMN_PLAIN);
    table_inlined_columns(table);
}

static void add_rows(const Tree *tree, const Outline *outline) {
    Report *report = tree->report;
    Table *table = report->table;
    for (size_t i = 0; i < outline->rows.count; i++) {
        const OutlineRow *row = &outline->rows.items[i];
        if (!report_has_room(report)) {
            continue;
        }
        table_percent(table, row->node->inclusive, tree->profile.weight);
        table_integer(table, row->node->inclusive);
        table_integer(table, tree->direction == CALLERS ? 0 : row->node->exclusive);
        table_known(table, tree->profile.kind != PROFILE_VALUES, row->node->count);
        table_integer(table, (int64_t)i + 1);
        table_known(table, row->parent != 0, (int64_t)row->parent);
        table_integer(table, row->level);
        table_text(table, row->node->function->label);
        table_text(table, arena_printf(&report->arena, "%s%s", row->lines, row->node->function->label));
        table_text(table, catalog_module_name(row->node->function));
        table_inlined(table, row->node->frame_kinds);
    }
}

static void add_own_callers(Tree *tree) {
    path_tree_sort(&tree->own_callers);
    const PathNode *nodes = tree->own_callers.nodes.items;
    if (!nodes->first_child || tree->report->many) {
        return;
    }
    Table *section = table_section(tree->report->table, "own_callers");
    table_title(section, "The program's own functions behind the callers that are Windows or a runtime:");
    table_column(section, "inclusive_percent", "Inc%", COLUMN_PERCENT);
    table_weight_column(section, &tree->profile, "inclusive", "Inc");
    table_column(section, "function", "Function", COLUMN_FUNCTION);
    table_column(section, "module", "Module", COLUMN_PLAIN);
    for (uint32_t i = nodes->first_child; i; i = nodes[i].next_sibling) {
        table_percent(section, nodes[i].inclusive, tree->profile.weight);
        table_integer(section, nodes[i].inclusive);
        table_text(section, nodes[i].function->label);
        table_text(section, catalog_module_name(nodes[i].function));
    }
    table_keep(section, MOST_OWN_CALLERS);
    report_next_function(tree->report, nodes[nodes->first_child].frame);
}

static bool read_least_share(Tree *tree) {
    const ReportRequest *request = tree->report->request;
    const char *given = request->min_share;
    char *end = NULL;
    double percent = given ? strtod(given, &end) : tree->most_levels > 1 && request->limit ? 1 : 0;
    if (given && (end == given || (*end && strcmp(end, "%") != 0) || !(percent >= 0 && percent <= 100))) {
        return error_usage(tree->report->error, "--min takes a share such as 0.5%%, not `%s`.", given);
    }
    tree->least_percent = percent;
    return true;
}

/* A tree is pruned and folded until it fits, rather than losing its last branches to the limit. */
static Outline fitting_outline(Tree *tree) {
    double first_percent = tree->least_percent;
    bool may_prune = !tree->report->request->min_share && first_percent > 0;
    for (OutlineStyle style = {.is_flat = tree->most_levels == 1};;) {
        style.least_weight = (int64_t)((double)tree->profile.weight * tree->least_percent / 100);
        Outline outline = outline_of(&tree->tree, style);
        bool can_prune =
            may_prune && tree->least_percent < (style.folds_chains ? MOST_PRUNED : MOST_PRUNED_UNFOLDED);
        if (!tree->report->limit || outline.rows.count <= tree->report->limit ||
            (style.folds_chains && !can_prune)) {
            return outline;
        }
        outline_free(&outline);
        style.folds_chains |= !can_prune;
        tree->least_percent = can_prune ? tree->least_percent + 1 : first_percent;
    }
}

static void describe(const Tree *tree, const Outline *outline) {
    static const char *const names[] = {"Call tree of", "Callers behind", "Callees within"};
    Report *report = tree->report;
    report_title(report, "%s %s%s%s", names[tree->direction],
                 report_weight(report, &tree->profile, tree->profile.weight), tree->keys.count ? ", by " : "",
                 tree->keys.count ? group_keys_in_words(&report->arena, &tree->keys, tally_groups) : "");
    if (tree->direction == CALLEES) {
        table_title(report->table, "Its own code has %s (%.1f%%).",
                    report_weight(report, &tree->profile, tree->own_weight),
                    percent_of(tree->own_weight, tree->profile.weight));
    }
    if (outline->was_pruned || outline->was_folded) {
        table_title(report->table, "Branches under %g%% are left out%s; --min 0 shows all.",
                    tree->least_percent,
                    outline->was_folded ? ", and `...` stands for frames that only pass the time on" : "");
    }
}

/* The program's own function that has the most weight in itself and in the libraries that it calls. */
static const PathNode *hottest_own(Report *report, const Outline *outline) {
    const OutlineRow *rows = outline->rows.items;
    int64_t *passed_on = ARENA_ARRAY(&report->arena, int64_t, outline->rows.count + 1), most = -1;
    const PathNode *hottest = rows->node;
    for (size_t i = outline->rows.count; i-- > 0;) {
        bool is_own = frame_is_own(rows[i].node->frame);
        passed_on[rows[i].parent] += is_own ? rows[i].node->inclusive : passed_on[i + 1];
        if (is_own && rows[i].node->inclusive - passed_on[i + 1] >= most) {
            most = rows[i].node->inclusive - passed_on[i + 1];
            hottest = rows[i].node;
        }
    }
    return hottest;
}

static void suggest_next(const Tree *tree, const Outline *outline) {
    Report *report = tree->report;
    const PathNode *first = outline->rows.items->node;
    if (tree->keys.count) {
        report_next_in_scope(report, "tree", "%s",
                             report_profile_flags(report)[0] ? report_profile_flags(report) + 1 : NO_FLAGS);
    } else if (tree->direction == WHOLE_TREE) {
        report_next_function(report, hottest_own(report, outline)->frame);
    } else if (first->exclusive <= first->inclusive / 2 &&
               (tree->direction == CALLEES || !first->frame->file)) {
        report_next_in_scope(report, "callees", "--function %s%s",
                             report_quote(report, first->function->label), report_profile_flags(report));
    } else {
        report_next_function(report, first->frame);
    }
}

static bool read_keys(Tree *tree) {
    Report *report = tree->report;
    if (report_group_keys(report, tally_groups, &tree->keys) &&
        group_keys_check(&tree->keys, report_measure(report), report->error)) {
        tree->regrouping =
            regrouping_new(report->scope->catalog, &tree->keys, &report->request->tag_files, report->error);
    }
    return tree->regrouping != NULL;
}

static bool show_tree(Report *report, Direction direction) {
    const ReportRequest *request = report->request;
    if (direction != WHOLE_TREE && !request->filters.functions.count && !request->filters.modules.count) {
        return error_usage(report->error,
                           "say whose %s: --function NAME. `sonde report top` lists the names.",
                           direction == CALLERS ? "callers" : "callees");
    }
    uint64_t levels = request->depth ? request->depth : direction == WHOLE_TREE ? UINT32_MAX : 1;
    Tree tree = {.report = report, .direction = direction, .most_levels = (uint32_t)MIN(levels, UINT32_MAX)};
    if (request->group_by && !read_keys(&tree)) {
        return false;
    }
    if (tree.keys.count && direction != WHOLE_TREE) {
        tree.most_levels =
            (uint32_t)MIN((uint64_t)tree.most_levels + regrouping_levels(tree.regrouping), UINT32_MAX);
    }
    tree.profile = report_profile(report, group_keys_detail(&tree.keys));
    warn_about_cpus(report->table, &tree.keys, &tree.profile);
    group_keys_gather(&tree.keys, &tree.profile);
    for (size_t i = 0; i < tree.profile.entries.count; i++) {
        add_entry(&tree, &tree.profile.entries.items[i]);
    }
    path_tree_sort(&tree.tree);
    bool done = read_least_share(&tree);
    if (done) {
        Outline outline = fitting_outline(&tree);
        describe(&tree, &outline);
        add_columns(&tree);
        add_rows(&tree, &outline);
        add_own_callers(&tree);
        if (outline.rows.count) {
            suggest_next(&tree, &outline);
        }
        outline_free(&outline);
    }
    path_tree_free(&tree.own_callers);
    path_tree_free(&tree.tree);
    profile_free(&tree.profile);
    regrouping_free(tree.regrouping);
    return done;
}

bool view_call_tree(Report *report) {
    Tree pruning = {.report = report, .most_levels = UINT32_MAX};
    return read_least_share(&pruning) && show_call_tree(report, pruning.least_percent);
}

bool view_tree(Report *report) {
    if (report->request->label) {
        return error_usage(report->error,
                           "--label names probed calls by a captured field, so it needs --calls.");
    }
    return show_tree(report, WHOLE_TREE);
}

bool view_callers(Report *report) {
    return show_tree(report, CALLERS);
}

bool view_callees(Report *report) {
    return show_tree(report, CALLEES);
}
