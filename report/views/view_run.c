/* Runs a view on one trace or many, and applies the flags that all views share. */
#include "report/views/view.h"

#include "report/table/many.h"
#include "report/views/division.h"
#include "report/wording/open_scope.h"
#include "report/wording/warnings.h"
#include "report/wording/weight_refusals.h"

typedef struct {
    const View *view;
    const ReportRequest *request;
    bool many;
} Question;

static bool arrange(Table *table, const ReportRequest *request, Error *error) {
    for (size_t i = 0; i < request->show.count; i++) {
        for (Str names = str_from(request->show.items[i]); names.size;) {
            if (!table_show(table, str_next(&names, ','), error)) {
                return false;
            }
        }
    }
    for (size_t i = 0; i < request->where.count; i++) {
        if (!table_where(table, str_from(request->where.items[i]), error)) {
            return false;
        }
    }
    if (request->sort && !table_sort(table, str_from(request->sort), error)) {
        return false;
    }
    table_keep(table, request->limit);
    return true;
}

static bool run_on_trace(const void *context, const char *path, Table *table, Error *error) {
    const Question *question = context;
    const ReportRequest *request = question->request;
    Scope *scope = scope_open(path, &request->filters, error);
    if (!scope || (request->weight && !aggregate_require_as_weight(scope, request->weight, error))) {
        scope_close(scope);
        return false;
    }
    Report report = {.request = request,
                     .scope = scope,
                     .trace = scope->trace,
                     .table = table,
                     .limit = request->sort || request->where.count ? 0 : request->limit,
                     .many = question->many,
                     .named_stacks.kind = PROFILE_EVENTS,
                     .error = error};
    warn_about_filters(table, scope);
    if (question->view->source) {
        warn_about_source(table, scope, question->view->source);
    }
    bool done = view_run_divided(question->view, &report);
    if (scope->lacks_source && table_row_count(table) == 0) {
        table_not_recorded(table);
    }
    warn_about_stacks(table, &report.named_stacks);
    scope_effects(scope)->has_folded &= !question->view->shows_no_frames;
    warn_about_slicing(table, scope);
    if (table_row_count(table) == 0 || table_next_commands(table)->count == 0) {
        table_drop_next(table);
        bool script_may_know = scope->lacks_source && trace_has_source(scope->trace, "aggregates");
        report_next(&report, script_may_know ? "aggregates" : "summary", NO_FLAGS);
    }
    done = trace_ok(scope->trace, error) && done && arrange(table, request, error);
    profile_free(&report.named_stacks);
    arena_free(&report.arena);
    scope_close(scope);
    return done;
}

bool view_run(const View *view, const ReportRequest *request, const StringList *paths, bool many,
              Table *table, Error *error) {
    if (view->run_across) {
        return view->run_across(request, paths, table, error) && arrange(table, request, error);
    }
    Question question = {request->calls && view->of_calls ? view->of_calls : view, request, many};
    if (!many) {
        return run_on_trace(&question, paths->items[0], table, error);
    }
    table_title(table, "`%s` of %zu trace%s.", view->name, paths->count, paths->count == 1 ? "" : "s");
    return ask_many_traces(paths, run_on_trace, &question, table, error) &&
           (!request->sort || table_sort(table, str_from(request->sort), error));
}

bool view_print(const View *view, const char *path, size_t limit, TableFormat format, ConsoleStream stream,
                Error *error) {
    const ReportRequest request = {.limit = limit};
    const StringList paths = {.items = &path, .count = 1};
    Table *table = table_new();
    Text text = {0};
    bool done = view_run(view, &request, &paths, false, table, error);
    if (done) {
        table_render(table, &(TableStyle){format, 0, console_width(stream), console_has_colour(stream)},
                     &text, &text);
        console_write(stream, text_str(&text));
    }
    text_free(&text);
    table_free(table);
    return done;
}
