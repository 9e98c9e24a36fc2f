/* row_stream.h: appends rows to one table, many to a statement. Give a row's cells in the order of the
 * table's columns, then end the row. */
#ifndef TRACE_STORE_ROW_STREAM_H
#define TRACE_STORE_ROW_STREAM_H

#include "base/text.h"
#include "trace/store/writer.h"

typedef struct sqlite3_stmt sqlite3_stmt;

/* The database that streams share, and the first thing that went wrong with it. */
typedef struct {
    sqlite3 *database;
    Text failure;
} RowSink;

typedef enum { CELL_NULL, CELL_INTEGER, CELL_REAL, CELL_TEXT } CellType;

typedef struct {
    union {
        int64_t integer; /* for text, its offset in the stream's `texts` */
        double real;
    };
    uint32_t text_size;
    CellType type;
} Cell;

typedef struct {
    RowSink *sink;
    const char *table;
    size_t columns;
    Cell *cells, *next, *end;
    Cell *bound; /* what `many` holds from the last batch */
    Text texts;
    sqlite3_stmt *one, *many;
} RowStream;

/* Remembers the failure if `status` is not one of SQLite's successes. */
bool row_sink_check(RowSink *sink, int status);
void row_sink_execute(RowSink *sink, const char *sql);
void row_sink_begin(RowSink *sink);
void row_sink_commit(RowSink *sink);

void row_stream_open(RowStream *stream, RowSink *sink, const char *table, size_t columns);
void row_stream_flush(RowStream *stream);
/* Drops what was not flushed. Accepts a zeroed stream. */
void row_stream_close(RowStream *stream);

static inline void row_null(RowStream *stream) {
    *stream->next++ = (Cell){.type = CELL_NULL};
}

static inline void row_number(RowStream *stream, int64_t value) {
    *stream->next++ = (Cell){.integer = value, .type = value == TRACE_UNKNOWN ? CELL_NULL : CELL_INTEGER};
}

/* Null for 0. */
static inline void row_id(RowStream *stream, uint64_t id) {
    *stream->next++ = (Cell){.integer = (int64_t)id, .type = id ? CELL_INTEGER : CELL_NULL};
}

void row_real(RowStream *stream, double value);
/* Null if empty. Both make the text valid UTF-8. */
void row_str(RowStream *stream, Str text);
void row_text(RowStream *stream, const char *text);
void row_end(RowStream *stream);

#endif
