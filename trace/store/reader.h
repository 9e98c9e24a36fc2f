/* reader.h: an untrusted trace, opened read-only. Use each from one thread at a time.
 *
 *     for (Cursor row = trace_select(trace, "SELECT name FROM t_source"); cursor_next(&row);) ...
 *     return trace_ok(trace, error);
 *
 * A query that fails gives no more rows, and the trace remembers why. */
#ifndef TRACE_STORE_READER_H
#define TRACE_STORE_READER_H

#include "base/error.h"

typedef struct Trace Trace;
typedef struct sqlite3 sqlite3;
typedef struct sqlite3_stmt sqlite3_stmt;

/* Refuses what is not a trace, is cut short or comes from a newer Sonde. An older format is presented
 * as today's (upgrade.h). */
Trace *trace_open(const char *path, Error *error);
/* The same, but writable. Changes are kept only by trace_commit(). */
Trace *trace_open_to_change(const char *path, Error *error);
bool trace_commit(Trace *trace, Error *error);
/* Accepts NULL. Also ends any cursor that is still open. */
void trace_close(Trace *trace);
/* False if any query so far found the trace damaged. */
bool trace_ok(const Trace *trace, Error *error);
bool trace_refuse_damaged(const char *path, const char *flaw, Error *error);
const char *trace_path(const Trace *trace);
sqlite3 *trace_database(Trace *trace);

/* NULL if the key is absent. The text lasts as long as the trace. */
const char *trace_meta(Trace *trace, const char *key);
int64_t trace_meta_number(Trace *trace, const char *key, int64_t absent);
/* 0 if it is not known. */
int64_t trace_duration_ns(Trace *trace);
/* Whether the source ("samples", "waits", "calls" and so on) was being recorded. */
bool trace_has_source(Trace *trace, const char *source);

typedef struct {
    Trace *trace;
    sqlite3_stmt *statement;
} Cursor;

/* The format is SQLite's printf: %Q quotes text, and %lld takes a long long. */
Cursor trace_select(Trace *trace, const char *format, ...);
/* The first column of the first row; 0 if there is none. */
int64_t trace_select_integer(Trace *trace, const char *format, ...);
/* Closes the cursor after the last row. */
bool cursor_next(Cursor *cursor);
/* For leaving a loop early. */
void cursor_close(Cursor *cursor);
/* Runs the query again with `id` as its one parameter, and steps to its first row. Never closes it. */
bool cursor_find(Cursor *cursor, int64_t id);

bool cursor_is_null(const Cursor *cursor, int column);
/* Null reads as 0. */
int64_t cursor_integer(const Cursor *cursor, int column);
double cursor_real(const Cursor *cursor, int column);
/* A time, size or count, brought between 0 and 2^60 so that adding a few cannot overflow. */
int64_t cursor_amount(const Cursor *cursor, int column);
/* These last until the next row. Null reads as NULL and as the empty Str. */
const char *cursor_text(const Cursor *cursor, int column);
Str cursor_str(const Cursor *cursor, int column);

#define TRACE_LARGEST_AMOUNT (INT64_C(1) << 60)

static inline int64_t amount_within_bounds(int64_t value) {
    return value < 0 ? 0 : value < TRACE_LARGEST_AMOUNT ? value : TRACE_LARGEST_AMOUNT;
}

/* Adds to a running total of amounts, which stops at the largest. */
static inline void amount_add(int64_t *total, int64_t amount) {
    *total = amount_within_bounds(*total + amount);
}

#endif
