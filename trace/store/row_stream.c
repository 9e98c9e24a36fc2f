#include "trace/store/row_stream.h"

#include "base/memory.h"
#include "base/utf.h"

#include <math.h>
#include <sqlite3.h>

enum { BATCH_ROWS = 32, LARGEST_PENDING_TEXT = 1 << 20 };

bool row_sink_check(RowSink *sink, int status) {
    if (status != SQLITE_OK && status != SQLITE_DONE && !sink->failure.size) {
        bool has_details = sink->database && sqlite3_errcode(sink->database) == status;
        text_add(&sink->failure, status == SQLITE_FULL ? "the disk is full"
                                 : has_details         ? sqlite3_errmsg(sink->database)
                                                       : sqlite3_errstr(status));
    }
    return !sink->failure.size;
}

void row_sink_execute(RowSink *sink, const char *sql) {
    if (!sink->failure.size) {
        row_sink_check(sink, sqlite3_exec(sink->database, sql, NULL, NULL, NULL));
    }
}

void row_sink_begin(RowSink *sink) {
    if (sqlite3_get_autocommit(sink->database)) {
        row_sink_execute(sink, "BEGIN");
    }
}

void row_sink_commit(RowSink *sink) {
    if (!sqlite3_get_autocommit(sink->database)) {
        row_sink_execute(sink, "COMMIT");
    }
}

void row_stream_open(RowStream *stream, RowSink *sink, const char *table, size_t columns) {
    size_t count = columns * BATCH_ROWS;
    Cell *cells = NEW_ARRAY(Cell, 2 * count);
    *stream = (RowStream){.sink = sink, .table = table, .columns = columns};
    stream->cells = stream->next = cells;
    stream->end = stream->bound = cells + count;
}

void row_stream_close(RowStream *stream) {
    sqlite3_finalize(stream->one);
    sqlite3_finalize(stream->many);
    free(stream->cells);
    text_free(&stream->texts);
    *stream = (RowStream){0};
}

/* OR REPLACE lets a row be written again, and spares SQLite a statement journal. */
static sqlite3_stmt *prepare_insert(RowStream *stream, size_t rows) {
    Text sql = {0};
    text_printf(&sql, "INSERT OR REPLACE INTO %s VALUES", stream->table);
    for (size_t row = 0; row < rows; row++) {
        text_add(&sql, row ? ",(?" : "(?");
        for (size_t column = 1; column < stream->columns; column++) {
            text_add(&sql, ",?");
        }
        text_char(&sql, ')');
    }
    sqlite3_stmt *statement = NULL;
    row_sink_check(stream->sink, sqlite3_prepare_v3(stream->sink->database, sql.data, -1,
                                                    SQLITE_PREPARE_PERSISTENT, &statement, NULL));
    text_free(&sql);
    return statement;
}

static void bind_cell(RowStream *stream, sqlite3_stmt *statement, size_t index, const Cell *cell) {
    int parameter = (int)index + 1;
    switch (cell->type) {
    case CELL_NULL:
        sqlite3_bind_null(statement, parameter);
        break;
    case CELL_INTEGER:
        sqlite3_bind_int64(statement, parameter, cell->integer);
        break;
    case CELL_REAL:
        sqlite3_bind_double(statement, parameter, cell->real);
        break;
    case CELL_TEXT:
        row_sink_check(stream->sink,
                       sqlite3_bind_text64(statement, parameter, text_cstr(&stream->texts) + cell->integer,
                                           cell->text_size, SQLITE_STATIC, SQLITE_UTF8));
        break;
    }
}

static void run_insert(RowStream *stream, sqlite3_stmt *statement) {
    row_sink_check(stream->sink, sqlite3_step(statement));
    sqlite3_reset(statement);
}

static void insert_batch(RowStream *stream) {
    stream->many = stream->many ? stream->many : prepare_insert(stream, BATCH_ROWS);
    if (!stream->many) {
        return;
    }
    /* A statement keeps its bindings between runs, and most cells repeat, so only changed ones are bound. */
    for (size_t i = 0; i < stream->columns * BATCH_ROWS; i++) {
        const Cell *cell = &stream->cells[i];
        Cell *bound = &stream->bound[i];
        if (cell->type == CELL_TEXT || cell->type != bound->type || cell->integer != bound->integer) {
            bind_cell(stream, stream->many, i, cell);
            *bound = *cell;
        }
    }
    run_insert(stream, stream->many);
}

static void insert_singly(RowStream *stream) {
    stream->one = stream->one ? stream->one : prepare_insert(stream, 1);
    if (!stream->one) {
        return;
    }
    for (const Cell *row = stream->cells; row < stream->next; row += stream->columns) {
        for (size_t i = 0; i < stream->columns; i++) {
            bind_cell(stream, stream->one, i, &row[i]);
        }
        run_insert(stream, stream->one);
    }
}

void row_stream_flush(RowStream *stream) {
    if (stream->next != stream->cells && !stream->sink->failure.size) {
        row_sink_begin(stream->sink);
        if (stream->next == stream->end) {
            insert_batch(stream);
        } else {
            insert_singly(stream);
        }
    }
    stream->next = stream->cells;
    text_truncate(&stream->texts, 0);
}

void row_real(RowStream *stream, double value) {
    if (isnan(value)) {
        row_null(stream);
    } else if (fabs(value) < 0x1p63 && value == (double)(int64_t)value) {
        row_number(stream, (int64_t)value);
    } else {
        *stream->next++ = (Cell){.real = value, .type = CELL_REAL};
    }
}

static bool is_ascii(Str text) {
    uint8_t bits = 0;
    for (size_t i = 0; i < text.size; i++) {
        bits |= (uint8_t)text.data[i];
    }
    return bits < 0x80;
}

static void add_text(RowStream *stream, Str text) {
    size_t offset = stream->texts.size;
    if (is_ascii(text)) {
        text_append(&stream->texts, text);
    } else {
        utf8_append_valid(&stream->texts, text);
    }
    *stream->next++ = (Cell){
        .integer = (int64_t)offset, .text_size = (uint32_t)(stream->texts.size - offset), .type = CELL_TEXT};
}

void row_str(RowStream *stream, Str text) {
    if (text.size) {
        add_text(stream, text);
    } else {
        row_null(stream);
    }
}

void row_text(RowStream *stream, const char *text) {
    if (text) {
        add_text(stream, str_from(text));
    } else {
        row_null(stream);
    }
}

void row_end(RowStream *stream) {
    if (stream->next == stream->end || stream->texts.size > LARGEST_PENDING_TEXT) {
        row_stream_flush(stream);
    }
}
