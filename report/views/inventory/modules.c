/* `modules`: which were loaded, the busiest first, and where their names come from. */
#include "report/analysis/group_rows.h"
#include "report/views/inventory/usage.h"
#include "trace/store/packed_sql.h"

/* From each module to how many of the scope's processes had it loaded. A thread or a processor loads none. */
static IntMap count_loads(Report *report) {
    const ScopeGroup *group = report->scope->group;
    if (group && (group->has_cpu || group->extent == GROUP_THREAD)) {
        return (IntMap){0};
    }
    /* Listing all processes for each group would take their square in time. */
    bool by_threads = report->request->filters.threads.count;
    IntMap loads = {0}, of_threads = by_threads ? inventory_processes(report) : (IntMap){0};
    for (Cursor row = trace_select(report->trace, "SELECT DISTINCT module_id, process_id FROM %s WHERE %s",
                                   group_rows(report->scope, "t_load").sql,
                                   lives_in_range(report, "load_ns", "unload_ns"));
         cursor_next(&row);) {
        int64_t process = cursor_integer(&row, 1);
        *int_map_slot(&loads, (uint64_t)cursor_integer(&row, 0)) +=
            by_threads ? int_map_find(&of_threads, (uint64_t)process) != NULL
                       : scope_keeps_process(report->scope, catalog_process(report->scope->catalog, process));
    }
    int_map_free(&of_threads);
    return loads;
}

/* An SQL condition that spares each group a pass over all modules. */
static const char *may_be_listed(Report *report, const IntMap *loaded, const IntMap *ran) {
    if (!report->scope->group) {
        return "1";
    }
    const IntMap *maps[] = {loaded, ran};
    Text ids = {0};
    for (size_t i = 0; i < COUNT_OF(maps); i++) {
        for (size_t at = 0; at < maps[i]->capacity; at++) {
            if (maps[i]->entries[at].used) {
                text_printf(&ids, ", %lld", (long long)maps[i]->entries[at].key);
            }
        }
    }
    const char *condition = arena_printf(&report->arena, "id IN (NULL%s)", text_cstr(&ids));
    text_free(&ids);
    return condition;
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
    for (Cursor row = trace_select(report->trace,
                                   "SELECT id, name, version, size, symbols, " SQL_SYMBOLS_NOTE
                                   ", path, pdb_path, pdb_guid, pdb_age FROM t_module WHERE %s ORDER BY name",
                                   may_be_listed(report, &loads, &usage.cpu_ns));
         cursor_next(&row);) {
        uint64_t id = (uint64_t)cursor_integer(&row, 0), processes = int_map_get(&loads, id);
        bool ran = int_map_find(&usage.cpu_ns, id) != NULL;
        bool is_present = ran || (!report->request->filters.functions.count &&
                                  (processes || !scope_limits_threads_or_times(report->scope)));
        if (is_present && scope_keeps_module(report->scope, cursor_text(&row, 1))) {
            inventory_row(report, &usage, &row, 9);
            table_known(report->table, processes || !report->scope->group, (int64_t)processes);
        }
    }
    int_map_free(&loads);
    report_next_in_scope(report, "top", "--group-by module");
    return inventory_finish(report, &usage, "Modules");
}
