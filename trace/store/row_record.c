#include "trace/store/row_record.h"

/* Writes 8 bytes, of which those before the returned place count. */
static uint8_t *put_number(uint8_t *at, const Cell *cell, uint8_t *type) {
    enum { EIGHT_BYTES = 6, REAL = 7, ZERO = 8 };
    uint64_t bits = (uint64_t)cell->integer;
    if (cell->type == CELL_INTEGER && bits <= 1) {
        *type = (uint8_t)(ZERO + bits);
        return at;
    }
    size_t size = cell->type == CELL_REAL ? 8 : (size_t)(71 - __builtin_clrsbll(cell->integer)) / 8;
    size += size > 4 && size % 2;
    *type = (uint8_t)(cell->type == CELL_REAL ? REAL : size == 8 ? EIGHT_BYTES : size == 6 ? 5 : size);
    bits = __builtin_bswap64(bits << (64 - size * 8));
    memcpy(at, &bits, sizeof bits);
    return at + size;
}

/* Null cells at the end are left out, as those of a column that was added later would be. */
ByteSpan row_record(Text *room, const Cell *cells, size_t count, const char *texts) {
    enum { FIRST_TEXT_TYPE = 13, LONGEST_HEADER = 127 };
    while (count > 1 && cells[count - 1].type == CELL_NULL) {
        count--;
    }
    size_t most = LONGEST_HEADER;
    for (size_t i = 0; i < count; i++) {
        most += sizeof(uint64_t) + cells[i].text_size;
    }
    if (room->size < most) {
        text_extend(room, most - room->size);
    }
    uint8_t header[LONGEST_HEADER];
    size_t header_size = 1;
    uint8_t *body = (uint8_t *)room->data + LONGEST_HEADER;
    uint8_t *end = body;
    for (const Cell *cell = cells; cell < cells + count; cell++) {
        if (cell->type == CELL_NULL) {
            header[header_size++] = 0;
        } else if (cell->type == CELL_TEXT) {
            header_size += put_varint(header + header_size, FIRST_TEXT_TYPE + 2 * (uint64_t)cell->text_size);
            memcpy(end, texts + cell->integer, cell->text_size);
            end += cell->text_size;
        } else {
            end = put_number(end, cell, &header[header_size++]);
        }
    }
    header[0] = (uint8_t)header_size;
    memcpy(body - header_size, header, header_size);
    return span_of(body - header_size, header_size + (size_t)(end - body));
}
