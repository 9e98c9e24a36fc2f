/* `processes`, `threads` and `modules`: what there was, the busiest first. */
#include "base/map.h"
#include "report/views/view.h"
#include "report/wording/warnings.h"

typedef enum { OF_PROCESS, OF_THREAD, OF_MODULE } Owner;

/* The time of each process, thread or module, by its id. */
typedef struct {
    IntMap cpu_ns, wait_ns, idle_ns, ready_ns;
    bool has_samples, has_waits;
} Usage;

static uint64_t owner_of(const ProfileEntry *entry, Owner owner) {
    const CatalogModule *module = entry->stack->frames[0]->module;
    return (uint64_t)(owner == OF_MODULE   ? (module ? module->id : 0)
                      : owner == OF_THREAD ? entry->thread->id
                                           : entry->thread->process->id);
}

static void add_profile(Usage *usage, Scope *scope, ProfileKind kind, Owner owner) {
    Profile profile = profile_load(scope, kind, NULL);
    for (size_t i = 0; i < profile.entries.count; i++) {
        const ProfileEntry *entry = &profile.entries.items[i];
        IntMap *times = kind == PROFILE_CPU ? &usage->cpu_ns
                        : entry->idle       ? &usage->idle_ns
                                            : &usage->wait_ns;
        *int_map_slot(times, owner_of(entry, owner)) += (uint64_t)entry->weight;
    }
    profile_free(&profile);
}

static void add_ready_time(Usage *usage, Scope *scope, Owner owner) {
    for (Cursor row =
             trace_select(scope->trace, "SELECT thread_id, total(ready_ns) FROM t_wait WHERE ready_ns AND "
                                        "in_scope(thread_id, start_ns, stack_id) GROUP BY 1");
         cursor_next(&row);) {
        const CatalogThread *thread = catalog_thread(scope->catalog, cursor_integer(&row, 0));
        *int_map_slot(&usage->ready_ns, (uint64_t)(owner == OF_THREAD ? thread->id : thread->process->id)) +=
            (uint64_t)cursor_amount(&row, 1);
    }
}

static Usage start_inventory(Report *report, Owner owner) {
    Usage usage = {.has_samples = trace_has_source(report->trace, "samples"),
                   .has_waits = owner != OF_MODULE && trace_has_source(report->trace, "waits")};
    add_profile(&usage, report->scope, PROFILE_CPU, owner);
    if (usage.has_waits) {
        add_profile(&usage, report->scope, PROFILE_WAITS, owner);
        add_ready_time(&usage, report->scope, owner);
    }
    table_column(report->table, "cpu_ns", usage.has_samples ? "CPU" : NULL, COLUMN_NS);
    if (owner != OF_MODULE) {
        table_column(report->table, "wait_ns", usage.has_waits ? "Wait" : NULL, COLUMN_NS);
        table_column(report->table, "idle_ns", usage.has_waits ? "Idle" : NULL, COLUMN_NS);
        table_column(report->table, "ready_ns", usage.ready_ns.count ? "Ready" : NULL, COLUMN_NS);
    }
    return usage;
}

/* With a filter on stacks or times, only those that have some time in the scope are of interest. */
static bool is_active(const Report *report, const Usage *usage, uint64_t id) {
    const Filters *filters = &report->request->filters;
    bool narrowed = filters->modules.count || filters->functions.count || filters->during || filters->call;
    return !narrowed || int_map_find(&usage->cpu_ns, id) || int_map_find(&usage->wait_ns, id) ||
           int_map_find(&usage->idle_ns, id);
}

/* The row is the id, and then `columns` values to show. */
static void add_row(Report *report, const Usage *usage, Owner owner, const Cursor *row, int columns) {
    uint64_t id = (uint64_t)cursor_integer(row, 0);
    table_known(report->table, usage->has_samples, (int64_t)int_map_get(&usage->cpu_ns, id));
    if (owner != OF_MODULE) {
        table_known(report->table, usage->has_waits, (int64_t)int_map_get(&usage->wait_ns, id));
        table_known(report->table, usage->has_waits, (int64_t)int_map_get(&usage->idle_ns, id));
        table_known(report->table, usage->has_waits, (int64_t)int_map_get(&usage->ready_ns, id));
    }
    for (int i = 1; i <= columns; i++) {
        table_cursor_cell(report->table, row, i);
    }
}

static bool finish_inventory(Report *report, Usage *usage, const char *what) {
    report_title(report, "%s (%zu)%s", what, table_row_count(report->table),
                 usage->has_samples ? ", the busiest first" : "");
    int_map_free(&usage->cpu_ns);
    int_map_free(&usage->wait_ns);
    int_map_free(&usage->idle_ns);
    int_map_free(&usage->ready_ns);
    return !usage->has_samples || table_sort(report->table, STR("cpu_ns"), report->error);
}

/* An SQL condition: a lifetime meets the time range. */
static const char *lives_in_range(Report *report, const char *start, const char *end) {
    const Filters *filters = &report->request->filters;
    return arena_printf(&report->arena, "(%s < %lld) IS NOT FALSE AND (%s >= %lld) IS NOT FALSE", start,
                        (long long)(filters->to_ns ? filters->to_ns : INT64_MAX), end,
                        (long long)filters->from_ns);
}

static bool has_chosen_thread(Report *report, int64_t process_id) {
    bool found = report->request->filters.threads.count == 0;
    Cursor thread = {0};
    if (!found) {
        thread = trace_select(report->trace, "SELECT id FROM t_thread WHERE process_id = %lld",
                              (long long)process_id);
    }
    while (cursor_next(&thread)) {
        found |= scope_keeps_thread(report->scope, cursor_integer(&thread, 0));
    }
    return found;
}

static bool keeps_process(Report *report, int64_t id) {
    return scope_keeps_process(report->scope, catalog_process(report->scope->catalog, id)) &&
           has_chosen_thread(report, id);
}

bool view_processes(Report *report) {
    Usage usage = start_inventory(report, OF_PROCESS);
    table_column(report->table, "pid", "PID", COLUMN_PLAIN);
    table_column(report->table, "parent_pid", "Parent", COLUMN_PLAIN);
    table_column(report->table, "start_ns", "Start", COLUMN_NS);
    table_column(report->table, "end_ns", "End", COLUMN_NS);
    table_column(report->table, "exit_code", "Exit", COLUMN_PLAIN);
    table_column(report->table, "process", "Process", COLUMN_PLAIN);
    table_column(report->table, "path", NULL, COLUMN_PLAIN);
    table_column(report->table, "command_line", "Command line", COLUMN_PLAIN);
    for (Cursor row =
             trace_select(report->trace,
                          "SELECT id, pid, parent_pid, start_ns, end_ns, exit_code, name, path, command_line "
                          "FROM t_process WHERE %s",
                          lives_in_range(report, "start_ns", "end_ns"));
         cursor_next(&row);) {
        int64_t id = cursor_integer(&row, 0);
        if (keeps_process(report, id) && is_active(report, &usage, (uint64_t)id)) {
            add_row(report, &usage, OF_PROCESS, &row, 8);
        }
    }
    report_next_in_scope(report, "threads", NO_FLAGS);
    return finish_inventory(report, &usage, "Processes");
}

bool view_threads(Report *report) {
    Usage usage = start_inventory(report, OF_THREAD);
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
        if (scope_keeps_thread(report->scope, id) && is_active(report, &usage, (uint64_t)id)) {
            add_row(report, &usage, OF_THREAD, &row, 6);
        }
    }
    report_next_in_scope(report, "timeline", NO_FLAGS);
    return finish_inventory(report, &usage, "Threads");
}

/* From each module to how many of the scope's processes had it loaded. */
static IntMap count_loads(Report *report) {
    IntMap loads = {0}, kept_processes = {0};
    for (Cursor row =
             trace_select(report->trace, "SELECT DISTINCT module_id, process_id FROM t_load WHERE %s",
                          lives_in_range(report, "load_ns", "unload_ns"));
         cursor_next(&row);) {
        uint64_t *verdict = int_map_slot(&kept_processes, (uint64_t)cursor_integer(&row, 1));
        *verdict = *verdict ? *verdict : 1u + keeps_process(report, cursor_integer(&row, 1));
        *int_map_slot(&loads, (uint64_t)cursor_integer(&row, 0)) += *verdict - 1;
    }
    int_map_free(&kept_processes);
    return loads;
}

bool view_modules(Report *report) {
    Usage usage = start_inventory(report, OF_MODULE);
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
             trace_select(report->trace,
                          "SELECT id, name, version, size, symbols, symbols_note, path, pdb_path, pdb_guid, "
                          "pdb_age FROM t_module ORDER BY name");
         cursor_next(&row);) {
        uint64_t id = (uint64_t)cursor_integer(&row, 0), processes = int_map_get(&loads, id);
        bool ran = int_map_find(&usage.cpu_ns, id) != NULL;
        bool is_present = ran || (!report->request->filters.functions.count &&
                                  (processes || !scope_limits_threads_or_times(report->scope)));
        if (is_present && scope_keeps_module(report->scope, cursor_text(&row, 1))) {
            add_row(report, &usage, OF_MODULE, &row, 9);
            table_integer(report->table, (int64_t)processes);
        }
    }
    int_map_free(&loads);
    report_next_in_scope(report, "top", "--group-by module");
    return finish_inventory(report, &usage, "Modules");
}
