/* `modules`: which were loaded, the busiest first, and where their names come from. */
#include "report/views/inventory/usage.h"
#include "trace/store/packed_sql.h"

/* From each module to how many of the scope's processes had it loaded. */
static IntMap count_loads(Report *report) {
    IntMap loads = {0}, kept_processes = inventory_processes(report);
    for (Cursor row =
             trace_select(report->trace, "SELECT DISTINCT module_id, process_id FROM t_load WHERE %s",
                          lives_in_range(report, "load_ns", "unload_ns"));
         cursor_next(&row);) {
        *int_map_slot(&loads, (uint64_t)cursor_integer(&row, 0)) +=
            int_map_find(&kept_processes, (uint64_t)cursor_integer(&row, 1)) != NULL;
    }
    int_map_free(&kept_processes);
    return loads;
}

bool view_modules(Report *report) {
    Usage usage = inventory_start(report, OF_MODULE);
    IntMap loads = count_loads(report);
    table_column(report->table, "module", "Module", COLUMN_PLAIN);
    table_column(report->table, "version", "Version", COLUMN_PLAIN);
    table_column(report->table, "size", "Size", COLUMN_BYTES);
    table_column(report->table, "symbols", "Symbols", COLUMN_PLAIN);
    table_column(report->table, "symbols_note", "Note", COLUMN_PLAIN);
    table_column(report->table, "path", NULL, COLUMN_PLAIN);
    table_column(report->table, "pdb_path", NULL, COLUMN_PLAIN);
    table_column(report->table, "pdb_guid", NULL, COLUMN_PLAIN);
    table_column(report->table, "pdb_age", NULL, COLUMN_PLAIN);
    table_column(report->table, "processes", NULL, COLUMN_COUNT);
    for (Cursor row =
             trace_select(report->trace, "SELECT id, name, version, size, symbols, " SQL_SYMBOLS_NOTE
                                         ", path, pdb_path, pdb_guid, pdb_age FROM t_module ORDER BY name");
         cursor_next(&row);) {
        uint64_t id = (uint64_t)cursor_integer(&row, 0), processes = int_map_get(&loads, id);
        bool ran = int_map_find(&usage.cpu_ns, id) != NULL;
        bool is_present = ran || (!report->request->filters.functions.count &&
                                  (processes || !scope_limits_threads_or_times(report->scope)));
        if (is_present && scope_keeps_module(report->scope, cursor_text(&row, 1))) {
            inventory_row(report, &usage, &row, 9);
            table_integer(report->table, (int64_t)processes);
        }
    }
    int_map_free(&loads);
    report_next_in_scope(report, "top", "--group-by module");
    return inventory_finish(report, &usage, "Modules");
}
