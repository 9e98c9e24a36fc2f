/* What views call to build their tables: titles, next commands, rows and profiles. See view.h. */
#include "base/units.h"
#include "report/table/quote.h"
#include "report/table/shorten.h"
#include "report/views/view.h"
#include "report/wording/scope_words.h"
#include "report/wording/warnings.h"
#include "report/wording/weight_words.h"

#include <sqlite3.h>

void report_title(Report *report, const char *format, ...) {
    Text title = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&title, format, arguments);
    va_end(arguments);
    scope_describe(report->scope, &title);
    table_title(report->table, "%s.", text_cstr(&title));
    text_free(&title);
}

const char *report_quote(Report *report, const char *word) {
    Text quoted = {0};
    quote_for_shell(&quoted, str_from(shorten_name(&report->arena, word)));
    const char *kept = arena_str(&report->arena, text_str(&quoted));
    text_free(&quoted);
    return kept;
}

static PRINTF_LIKE(4, 0) void suggest_command(Report *report, const char *view, bool in_scope,
                                              const char *format, va_list arguments) {
    Text command = {0};
    text_printf(&command, "sonde report %s %s ", view, report_quote(report, trace_path(report->trace)));
    text_vprintf(&command, format, arguments);
    text_truncate(&command, str_trim(text_str(&command)).size);
    if (in_scope) {
        scope_append_flags(report->scope, &command);
    }
    table_next(report->table, "%s", text_cstr(&command));
    text_free(&command);
}

void report_next(Report *report, const char *view, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    suggest_command(report, view, false, format, arguments);
    va_end(arguments);
}

void report_next_in_scope(Report *report, const char *view, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    suggest_command(report, view, true, format, arguments);
    va_end(arguments);
}

void report_next_function(Report *report, const CatalogFrame *frame) {
    report_next_in_scope(report, frame->file ? "lines" : "callers", "--function %s%s",
                         report_quote(report, frame->function->label), report_profile_flags(report));
}

void table_cursor_cell(Table *table, const Cursor *row, int column) {
    switch (sqlite3_column_type(row->statement, column)) {
    case SQLITE_NULL:
        table_null(table);
        break;
    case SQLITE_INTEGER:
        table_integer(table, cursor_integer(row, column));
        break;
    case SQLITE_FLOAT:
        table_real(table, sqlite3_column_double(row->statement, column));
        break;
    default:
        table_str(table, cursor_str(row, column));
    }
}

bool report_has_room(Report *report) {
    bool has_room = !report->limit || table_row_count(report->table) < report->limit;
    table_omit(report->table, !has_room);
    return has_room;
}

void report_names_stack(Report *report, int64_t stack_id, int64_t events) {
    Profile *named = &report->named_stacks;
    if (stack_id) {
        vector_push(&named->entries, (ProfileEntry){.stack = catalog_stack(report->scope->catalog, stack_id),
                                                    .weight = events,
                                                    .count = events});
        named->weight = named->count += events;
    }
}

void report_rows(Report *report, Cursor rows) {
    while (cursor_next(&rows)) {
        if (report_has_room(report)) {
            for (int i = 0; i < sqlite3_column_count(rows.statement); i++) {
                table_cursor_cell(report->table, &rows, i);
            }
        }
    }
}

static void warn_about_counter(Report *report) {
    Cursor names = trace_select(report->trace,
                                "SELECT group_concat(DISTINCT name) FROM t_counter WHERE kind = 'sample'");
    if (cursor_next(&names) && !cursor_is_null(&names, 0)) {
        table_warn(report->table, "No samples of `%s` are in this scope. The trace has samples of: %s.",
                   report->request->counter, cursor_text(&names, 0));
    }
    cursor_close(&names);
}

ProfileKind report_measure(const Report *report) {
    const ReportRequest *request = report->request;
    return request->weight                   ? PROFILE_VALUES
           : request->counter                ? PROFILE_COUNTER
           : request->waits || request->idle ? PROFILE_WAITS
                                             : PROFILE_CPU;
}

Profile report_profile(Report *report, ProfileDetail detail) {
    const ReportRequest *request = report->request;
    ProfileKind kind = report_measure(report);
    warn_about_source(report->table, report->scope, profile_source(kind));
    Profile profile = profile_load_in_detail(report->scope, kind,
                                             request->weight ? request->weight : request->counter, detail);
    if (profile.idle_weight && !request->idle) {
        table_warn(report->table, "%s of waits by idle threads are left out; --idle includes them.",
                   format_duration(profile.idle_weight).text);
        profile_drop_idle(&profile);
    }
    if (kind == PROFILE_COUNTER && profile.count == 0) {
        warn_about_counter(report);
    }
    warn_about_stacks(report->table, &profile);
    return profile;
}

const char *report_profile_flags(Report *report) {
    const ReportRequest *request = report->request;
    if (request->weight) {
        return arena_printf(&report->arena, " --weight %s", report_quote(report, request->weight));
    }
    if (request->counter) {
        return arena_printf(&report->arena, " --counter %s", report_quote(report, request->counter));
    }
    return request->idle ? " --idle" : request->waits ? " --waits" : "";
}

const char *report_weight(Report *report, const Profile *profile, int64_t weight) {
    if (profile->kind == PROFILE_COUNTER) {
        return arena_printf(&report->arena, "%s %s", format_count((uint64_t)weight).text,
                            report->request->counter);
    }
    return arena_printf(&report->arena, "%s of %s", format_weight(profile->unit, weight).text,
                        profile->kind == PROFILE_VALUES ? report->request->weight
                        : profile->kind == PROFILE_CPU  ? "CPU"
                                                        : "waits");
}

void table_weight_column(Table *table, const Profile *profile, const char *name, const char *heading) {
    table_unit_column(table, profile->unit, name, heading);
}
