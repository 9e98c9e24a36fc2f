#include "report/views/aggregates/aggregate_rows.h"

#include "base/path.h"
#include "report/table/shorten.h"

enum { FRAMES_SHOWN = 4 };

Cursor aggregate_rows(Report *report) {
    return trace_select(
        report->trace,
        "SELECT script, name, kind, unit, key, count, sum, min, max, stack_id, histogram,"
        " min(rowid) OVER (PARTITION BY script, name, kind) AS first"
        " FROM t_aggregate ORDER BY min(rowid) OVER (PARTITION BY script), first,"
        " CASE kind WHEN 'sum' THEN -sum WHEN 'min' THEN min WHEN 'max' THEN -max ELSE -count END, key");
}

bool aggregate_is_in_scope(Report *report, const Cursor *row) {
    return scope_keeps_stack(report->scope, cursor_integer(row, STACK));
}

const CatalogStack *aggregate_stack(Report *report, const Cursor *row) {
    return cursor_is_null(row, STACK) ? NULL
                                      : catalog_stack(report->scope->catalog, cursor_integer(row, STACK));
}

static bool is_among(const CatalogFrame *frame, const char *const *names) {
    for (; *names && strcmp(frame->function->label, *names) != 0; names++) {
    }
    return *names != NULL;
}

/* A C++ runtime that is linked in is part of the program, but no more its own than Windows is. */
static bool is_system(const CatalogFrame *frame) {
    static const char *const throwers[] = {
        "_CxxThrowException",        "__cxa_throw", "__cxa_rethrow", "_Unwind_RaiseException",
        "_Unwind_Resume_or_Rethrow", NULL};
    return (frame->module && frame->module->is_system) || is_among(frame, throwers);
}

/* Only start-up code calls it. */
static bool is_outermost(const CatalogFrame *frame, const CatalogFrame *caller) {
    static const char *const mains[] = {"main", "wmain", "WinMain", "wWinMain", NULL};
    return is_among(frame, mains) || strcmp(caller->function->label, "BaseThreadInitThunk") == 0;
}

const char *aggregate_stack_text(Report *report, const Cursor *row) {
    const CatalogStack *stack = aggregate_stack(report, row);
    if (!stack) {
        return NULL;
    }
    uint32_t first = 0;
    while (first < stack->depth && is_system(stack->frames[first])) {
        first++;
    }
    first = first < stack->depth ? first : 0;
    uint64_t most = report->request->depth ? report->request->depth : FRAMES_SHOWN;
    Text text = {0};
    bool has_place = false;
    for (uint32_t i = first; i < stack->depth && i - first < most; i++) {
        const CatalogFrame *frame = stack->frames[i];
        if (i > first && is_outermost(stack->frames[i - 1], frame)) {
            break;
        }
        text_printf(&text, "%s%s", i > first ? " < " : "",
                    shorten_name(&report->arena, frame->function->label));
        /* The leaf's line is where it faulted or where the function begins; its caller's is the call. */
        if (!has_place && frame->file && frame->line && (frame->is_return || i == first)) {
            text_printf(&text, " (%.*s:%u)", STR_ARG(path_name(str_from(frame->file))), frame->line);
            has_place = frame->is_return;
        }
    }
    const char *description = arena_str(&report->arena, text_str(&text));
    text_free(&text);
    return description;
}
