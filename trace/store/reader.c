#include "trace/store/reader.h"

#include "base/embedded.h"
#include "base/file.h"
#include "base/utf.h"
#include "trace/store/event_rows.h"
#include "trace/store/format.h"
#include "trace/store/stand_in.h"
#include "trace/store/upgrade.h"

#include <sqlite3.h>

/* Offsets in SQLite's file header, whose numbers are big-endian. */
enum { HEADER_SIZE = 100, AT_PAGE_SIZE = 16, AT_PAGE_COUNT = 28, AT_VERSION = 60, AT_APPLICATION = 68 };

extern const EmbeddedFile trace_schema[];

struct Trace {
    sqlite3 *database;
    const char *path;
    const char *flaw; /* why the first failed query failed */
    Arena arena;
};

static uint32_t header_number(const uint8_t *header, size_t at, size_t size) {
    uint32_t value = 0;
    for (size_t i = 0; i < size; i++) {
        value = value << 8 | header[at + i];
    }
    return value;
}

bool trace_refuse_damaged(const char *path, const char *flaw, Error *error) {
    return error_set(error,
                     "%s is damaged: %s.\nCopy it again from where it was made, or record a new trace.", path,
                     flaw);
}

static bool refuse_newer(const char *path, int64_t version, Error *error) {
    return error_set(error,
                     "%s was made by a newer Sonde: its format is %lld, and this one reads up to %d.\n"
                     "Upgrade Sonde to open it.",
                     path, (long long)version, TRACE_FORMAT_VERSION);
}

static bool check_header(const char *path, Error *error) {
    File *file = file_open(path, FILE_TO_READ, error);
    if (!file) {
        return false;
    }
    uint8_t header[HEADER_SIZE];
    bool whole = file_read_at(file, 0, header, sizeof header);
    file_close(file);
    if (!whole || memcmp(header, "SQLite format 3", 16) != 0 ||
        header_number(header, AT_APPLICATION, 4) != TRACE_APPLICATION_ID) {
        return error_set(error,
                         "%s is not a Sonde trace, or its start is damaged.\n"
                         "`sonde record` makes a trace, and `sonde import` makes one from other formats.",
                         path);
    }
    uint32_t version = header_number(header, AT_VERSION, 4);
    if (version > TRACE_FORMAT_VERSION) {
        return refuse_newer(path, version, error);
    }
    uint64_t page_size = header_number(header, AT_PAGE_SIZE, 2);
    uint64_t size = (page_size == 1 ? 65536 : page_size) * header_number(header, AT_PAGE_COUNT, 4);
    if (file_info(path).size < size) {
        return trace_refuse_damaged(path, "it is cut short", error);
    }
    return version > 0 || trace_refuse_damaged(path, "it has no format version", error);
}

static void remember_failure(Trace *trace) {
    if (!trace->flaw) {
        trace->flaw = arena_cstr(&trace->arena, sqlite3_errmsg(trace->database));
    }
}

static bool open_database(Trace *trace, int access, Error *error) {
    /* An absolute path cannot be taken for a URI or for ":memory:". */
    const char *name = file_absolute_path(&trace->arena, trace_file_for(trace->path)), *file_system = NULL;
#ifdef _WIN32
    Text long_name = {0};
    wchar_t *wide = file_wide_path(trace_file_for(trace->path));
    utf8_from_wide(&long_name, wide);
    name = arena_str(&trace->arena, text_str(&long_name));
    file_system = "win32-longpath";
    text_free(&long_name);
    free(wide);
#endif
    if (sqlite3_open_v2(name, &trace->database, access | SQLITE_OPEN_NOMUTEX, file_system)) {
        return error_set(error, "cannot open %s: %s.", trace->path, sqlite3_errmsg(trace->database));
    }
    sqlite3_db_config(trace->database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(trace->database, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_limit(trace->database, SQLITE_LIMIT_ATTACHED, 0);
    event_rows_add_sql_function(trace->database);
    sqlite3_busy_timeout(trace->database, 5000);
    /* One transaction, so that the file is locked once and not for every query. */
    const char *set_up = "PRAGMA cell_size_check = ON; PRAGMA cache_size = -8192; BEGIN";
    if (sqlite3_exec(trace->database, set_up, NULL, NULL, NULL)) {
        remember_failure(trace);
    }
    /* A view or a virtual table in the place of a table could make a report run for ever. */
    bool is_odd = trace_select_integer(
        trace, "SELECT count(*) FROM sqlite_schema "
               "WHERE rootpage = 0 AND (type = 'table' OR name LIKE 't!_%%' ESCAPE '!')");
    int64_t version = is_odd ? 0 : trace_meta_number(trace, "format_version", 0);
    if (version > TRACE_FORMAT_VERSION) {
        return refuse_newer(trace->path, version, error);
    }
    return is_odd ? trace_refuse_damaged(trace->path, "its tables were replaced", error)
                  : trace_ok(trace, error);
}

static bool upgrade_if_old(Trace *trace, Error *error) {
    return trace_select_integer(trace, "PRAGMA user_version") >= TRACE_FORMAT_VERSION ||
           trace_upgrade(trace->database, trace_schema[0].text, TRACE_FORMAT_VERSION) ||
           error_set(error,
                     "cannot open %s, which an older Sonde made: %s.\nClose whatever else has it open, or "
                     "try a copy of it.",
                     trace->path, sqlite3_errmsg(trace->database));
}

static Trace *open_trace(const char *path, int access, Error *error) {
    Trace *trace = NEW(Trace);
    trace->path = arena_cstr(&trace->arena, path);
    if (!check_header(trace_file_for(path), error) || !open_database(trace, access, error) ||
        !upgrade_if_old(trace, error)) {
        trace_close(trace);
        return NULL;
    }
    return trace;
}

Trace *trace_open(const char *path, Error *error) {
    return open_trace(path, SQLITE_OPEN_READONLY, error);
}

Trace *trace_open_to_change(const char *path, Error *error) {
    if (trace_file_for(path) != path) {
        error_set(error, "%s is still being recorded, and cannot be changed until that ends.", path);
        return NULL;
    }
    return open_trace(path, SQLITE_OPEN_READWRITE, error);
}

bool trace_commit(Trace *trace, Error *error) {
    return trace_ok(trace, error) &&
           (sqlite3_exec(trace->database, "COMMIT", NULL, NULL, NULL) == SQLITE_OK ||
            error_set(error,
                      "cannot change %s: %s.\nClose whatever else has it open, and check for disk space.",
                      trace->path, sqlite3_errmsg(trace->database)));
}

void trace_close(Trace *trace) {
    if (!trace) {
        return;
    }
    for (sqlite3_stmt *open; trace->database && (open = sqlite3_next_stmt(trace->database, NULL));) {
        sqlite3_finalize(open);
    }
    sqlite3_close(trace->database);
    arena_free(&trace->arena);
    free(trace);
}

bool trace_ok(const Trace *trace, Error *error) {
    return !trace->flaw || trace_refuse_damaged(trace->path, trace->flaw, error);
}

const char *trace_path(const Trace *trace) {
    return trace->path;
}

sqlite3 *trace_database(Trace *trace) {
    return trace->database;
}

const char *trace_meta(Trace *trace, const char *key) {
    Cursor row = trace_select(trace, "SELECT value FROM t_meta WHERE key = %Q AND value NOT NULL", key);
    const char *value = cursor_next(&row) ? arena_str(&trace->arena, cursor_str(&row, 0)) : NULL;
    cursor_close(&row);
    return value;
}

int64_t trace_meta_number(Trace *trace, const char *key, int64_t absent) {
    return trace_select_integer(trace, "SELECT coalesce((SELECT value FROM t_meta WHERE key = %Q), %lld)",
                                key, (long long)absent);
}

int64_t trace_duration_ns(Trace *trace) {
    return amount_within_bounds(trace_meta_number(trace, "duration_ns", 0));
}

bool trace_has_source(Trace *trace, const char *source) {
    return trace_select_integer(trace, "SELECT count(*) FROM t_source WHERE name = %Q", source) > 0;
}

static Cursor prepare(Trace *trace, const char *format, va_list arguments) {
    Cursor cursor = {.trace = trace};
    char *query = sqlite3_vmprintf(format, arguments);
    if (sqlite3_prepare_v2(trace->database, query, -1, &cursor.statement, NULL)) {
        remember_failure(trace);
    }
    sqlite3_free(query);
    return cursor;
}

Cursor trace_select(Trace *trace, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    Cursor cursor = prepare(trace, format, arguments);
    va_end(arguments);
    return cursor;
}

int64_t trace_select_integer(Trace *trace, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    Cursor row = prepare(trace, format, arguments);
    va_end(arguments);
    int64_t value = cursor_next(&row) ? cursor_integer(&row, 0) : 0;
    cursor_close(&row);
    return value;
}

static bool step(Cursor *cursor) {
    int result = cursor->statement ? sqlite3_step(cursor->statement) : SQLITE_DONE;
    if (result != SQLITE_ROW && result != SQLITE_DONE) {
        remember_failure(cursor->trace);
    }
    return result == SQLITE_ROW;
}

bool cursor_next(Cursor *cursor) {
    if (step(cursor)) {
        return true;
    }
    cursor_close(cursor);
    return false;
}

void cursor_close(Cursor *cursor) {
    sqlite3_finalize(cursor->statement);
    cursor->statement = NULL;
}

bool cursor_find(Cursor *cursor, int64_t id) {
    if (cursor->statement) {
        sqlite3_reset(cursor->statement);
        sqlite3_bind_int64(cursor->statement, 1, id);
    }
    return step(cursor);
}

bool cursor_is_null(const Cursor *cursor, int column) {
    return sqlite3_column_type(cursor->statement, column) == SQLITE_NULL;
}

int64_t cursor_integer(const Cursor *cursor, int column) {
    return sqlite3_column_int64(cursor->statement, column);
}

double cursor_real(const Cursor *cursor, int column) {
    return sqlite3_column_double(cursor->statement, column);
}

int64_t cursor_amount(const Cursor *cursor, int column) {
    return amount_within_bounds(cursor_integer(cursor, column));
}

const char *cursor_text(const Cursor *cursor, int column) {
    return (const char *)sqlite3_column_text(cursor->statement, column);
}

Str cursor_str(const Cursor *cursor, int column) {
    const char *text = cursor_text(cursor, column);
    return text ? (Str){text, (size_t)sqlite3_column_bytes(cursor->statement, column)} : STR("");
}
