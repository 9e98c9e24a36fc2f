/* `path`: the critical path of the run, of a range of time or of one call. */
#include "base/units.h"
#include "report/analysis/stacks/blame.h"
#include "report/views/grouping.h"
#include "report/wording/path_words.h"
#include "report/wording/warnings.h"

/* `usual` is the thread of steps that have none. */
static void add_steps(Table *table, const CriticalPath *path, const CatalogThread *usual) {
    const GroupKeys *keys = &path->keys;
    if (!keys->count) {
        table_path_steps(table, path, 1);
        return;
    }
    bool by_function = group_keys_have(keys, BY_FUNCTION),
         by_module = by_function || group_keys_have(keys, BY_MODULE);
    table_column(table, "kind", "Kind", COLUMN_PLAIN);
    table_column(table, "time_ns", "Time", COLUMN_NS);
    table_column(table, "percent", "Share", COLUMN_PERCENT);
    table_owner_columns(table, keys, "thread", "Thread");
    table_column(table, "function", by_function ? "Function" : NULL, COLUMN_FUNCTION);
    table_column(table, "module", by_module ? "Module" : NULL, COLUMN_PLAIN);
    for (size_t i = 0; i < path->steps.count; i++) {
        const PathStep *step = &path->steps.items[i];
        table_text(table, step_kind_name(step->kind));
        table_integer(table, step->time_ns);
        table_percent(table, step->time_ns, path->total_ns);
        table_owner(table, keys, step->member ? step->member : usual, CPU_UNKNOWN);
        table_blamed(table, by_function ? step->stack : NULL);
        table_text(table,
                   by_module && step->stack ? catalog_module_name(blamed_function(step->stack)) : NULL);
    }
}

static bool read_keys(Report *report, GroupKeys *keys) {
    static const char *const choices[] = {"function", "module", "thread", "process", "program", NULL};
    GroupKeys given = {0};
    if (report->request->group_by && !report_group_keys(report, choices, &given)) {
        return false;
    }
    *keys = group_keys_among(&given, choices);
    return true;
}

static void add_path(Report *report, Histories *histories, Span span, GroupKeys keys) {
    CriticalPath path = {.excluding = report->scope, .keys = keys};
    critical_path_follow(&path, histories, span);
    critical_path_finish(&path);
    const CatalogThread *thread = catalog_thread(report->scope->catalog, span.thread_id);
    report_title(report, "The critical path of thread %lld of %s, %s long", (long long)thread->tid,
                 thread->process->name, format_duration(path.total_ns).text);
    table_title(report->table,
                "Each wait gives way to what the thread that ended it was doing. CPU times%s are estimates.",
                path.is_estimated ? " and some waits" : "");
    add_steps(report->table, &path, thread);
    table_path_links(report->table, &path, path.total_ns / 100);
    for (size_t i = 0; i < path.steps.count; i++) {
        report_names_stack(report, path.steps.items[i].stack ? path.steps.items[i].stack->id : 0, 1);
    }
    report_next_in_scope(report, "locks", NO_FLAGS);
    critical_path_free(&path);
}

bool view_path(Report *report) {
    const Filters *filters = &report->request->filters;
    if (filters->during || filters->modules.count || filters->functions.count) {
        return error_usage(report->error,
                           "`path` follows one stretch of time, so it takes no --during, --module or "
                           "--function.\nChoose the stretch with --call, or with --from, --to and --thread.");
    }
    GroupKeys keys;
    if (!read_keys(report, &keys)) {
        return false;
    }
    warn_about_source(report->table, report->scope, "samples");
    Histories *histories = histories_load(report->scope);
    warn_about_wakers(report->table, report->trace, histories);
    Span span;
    if (critical_path_span(report->scope, histories, &span)) {
        add_path(report, histories, span, keys);
    } else {
        add_steps(report->table, &(CriticalPath){.keys = keys}, NULL);
    }
    histories_free(histories);
    return true;
}
