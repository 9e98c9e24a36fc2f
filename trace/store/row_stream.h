/* row_stream.h: appends rows to one table, many to a statement. Give a row's cells in the order of the
 * table's columns, then end the row. */
#ifndef TRACE_STORE_ROW_STREAM_H
#define TRACE_STORE_ROW_STREAM_H

#include "trace/store/row_sink.h"
#include "trace/store/writer.h"

typedef struct {
    RowSink *sink;
    RowTable table;
    RowBatch *batch;
    Cell *next, *end;
} RowStream;

void row_stream_open(RowStream *stream, RowSink *sink, const char *table, size_t columns);
/* Hands the rows so far to the sink. */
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
/* Null if empty. */
void row_blob(RowStream *stream, Str bytes);
void row_end(RowStream *stream);

#endif
