#include "trace/store/row_stream.h"

#include "base/utf.h"

#include <math.h>

enum { LARGEST_PENDING_TEXT = 1 << 18 };

static void start_batch(RowStream *stream) {
    size_t step = stream->table.columns * ROWS_PER_STATEMENT;
    stream->batch = row_sink_batch(stream->sink, &stream->table);
    stream->next = stream->batch->cells;
    stream->end = stream->next + CELLS_PER_BATCH / step * step;
}

void row_stream_open(RowStream *stream, RowSink *sink, const char *table, size_t columns) {
    *stream = (RowStream){.sink = sink, .table = {.name = table, .columns = columns}};
    start_batch(stream);
}

void row_stream_close(RowStream *stream) {
    if (stream->sink) {
        row_sink_drop(stream->sink, stream->batch);
        row_sink_close_table(stream->sink, &stream->table);
    }
    *stream = (RowStream){0};
}

static void hand_over(RowStream *stream, bool more_follow) {
    stream->batch->cell_count = (size_t)(stream->next - stream->batch->cells);
    if (stream->batch->cell_count) {
        row_sink_insert(stream->sink, stream->batch, more_follow);
        start_batch(stream);
    }
}

void row_stream_flush(RowStream *stream) {
    hand_over(stream, false);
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
    Text *texts = &stream->batch->texts;
    size_t offset = texts->size;
    if (is_ascii(text)) {
        text_append(texts, text);
    } else {
        utf8_append_valid(texts, text);
    }
    *stream->next++ =
        (Cell){.integer = (int64_t)offset, .text_size = (uint32_t)(texts->size - offset), .type = CELL_TEXT};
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

void row_blob(RowStream *stream, Str bytes) {
    Text *texts = &stream->batch->texts;
    *stream->next++ = (Cell){.integer = (int64_t)texts->size,
                             .text_size = (uint32_t)bytes.size,
                             .type = bytes.size ? CELL_BLOB : CELL_NULL};
    text_append(texts, bytes);
}

void row_end(RowStream *stream) {
    if (stream->next == stream->end || stream->batch->texts.size > LARGEST_PENDING_TEXT) {
        hand_over(stream, true);
    }
}
