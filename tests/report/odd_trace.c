#include "tests/report/odd_trace.h"

#include "base/json_reader.h"
#include "base/map.h"
#include "report/diff/diff.h"
#include "report/export/export.h"
#include "report/views/view.h"
#include "report/wording/open_scope.h"
#include "trace/store/reader.h"
#include "trace/store/symbolize.h"

#include <sqlite3.h>
#include <stdio.h>

enum { MOST_EDIT_BYTES = 256, COLUMNS_PER_EDIT = 4 };

static const char *const hostile_values[] = {
    "NULL",
    "0",
    "1",
    "-1",
    "3",
    "rowid",
    "rowid + 1",
    "4294967295",
    "4611686018427387904",
    "9223372036854775807",
    "-9223372036854775808",
    "1e300",
    "-1e999",
    "''",
    "x'00ff'",
    "CAST(x'c3' AS TEXT)",
    "hex(zeroblob(3000))",
    "'%s%n</script>\"' || char(27)",
    "'[]'",
    "'[1,1,1,0,-1,99999,null]'",
    "'[1,[[0,0,0],[5,1,9223372036854775807]]'",
    "'[[9,2,7],[0,9223372036854775807,9223372036854775807]]'",
    "'{\"\":{\"\\ud800\":[1e999]},\"path\":1,\"path\":\"\\u0000\"}'",
    "'{\"path\":'",
};

void odd_trace_require(bool holds, const char *what, const char *name) {
    if (!holds) {
        fprintf(stderr, "%s: expected %s\n", name, what);
        abort();
    }
}

void odd_trace_edit(const char *path, ByteSpan edits) {
    Arena arena = {0};
    StringList targets = {0};
    Trace *trace = trace_open_to_change(path, NULL);
    odd_trace_require(trace, "to open before it is edited", path);
    for (Cursor row =
             trace_select(trace, "SELECT printf('%%s SET %%Q', s.name, c.name) FROM sqlite_schema s, "
                                 "pragma_table_info(s.name) c WHERE s.type = 'table'");
         cursor_next(&row);) {
        vector_push(&targets, arena_str(&arena, cursor_str(&row, 0)));
    }
    odd_trace_require(targets.count, "columns to edit", path);
    for (size_t i = 0; i < MIN(edits.size, MOST_EDIT_BYTES) * COLUMNS_PER_EDIT; i++) {
        uint8_t edit = edits.data[i / COLUMNS_PER_EDIT];
        uint64_t choice = hash_mix(i + 1, edit);
        if (edit) {
            /* This fails, harmlessly, where the column is a key that must be an integer. */
            sqlite3_exec(trace_database(trace),
                         arena_printf(&arena, "UPDATE OR IGNORE %s = %s WHERE (rowid - 1) %% %u = 0",
                                      targets.items[(choice >> 32) % targets.count],
                                      hostile_values[(choice >> 8 & 0xFFFF) % COUNT_OF(hostile_values)],
                                      (unsigned)(choice & 0xFF) % 3 + 1),
                         NULL, NULL, NULL);
        }
    }
    odd_trace_require(trace_commit(trace, NULL), "the edits to be saved", path);
    trace_close(trace);
    vector_free(&targets);
    arena_free(&arena);
}

/* Frees the table. */
static void check_answer(const char *name, bool done, const Error *error, Table *table) {
    Text json = {0}, text = {0};
    table_render(table, &(TableStyle){.format = TABLE_JSON}, &json, &json);
    table_render(table, &(TableStyle){.format = TABLE_TEXT, .width = 60}, &text, &text);
    odd_trace_require(done || error->message[0], "a reason for refusing", name);
    odd_trace_require(json_is_valid(text_str(&json)), "valid JSON", name);
    odd_trace_require(!strchr(text_cstr(&text), '\x1b'), "no escape character in text", name);
    text_free(&json);
    text_free(&text);
    table_free(table);
}

static void try_reports(const char *path, const ReportRequest *request, OddAnswers *answers) {
    const StringList paths = {.items = &path, .count = 1};
    for (const View *view = report_views; view->name; view++) {
        Table *table = table_new();
        Error error = {0};
        bool done = view_run(view, request, &paths, false, table, &error);
        check_answer(view->name, done, &error, table);
        answers->asked++;
        answers->answered += done;
    }
    Table *table = table_new();
    Error error = {0};
    DiffRequest diff = {.paths = {paths, paths}, .words = {"a", "b"}, .all = true, .fail_above = -1};
    check_answer("diff", diff_run(&diff, table, &(DiffOutcome){0}, &error), &error, table);
}

static void try_exports(const char *path, const Filters *filters) {
    for (const ExportFormat *format = export_formats; format->name; format++) {
        Error error = {0};
        Export export = {.scope = scope_open(path, filters, &error), .remarks = table_new()};
        bool done = export.scope && export_run(format, &export, &error);
        if (done && strstr(format->extension, ".json")) {
            odd_trace_require(json_is_valid(text_str(&export.out)), "valid JSON", format->name);
        }
        check_answer(format->name, done, &error, export.remarks);
        text_free(&export.out);
        text_free(&export.holds);
        scope_close(export.scope);
    }
}

static void try_symbolize(const char *path) {
    Error error = {0};
    Trace *trace = trace_open_to_change(path, &error);
    SymbolSearch *search = symbol_search_new(NULL, &error);
    bool done = trace && search && trace_symbolize(trace_database(trace), search, &error);
    odd_trace_require(done || error.message[0], "a reason for refusing", "symbolize");
    symbol_search_free(search);
    trace_close(trace);
}

void odd_trace_try(const char *path, size_t choice, OddAnswers *answers) {
    const char *function = "*a*";
    const ReportRequest requests[] = {
        {.limit = 5},
        {.filters.functions = {.items = &function, .count = 1}, .disassemble = true, .depth = 3},
        {.filters = {.during = "frame", .from_ns = 1}, .idle = true, .waits = true},
        {.filters = {.during = "frame if number > 1", .from_ns = 5000000}, .idle = true},
        {.group_by = "stack"},
        {.group_by = "thread", .limit = 5},
        {.group_by = "program,cpu"},
    };
    const ReportRequest *request = &requests[choice % COUNT_OF(requests)];
    try_reports(path, request, answers);
    try_exports(path, &request->filters);
    try_symbolize(path);
}
