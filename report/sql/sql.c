#include "report/sql/sql.h"

#include "base/console.h"
#include "base/suggest.h"
#include "base/system.h"
#include "base/text.h"
#include "base/units.h"
#include "report/table/shorten.h"
#include "report/views/view.h"
#include "report/wording/open_scope.h"
#include "report/wording/warnings.h"
#include "trace/store/reader.h"

#include <sqlite3.h>

/* What to tell the user about a query that SQLite would not take. */

enum { CONTEXT_BYTES = 70 };

static bool is_word_character(char c) {
    return c == '_' || (ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z');
}

static bool has_word(Str text, Str word) {
    for (size_t at = 0; at + word.size <= text.size; at++) {
        if (str_starts_with_nocase(str_slice(text, at, text.size), word) &&
            (at == 0 || !is_word_character(text.data[at - 1])) &&
            !is_word_character(text.data[at + word.size])) {
            return true;
        }
    }
    return false;
}

static void append_caret(Text *out, Str query, size_t offset) {
    size_t start = offset, end = offset;
    while (start > 0 && offset - start < CONTEXT_BYTES && query.data[start - 1] != '\n') {
        start--;
    }
    while (end < query.size && end - offset < CONTEXT_BYTES && query.data[end] != '\n') {
        end++;
    }
    text_printf(out, "\n  %.*s\n  ", STR_ARG(str_slice(query, start, end)));
    text_repeat(out, ' ', shorten_width_of(str_slice(query, start, offset)));
    text_char(out, '^');
}

static void list_columns(Trace *trace, const char *view, Suggestions *near, Text *out) {
    text_printf(out, "\n`%s` has:", view);
    const char *separator = " ";
    for (Cursor column = trace_select(trace, "PRAGMA table_info(%Q)", view); cursor_next(&column);
         separator = ", ") {
        text_printf(out, "%s%.*s", separator, STR_ARG(cursor_str(&column, 1)));
        suggest_offer(near, cursor_str(&column, 1));
    }
}

/* "no such column: c.nme" gives "nme". */
static Str missing_name(Str message, Str prefix) {
    Str name = STR("");
    for (Str rest = str_starts_with(message, prefix) ? str_slice(message, prefix.size, message.size) : name;
         rest.size;) {
        name = str_next(&rest, '.');
    }
    return name;
}

/* Call right after the failure. Sets a usage error: SQLite's words, the nearest names, a caret, and the
 * views. */
static bool explain_sql_mistake(Trace *trace, const char *query, Error *error) {
    Text message = {0}, detail = {0}, views = {0};
    text_add(&message, sqlite3_errmsg(trace_database(trace)));
    int offset = sqlite3_error_offset(trace_database(trace));
    if (offset >= 0 && (size_t)offset <= strlen(query)) {
        append_caret(&detail, str_from(query), (size_t)offset);
    }
    Suggestions near_view = suggest_for(missing_name(text_str(&message), STR("no such table: ")));
    Suggestions near_column = suggest_for(missing_name(text_str(&message), STR("no such column: ")));
    for (Cursor view = trace_select(trace, "SELECT DISTINCT name FROM pragma_table_list WHERE type = 'view' "
                                           "AND name NOT GLOB 't_*' ORDER BY name");
         cursor_next(&view);) {
        Str name = cursor_str(&view, 0);
        text_printf(&views, "%s%.*s", views.size ? ", " : "", STR_ARG(name));
        suggest_offer(&near_view, name);
        if (near_column.wanted.size && has_word(str_from(query), name)) {
            list_columns(trace, name.data, &near_column, &detail);
        }
    }
    Suggestions *near = near_column.wanted.size ? &near_column : &near_view;
    error_usage(error, "%s%s%s\nThe views are: %s\nSee: sonde help sql", text_cstr(&message),
                near->wanted.size ? suggest_phrase(near) : "", text_cstr(&detail), text_cstr(&views));
    text_free(&message);
    text_free(&detail);
    text_free(&views);
    return false;
}

enum {
    STEPS_BETWEEN_CHECKS = 100000,
    SECONDS_BEFORE_NOTICE = 10,
    MOST_ROWS_COUNTED = 20000000 /* past the limit, so that a query without end still answers */
};

static const struct {
    const char *table, *source;
} sources[] = {
    {"t_sample", "samples"},   {"t_probe", "calls"},          {"t_call", "calls"},
    {"t_wait", "waits"},       {"t_file_io", "file_io"},      {"t_disk_io", "disk_io"},
    {"t_counter", "counters"}, {"t_memory", "memory"},        {"t_exception", "exceptions"},
    {"t_event", "events"},     {"t_aggregate", "aggregates"},
};

typedef struct {
    const SqlQuery *query;
    Scope *scope;
    bool reads[COUNT_OF(sources)];
    bool refused, announced;
    int64_t start_ns;
} SqlRun;

static bool is_one_of(const char *name, const char *const *names) {
    while (*names && sqlite3_stricmp(name, *names) != 0) {
        names++;
    }
    return *names != NULL;
}

/* The file is open read-only and a statement that writes is never run. This refuses what reaches
 * past both: other files, native code, and the settings of the connection. */
static int authorize(void *context, int action, const char *first, const char *second, const char *database,
                     const char *view) {
    static const char *const harmless_pragmas[] = {
        "table_info",     "table_xinfo",     "table_list",  "user_version",
        "application_id", "integrity_check", "quick_check", NULL};
    static const char *const loaders[] = {"load_extension", "fts3_tokenizer", NULL};
    (void)database, (void)view;
    SqlRun *run = context;
    for (size_t i = 0; action == SQLITE_READ && i < COUNT_OF(sources); i++) {
        run->reads[i] |= strcmp(first, sources[i].table) == 0;
    }
    bool refused = action == SQLITE_ATTACH || action == SQLITE_DETACH || action == SQLITE_TRANSACTION ||
                   action == SQLITE_SAVEPOINT ||
                   (action == SQLITE_PRAGMA && !is_one_of(first, harmless_pragmas)) ||
                   (action == SQLITE_FUNCTION && is_one_of(second, loaders));
    run->refused |= refused;
    return refused ? SQLITE_DENY : SQLITE_OK;
}

static int check_time(void *context) {
    SqlRun *run = context;
    int64_t elapsed_ns = system_now_ns() - run->start_ns;
    if (elapsed_ns > SECONDS_BEFORE_NOTICE * NS_PER_SECOND && !run->announced) {
        console_say("the query on %s is still running; Ctrl+C ends it.", trace_path(run->scope->trace));
        run->announced = true;
    } else if (elapsed_ns > NS_PER_SECOND) {
        console_progress("Querying for %s", format_duration(elapsed_ns).text);
    }
    return run->query->timeout_ns && elapsed_ns > run->query->timeout_ns;
}

static bool refuse_change(Error *error) {
    return error_usage(error, "`sql` only reads: it cannot write, attach, load or set anything.\n"
                              "Write a SELECT, with WITH for steps on the way. See: sonde help sql");
}

static bool explain_failure(SqlRun *run, int result, Error *error) {
    Trace *trace = run->scope->trace;
    const char *message = sqlite3_errmsg(trace_database(trace));
    if (run->refused || result == SQLITE_READONLY || strstr(message, "cannot modify")) {
        return refuse_change(error);
    }
    if (result == SQLITE_INTERRUPT) {
        return error_set(
            error,
            "the query was stopped after %s. Narrow it, or allow more with --timeout (0 for no limit).",
            format_duration(run->query->timeout_ns).text);
    }
    if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB || result == SQLITE_IOERR) {
        return trace_refuse_damaged(trace_path(trace), message, error);
    }
    return explain_sql_mistake(trace, run->query->text, error);
}

static bool prepare(SqlRun *run, Cursor *rows, Error *error) {
    sqlite3 *database = trace_database(run->scope->trace);
    const char *rest;
    int result = sqlite3_prepare_v2(database, run->query->text, -1, &rows->statement, &rest);
    if (result != SQLITE_OK) {
        return explain_failure(run, result, error);
    }
    if (!rows->statement) {
        return error_usage(error, "the query is empty. Try: sonde sql \"SELECT * FROM meta\" TRACE");
    }
    if (!sqlite3_stmt_readonly(rows->statement)) {
        return refuse_change(error);
    }
    Cursor second = {0};
    bool has_more =
        sqlite3_prepare_v2(database, rest, -1, &second.statement, NULL) != SQLITE_OK || second.statement;
    cursor_close(&second);
    return !has_more ||
           error_usage(error,
                       "`sql` takes one statement, and there is more after the `;`. Run each by itself.");
}

static void add_cell(Table *table, const Cursor *row, int column) {
    if (sqlite3_column_type(row->statement, column) != SQLITE_BLOB) {
        table_cursor_cell(table, row, column);
        return;
    }
    Text hex = {0};
    Str bytes = cursor_str(row, column);
    for (size_t i = 0; i < bytes.size; i++) {
        text_printf(&hex, "%02X", (unsigned char)bytes.data[i]);
    }
    table_str(table, text_str(&hex));
    text_free(&hex);
}

static bool read_rows(SqlRun *run, Cursor *rows, Table *table, Error *error) {
    int columns = sqlite3_column_count(rows->statement), result;
    for (int i = 0; i < columns; i++) {
        const char *name = sqlite3_column_name(rows->statement, i);
        table_column(table, name[0] ? name : "?", name,
                     strcmp(name, "function") == 0 ? COLUMN_FUNCTION : COLUMN_PLAIN);
    }
    size_t limit = run->query->limit;
    for (size_t count = 0; (result = sqlite3_step(rows->statement)) == SQLITE_ROW; count++) {
        if (!limit || count < limit) {
            for (int i = 0; i < columns; i++) {
                add_cell(table, rows, i);
            }
        } else if (count - limit < MOST_ROWS_COUNTED) {
            table_omit(table, 1);
        } else {
            table_warn(table, "Still more rows were left out than were counted.");
            return true;
        }
    }
    return result == SQLITE_DONE || explain_failure(run, result, error);
}

static void warn_about_reads(const SqlRun *run, Table *table) {
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        if (run->reads[i]) {
            warn_about_source(table, run->scope, sources[i].source);
        }
        if (run->reads[i] && strcmp(sources[i].table, "t_call") == 0) {
            warn_about_kept_calls(table, run->scope);
        }
    }
}

bool sql_run(const void *context, const char *path, Table *table, Error *error) {
    const Filters none = {0};
    SqlRun run = {.query = context, .scope = scope_open(path, &none, error), .start_ns = system_now_ns()};
    if (!run.scope) {
        return false;
    }
    sqlite3 *database = trace_database(run.scope->trace);
    sqlite3_set_authorizer(database, authorize, &run);
    sqlite3_progress_handler(database, STEPS_BETWEEN_CHECKS, check_time, &run);
    Cursor rows = {.trace = run.scope->trace};
    bool done = prepare(&run, &rows, error) && read_rows(&run, &rows, table, error);
    cursor_close(&rows);
    sqlite3_set_authorizer(database, NULL, NULL);
    if (done) {
        warn_about_reads(&run, table);
    }
    scope_close(run.scope);
    return done;
}
