/* row_record.h: a row as the bytes of a record in SQLite's file format. */
#ifndef TRACE_STORE_ROW_RECORD_H
#define TRACE_STORE_ROW_RECORD_H

#include "base/byte_reader.h"
#include "trace/store/row_stream.h"

enum { LONGEST_VARINT = 9 };

/* For values under 2^56. Returns its size. */
static inline size_t put_varint(uint8_t *at, uint64_t value) {
    size_t size = (size_t)(63 - __builtin_clzll(value | 1)) / 7 + 1;
    at[size - 1] = value & 0x7F;
    for (size_t i = size - 1; i-- > 0;) {
        value >>= 7;
        at[i] = (uint8_t)value | 0x80;
    }
    return size;
}

/* The result lies in `room`. There are at most 25 cells, and the offsets of their texts are into `texts`. */
ByteSpan row_record(Text *room, const Cell *cells, size_t count, const char *texts);

#endif
