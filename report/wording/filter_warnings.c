/* Tells a filter that matches nothing from a scope in which nothing happened. */
#include "base/suggest.h"
#include "base/units.h"
#include "report/wording/warnings.h"

typedef bool Matcher(Scope *scope, const Cursor *row);

static bool matches_process(Scope *scope, const Cursor *row) {
    return scope_keeps_process(scope, catalog_process(scope->catalog, cursor_integer(row, 1)));
}

static bool matches_thread(Scope *scope, const Cursor *row) {
    return scope_keeps_thread(scope, cursor_integer(row, 1));
}

/* The module's name and path are in two columns from `column` on. */
static const char *module_label(Scope *scope, const Cursor *row, int column) {
    const char *name = cursor_text(row, column);
    return name ? catalog_module_label(scope->catalog, name, cursor_text(row, column + 1)) : NULL;
}

static bool matches_module(Scope *scope, const Cursor *row) {
    return scope_keeps_module(scope, module_label(scope, row, 0));
}

/* The last column is the offset of a function that has no name. */
static bool matches_function(Scope *scope, const Cursor *row) {
    const char *module = module_label(scope, row, 1);
    Text name = {0};
    if (module && !cursor_is_null(row, 3)) {
        text_printf(&name, "%s+0x%llX", module, (long long)cursor_integer(row, 3));
    }
    bool matches = scope_keeps_name(scope, module, name.size ? name.data : cursor_text(row, 0));
    text_free(&name);
    return matches;
}

/* The query's first column is the name to suggest. False if it warned. */
static bool check(Table *table, Scope *scope, const char *what, const StringList *patterns, const char *query,
                  Matcher *matches) {
    if (patterns->count == 0) {
        return true;
    }
    Suggestions near = suggest_for(str_from(patterns->items[0]));
    for (Cursor row = trace_select(scope->trace, "%s", query); cursor_next(&row);) {
        if (matches(scope, &row)) {
            cursor_close(&row);
            return true;
        }
        suggest_offer(&near, cursor_str(&row, 0));
    }
    const char *phrase = suggest_phrase(&near);
    table_warn(table, "No %s in this trace matches `%s`%s", what, patterns->items[0],
               phrase[0] ? phrase : ". A name must match whole; * stands for any text.");
    return false;
}

void warn_about_filters(Table *table, Scope *scope) {
    static const char functions[] =
        "SELECT f.name, m.name, m.path, NULL FROM t_function f LEFT JOIN t_module m ON m.id = f.module_id "
        "UNION ALL SELECT function, module, module_path, NULL FROM t_probe "
        "UNION ALL SELECT f.name || parameters, m.name, m.path, NULL FROM t_parameters "
        "JOIN t_function f ON f.id = function_id LEFT JOIN t_module m ON m.id = f.module_id "
        "UNION ALL SELECT format('%s0x%X', m.name || '+', coalesce(entry_rva, rva)), m.name, m.path, "
        "coalesce(entry_rva, rva) FROM t_frame f LEFT JOIN t_unnamed_frame ON frame_id = f.id "
        "LEFT JOIN t_module m ON m.id = f.module_id WHERE function_id IS NULL";
    const Filters *filters = scope->filters;
    if (check(table, scope, "process", &filters->processes, "SELECT name, id FROM t_process",
              matches_process)) {
        check(table, scope, "thread", &filters->threads, "SELECT coalesce(name, tid), id FROM t_thread",
              matches_thread);
    }
    if (check(table, scope, "module", &filters->modules,
              "SELECT name, path FROM t_module UNION ALL SELECT module, module_path FROM t_probe",
              matches_module)) {
        check(table, scope, "function", &filters->functions, functions, matches_function);
    }
    int64_t duration_ns = trace_duration_ns(scope->trace);
    if (duration_ns && filters->from_ns > duration_ns) {
        table_warn(table, "--from is past the end of the trace, which lasts %s.",
                   format_duration(duration_ns).text);
    }
}

void warn_about_slicing(Table *table, const Scope *scope) {
    static const char advice[] = "A name must match whole; * stands for any text.";
    if (scope->filters->excluded.count && !scope_effects(scope)->has_excluded) {
        table_warn(table,
                   "--exclude changes nothing here: no stack or probe behind this result matches it. %s",
                   advice);
    }
    if (scope->filters->folded.count && !scope_effects(scope)->has_folded) {
        table_warn(table, "--fold changes nothing here: this result shows no frame that matches it. %s",
                   advice);
    }
}
