#include "report/export/differential.h"

#include "base/arena.h"
#include "report/export/svg.h"
#include "report/views/regrouping.h"
#include "report/wording/open_scope.h"

/* Adds the mean of the runs. One that cannot be read has had its warning from the diff. */
static void add_side(CallTree *tree, const DiffRequest *request, const DiffOutcome *outcome, int side,
                     int series) {
    enum {
        EXACT_AS_SAMPLES = 10000
    }; /* a frame is grey within its sampling noise, and an aggregate has none */
    const StringList *paths = &request->paths[side];
    int64_t runs = 0;
    for (size_t i = 0; i < paths->count; i++) {
        Error ignored;
        Scope *scope = scope_open(paths->items[i], &request->filters, &ignored);
        Regrouping *regrouping =
            scope ? regrouping_new(scope->catalog, &request->keys, &request->tag_files, &ignored) : NULL;
        if (regrouping) {
            Profile profile = profile_load_in_detail(scope, request->weight ? PROFILE_VALUES : PROFILE_CPU,
                                                     request->weight, group_keys_detail(&request->keys));
            regrouping_pair_runs(regrouping, outcome->renamed[BEFORE], outcome->renamed[AFTER]);
            regroup_profile(regrouping, &profile);
            for (size_t entry = 0; request->weight && entry < profile.entries.count; entry++) {
                profile.entries.items[entry].count = EXACT_AS_SAMPLES;
            }
            call_tree_add_profile(tree, &profile, series, false);
            call_tree_leave_trace(tree);
            profile_free(&profile);
            runs++;
        }
        regrouping_free(regrouping);
        scope_close(scope);
    }
    for (size_t node = 0; runs && node < tree->nodes.count; node++) {
        tree->nodes.items[node].weight[series] /= runs;
    }
}

void differential_write(const DiffRequest *request, const DiffOutcome *outcome, Table *table, Text *out) {
    Arena arena = {0};
    CallTree tree = call_tree_new();
    tree.module_alias[0] = outcome->renamed[BEFORE];
    tree.module_alias[1] = outcome->renamed[AFTER];
    add_side(&tree, request, outcome, AFTER, 0);
    add_side(&tree, request, outcome, BEFORE, 1);
    SvgPicture picture = {
        .title = arena_printf(&arena, "From %s to %s", request->words[BEFORE], request->words[AFTER]),
        .subtitle =
            arena_printf(&arena, "%s. Red frames grew, blue ones shrank, and grey ones are within noise.",
                         request->weight ? request->weight : "CPU time"),
        .unit = outcome->unit,
        .counter = request->weight,
        .differential = true,
        .remarks = table};
    svg_write(&tree, &picture, out);
    call_tree_free(&tree);
    arena_free(&arena);
}
