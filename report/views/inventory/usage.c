#include "report/views/inventory/usage.h"

#include "report/analysis/group_rows.h"
#include "report/wording/warnings.h"

static uint64_t owner_of(const ProfileEntry *entry, Owner owner) {
    const CatalogModule *module = entry->stack->frames[0]->module;
    return (uint64_t)(owner == OF_MODULE   ? (module ? module->id : 0)
                      : owner == OF_THREAD ? entry->thread->id
                                           : entry->thread->process->id);
}

static void add_profile(Usage *usage, Report *report, ProfileKind kind, Owner owner) {
    Profile profile =
        profile_load_in_detail(report->scope, kind, NULL, owner == OF_MODULE ? DETAIL_STACK : DETAIL_THREAD);
    for (size_t i = 0; i < profile.entries.count; i++) {
        const ProfileEntry *entry = &profile.entries.items[i];
        IntMap *times = kind == PROFILE_CPU ? &usage->cpu_ns
                        : entry->idle       ? &usage->idle_ns
                                            : &usage->wait_ns;
        *int_map_slot(times, owner_of(entry, owner)) += (uint64_t)entry->weight;
    }
    warn_about_overhead(report->table, &profile);
    profile_free(&profile);
}

static void add_ready_time(Usage *usage, Scope *scope, Owner owner) {
    for (Cursor row = trace_select(scope->trace,
                                   "SELECT thread_id, total(ready_ns) FROM %s WHERE ready_ns AND "
                                   "in_scope(thread_id, start_ns, stack_id) GROUP BY 1",
                                   group_rows(scope, "t_wait").sql);
         cursor_next(&row);) {
        const CatalogThread *thread = catalog_thread(scope->catalog, cursor_integer(&row, 0));
        *int_map_slot(&usage->ready_ns, (uint64_t)(owner == OF_THREAD ? thread->id : thread->process->id)) +=
            (uint64_t)cursor_amount(&row, 1);
    }
}

Usage inventory_start(Report *report, Owner owner) {
    Usage usage = {.owner = owner,
                   .has_samples = trace_has_source(report->trace, "samples"),
                   .has_waits = owner != OF_MODULE && !scope_is_one_cpu(report->scope) &&
                                trace_has_source(report->trace, "waits")};
    add_profile(&usage, report, PROFILE_CPU, owner);
    if (usage.has_waits) {
        add_profile(&usage, report, PROFILE_WAITS, owner);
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

bool inventory_lists(const Report *report, const Usage *usage, uint64_t id) {
    const Filters *filters = &report->request->filters;
    bool narrowed = filters->modules.count || filters->functions.count || filters->during || filters->call ||
                    scope_is_one_cpu(report->scope);
    return !narrowed || int_map_find(&usage->cpu_ns, id) || int_map_find(&usage->wait_ns, id) ||
           int_map_find(&usage->idle_ns, id);
}

void usage_add(Usage *usage, uint64_t to, uint64_t from) {
    IntMap *all[] = {&usage->cpu_ns, &usage->wait_ns, &usage->idle_ns, &usage->ready_ns};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        uint64_t time_ns = int_map_get(all[i], from);
        amount_add((int64_t *)int_map_slot(all[i], to), (int64_t)time_ns);
    }
}

void table_usage(Table *table, const Usage *usage, uint64_t id) {
    table_known(table, usage->has_samples, (int64_t)int_map_get(&usage->cpu_ns, id));
    if (usage->owner != OF_MODULE) {
        table_known(table, usage->has_waits, (int64_t)int_map_get(&usage->wait_ns, id));
        table_known(table, usage->has_waits, (int64_t)int_map_get(&usage->idle_ns, id));
        table_known(table, usage->has_waits, (int64_t)int_map_get(&usage->ready_ns, id));
    }
}

void inventory_row(Report *report, const Usage *usage, const Cursor *row, int columns) {
    table_usage(report->table, usage, (uint64_t)cursor_integer(row, 0));
    for (int i = 1; i <= columns; i++) {
        table_cursor_cell(report->table, row, i);
    }
}

void usage_free(Usage *usage) {
    int_map_free(&usage->cpu_ns);
    int_map_free(&usage->wait_ns);
    int_map_free(&usage->idle_ns);
    int_map_free(&usage->ready_ns);
}

bool inventory_finish(Report *report, Usage *usage, const char *what) {
    report_title(report, "%s (%zu)%s", what, table_row_count(report->table),
                 usage->has_samples ? ", the busiest first" : "");
    usage_free(usage);
    return !usage->has_samples || table_sort(report->table, STR("cpu_ns"), report->error);
}

const char *lives_in_range(Report *report, const char *start, const char *end) {
    const Filters *filters = &report->request->filters;
    return arena_printf(&report->arena, "(%s < %lld) IS NOT FALSE AND (%s >= %lld) IS NOT FALSE", start,
                        (long long)(filters->to_ns ? filters->to_ns : INT64_MAX), end,
                        (long long)filters->from_ns);
}

IntMap inventory_processes(Report *report) {
    IntMap kept = {0};
    bool chooses_threads = report->request->filters.threads.count;
    for (Cursor row = trace_select(report->trace, "%s",
                                   chooses_threads ? "SELECT process_id, id FROM t_thread"
                                                   : "SELECT id FROM t_process UNION SELECT 0");
         cursor_next(&row);) {
        int64_t id = cursor_integer(&row, 0);
        if (chooses_threads
                ? scope_keeps_thread(report->scope, cursor_integer(&row, 1))
                : scope_keeps_process(report->scope, catalog_process(report->scope->catalog, id))) {
            int_map_slot(&kept, (uint64_t)id);
        }
    }
    return kept;
}
