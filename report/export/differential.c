#include "report/export/differential.h"

#include "base/arena.h"
#include "report/export/svg.h"

/* Adds the mean of the runs. One that cannot be read has had its warning from the diff. */
static void add_side(CallTree *tree, const StringList *paths, const Filters *filters, int series) {
    int64_t runs = 0;
    for (size_t i = 0; i < paths->count; i++) {
        Error ignored;
        Scope *scope = scope_open(paths->items[i], filters, &ignored);
        if (scope) {
            Profile cpu = profile_load(scope, PROFILE_CPU, NULL);
            call_tree_add_profile(tree, &cpu, series, false);
            call_tree_leave_trace(tree);
            profile_free(&cpu);
            scope_close(scope);
            runs++;
        }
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
    add_side(&tree, &request->paths[AFTER], &request->filters, 0);
    add_side(&tree, &request->paths[BEFORE], &request->filters, 1);
    SvgPicture picture = {
        .title = arena_printf(&arena, "From %s to %s", request->words[BEFORE], request->words[AFTER]),
        .subtitle = "CPU time. Red frames grew, blue ones shrank, and grey ones are within sampling noise.",
        .differential = true,
        .remarks = table};
    svg_write(&tree, &picture, out);
    call_tree_free(&tree);
    arena_free(&arena);
}
