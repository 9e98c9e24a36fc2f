/* `threads`: which there were, the busiest first. */
#include "report/views/inventory/usage.h"

bool view_threads(Report *report) {
    Usage usage = inventory_start(report, OF_THREAD);
    table_column(report->table, "process", "Process", COLUMN_PLAIN);
    table_column(report->table, "pid", "PID", COLUMN_PLAIN);
    table_column(report->table, "tid", "TID", COLUMN_PLAIN);
    table_column(report->table, "start_ns", "Start", COLUMN_NS);
    table_column(report->table, "end_ns", "End", COLUMN_NS);
    table_column(report->table, "name", "Name", COLUMN_PLAIN);
    for (Cursor row =
             trace_select(report->trace,
                          "SELECT t.id, p.name, p.pid, t.tid, t.start_ns, t.end_ns, t.name FROM t_thread t "
                          "LEFT JOIN t_process p ON p.id = t.process_id WHERE %s",
                          lives_in_range(report, "t.start_ns", "t.end_ns"));
         cursor_next(&row);) {
        int64_t id = cursor_integer(&row, 0);
        if (scope_keeps_thread(report->scope, id) && inventory_lists(report, &usage, (uint64_t)id)) {
            inventory_row(report, &usage, &row, 6);
        }
    }
    report_next_in_scope(report, "timeline", NO_FLAGS);
    return inventory_finish(report, &usage, "Threads");
}
