/* A damaged trace through the reader, every report, every export, diff and symbolize. Each may refuse it
 * with a message, but must not crash, hang, or print JSON that does not parse.
 *
 * An input that starts like a database is the trace itself. SQLite catches most such damage before Sonde
 * sees it, so any other input is a list of edits, which put hostile values in the cells of a valid trace. */
#include "base/file.h"
#include "base/map.h"
#include "report/diff/diff.h"
#include "report/export/export.h"
#include "report/views/view.h"
#include "report/wording/open_scope.h"
#include "tests/support/fuzz.h"
#include "tests/trace/store/dump.h"
#include "trace/etl/import/later_values.h"
#include "trace/store/reader.h"
#include "trace/store/symbolize.h"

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

static void require(bool holds, const char *what, const char *name) {
    if (!holds) {
        fprintf(stderr, "%s: expected %s\n", name, what);
        abort();
    }
}

static bool is_json(const Text *text) {
    sqlite3 *database = NULL;
    sqlite3_stmt *check = NULL;
    sqlite3_open(":memory:", &database);
    sqlite3_prepare_v2(database, "SELECT json_valid(?)", -1, &check, NULL);
    sqlite3_bind_text(check, 1, text->data, (int)text->size, SQLITE_STATIC);
    bool valid = sqlite3_step(check) == SQLITE_ROW && sqlite3_column_int(check, 0);
    sqlite3_finalize(check);
    sqlite3_close(database);
    return valid;
}

/* Every byte but 0 is an edit of a few columns, chosen by the byte's value and place. */
static void edit_cells(const char *path, ByteSpan edits) {
    Arena arena = {0};
    StringList targets = {0};
    Trace *trace = trace_open_to_change(path, NULL);
    require(trace, "to open before it is edited", path);
    for (Cursor row =
             trace_select(trace, "SELECT printf('%%s SET %%Q', s.name, c.name) FROM sqlite_schema s, "
                                 "pragma_table_info(s.name) c WHERE s.type = 'table'");
         cursor_next(&row);) {
        vector_push(&targets, arena_str(&arena, cursor_str(&row, 0)));
    }
    require(targets.count, "columns to edit", path);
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
    require(trace_commit(trace, NULL), "the edits to be saved", path);
    trace_close(trace);
    vector_free(&targets);
    arena_free(&arena);
}

/* Frees the table. */
static void check_answer(const char *name, bool done, const Error *error, Table *table) {
    Text json = {0}, text = {0};
    table_render(table, &(TableStyle){.format = TABLE_JSON}, &json, &json);
    table_render(table, &(TableStyle){.format = TABLE_TEXT, .width = 60}, &text, &text);
    require(done || error->message[0], "a reason for refusing", name);
    require(is_json(&json), "valid JSON", name);
    require(!strchr(text_cstr(&text), '\x1b'), "no escape character in text", name);
    text_free(&json);
    text_free(&text);
    table_free(table);
}

static void try_reports(const char *path, const ReportRequest *request) {
    const StringList paths = {.items = &path, .count = 1};
    for (const View *view = report_views; view->name; view++) {
        Table *table = table_new();
        Error error = {0};
        check_answer(view->name, view_run(view, request, &paths, false, table, &error), &error, table);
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
            require(is_json(&export.out), "valid JSON", format->name);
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
    require(done || error.message[0], "a reason for refusing", "symbolize");
    symbol_search_free(search);
    trace_close(trace);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *function = "*a*";
    const ReportRequest requests[] = {
        {.limit = 5},
        {.filters.functions = {.items = &function, .count = 1}, .disassemble = true, .depth = 3},
        {.filters = {.during = "frame", .from_ns = 1}, .idle = true, .waits = true},
        {.group_by = "stack"},
    };
    size_t choice = 0;
    for (size_t i = 0; i < size; i++) {
        choice += data[i];
    }
    Arena arena = {0};
    const char *path = etl_temporary_path(&arena);
    if (str_starts_with((Str){(const char *)data, size}, STR("SQLite"))) {
        require(file_write_all(path, data, size, NULL), "to be written", path);
    } else {
        require(dump_restore(dump_names[choice % DUMP_COUNT], path, 0), "to be restored", path);
        edit_cells(path, span_of(data, size));
    }
    const ReportRequest *request = &requests[choice / DUMP_COUNT % COUNT_OF(requests)];
    try_reports(path, request);
    try_exports(path, &request->filters);
    try_symbolize(path);
    file_remove(path);
    arena_free(&arena);
    return 0;
}
