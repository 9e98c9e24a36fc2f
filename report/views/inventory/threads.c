/* `threads`: which there were, the busiest first; or summed by process or program. */
#include "report/views/grouping.h"
#include "report/views/inventory/usage.h"

/* The first column is the id. */
static Cursor select_threads(Report *report) {
    return trace_select(report->trace,
                        "SELECT t.id, p.name, p.pid, t.tid, t.start_ns, t.end_ns, t.name FROM t_thread t "
                        "LEFT JOIN t_process p ON p.id = t.process_id WHERE %s",
                        lives_in_range(report, "t.start_ns", "t.end_ns"));
}

static bool is_listed(Report *report, const Usage *usage, int64_t id) {
    return scope_keeps_thread(report->scope, id) && inventory_lists(report, usage, (uint64_t)id);
}

static void add_each(Report *report, const Usage *usage) {
    table_column(report->table, "process", "Process", COLUMN_PLAIN);
    table_column(report->table, "pid", "PID", COLUMN_PLAIN);
    table_column(report->table, "tid", "TID", COLUMN_PLAIN);
    table_column(report->table, "start_ns", "Start", COLUMN_NS);
    table_column(report->table, "end_ns", "End", COLUMN_NS);
    table_column(report->table, "name", "Name", COLUMN_PLAIN);
    for (Cursor row = select_threads(report); cursor_next(&row);) {
        if (is_listed(report, usage, cursor_integer(&row, 0))) {
            inventory_row(report, usage, &row, 6);
        }
    }
}

/* An owner's times are summed under the id of its first thread. */
static void add_sums(Report *report, Usage *usage, const GroupKeys *owners) {
    typedef struct {
        const CatalogThread *first;
        int64_t threads;
    } Sum;
    VECTOR(Sum) sums = {0};
    IntMap places = {0};
    for (Cursor row = select_threads(report); cursor_next(&row);) {
        const CatalogThread *thread = catalog_thread(report->scope->catalog, cursor_integer(&row, 0));
        if (!is_listed(report, usage, thread->id)) {
            continue;
        }
        uint64_t *place = int_map_slot(&places, group_keys_owner(owners, thread, CPU_UNKNOWN));
        if (*place) {
            usage_add(usage, (uint64_t)sums.items[*place - 1].first->id, (uint64_t)thread->id);
        } else {
            vector_push(&sums, (Sum){thread, 0});
            *place = sums.count;
        }
        sums.items[*place - 1].threads++;
    }
    table_column(report->table, "threads", "Threads", COLUMN_COUNT);
    table_owner_columns(report->table, owners, NULL, NULL);
    for (size_t i = 0; i < sums.count; i++) {
        table_usage(report->table, usage, (uint64_t)sums.items[i].first->id);
        table_integer(report->table, sums.items[i].threads);
        table_owner(report->table, owners, sums.items[i].first, CPU_UNKNOWN);
    }
    vector_free(&sums);
    int_map_free(&places);
}

bool view_threads(Report *report) {
    static const char *const choices[] = {"thread", "process", "program", NULL};
    GroupKeys keys;
    if (!report_group_keys(report, choices, &keys)) {
        return false;
    }
    GroupKeys owners = group_keys_among(&keys, choices);
    Usage usage = inventory_start(report, OF_THREAD);
    report_next_in_scope(report, "timeline", NO_FLAGS);
    if (group_keys_have(&owners, BY_THREAD)) {
        add_each(report, &usage);
        return inventory_finish(report, &usage, "Threads");
    }
    add_sums(report, &usage, &owners);
    return inventory_finish(report, &usage, group_keys_have(&owners, BY_PROCESS) ? "Processes" : "Programs");
}
