/* `path`: the critical path of the run, of a range of time or of one call. */
#include "base/units.h"
#include "report/views/view.h"
#include "report/wording/path_words.h"
#include "report/wording/warnings.h"

static void add_path(Report *report, Histories *histories, Span span) {
    CriticalPath path = {.excluding = report->scope};
    critical_path_follow(&path, histories, span);
    critical_path_finish(&path);
    const CatalogThread *thread = catalog_thread(report->scope->catalog, span.thread_id);
    report_title(report, "The critical path of thread %lld of %s, %s long", (long long)thread->tid,
                 thread->process->name, format_duration(path.total_ns).text);
    table_title(report->table,
                "Each wait gives way to what the thread that ended it was doing. CPU times%s are estimates.",
                path.is_estimated ? " and some waits" : "");
    table_path_steps(report->table, &path, 1);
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
    warn_about_source(report->table, report->scope, "samples");
    warn_about_wakers(report->table, report->trace);
    Histories *histories = histories_load(report->scope);
    Span span;
    if (critical_path_span(report->scope, histories, &span)) {
        add_path(report, histories, span);
    } else {
        table_path_steps(report->table, &(CriticalPath){0}, 0);
    }
    histories_free(histories);
    return true;
}
