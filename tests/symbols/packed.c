#include "tests/symbols/packed.h"

#include "base/memory.h"

#define ZLIB_CONST
#include <zlib.h>

enum { LZX_WINDOW_BITS = 15, LZX_MATCH_SYMBOLS = 30 * 8, LZX_LENGTH_SYMBOLS = 249 };

static void add_number(Text *out, size_t value, size_t size) {
    text_bytes(out, &value, size);
}

/* `history` bytes before `bytes` may be referred to. */
static void add_deflated(Text *out, ByteSpan bytes, size_t history, int window_bits) {
    z_stream zlib = {.next_in = bytes.data, .avail_in = (uInt)bytes.size};
    deflateInit2(&zlib, Z_BEST_SPEED, Z_DEFLATED, window_bits, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);
    if (history) {
        deflateSetDictionary(&zlib, bytes.data - history, (uInt)history);
    }
    zlib.avail_out = (uInt)deflateBound(&zlib, zlib.avail_in);
    zlib.next_out = (Bytef *)text_extend(out, zlib.avail_out);
    deflate(&zlib, Z_FINISH);
    text_truncate(out, out->size - zlib.avail_out);
    deflateEnd(&zlib);
}

void add_bits(BitWriter *bits, uint32_t value, unsigned count) {
    while (count-- > 0) {
        bits->word = bits->word << 1 | (value >> count & 1);
        if (++bits->count % 16 == 0) {
            add_number(bits->out, bits->word, 2);
        }
    }
}

/* Gives the first `used` of `count` symbols codes of `length` bits. Lengths are written as differences from
 * the last block's, in a code that has only two symbols. */
static void add_lzx_lengths(BitWriter *bits, size_t used, size_t count, unsigned length, bool is_first) {
    unsigned difference = 17 - length;
    for (unsigned symbol = 0; symbol < 20; symbol++) {
        add_bits(bits, symbol == 0 || symbol == difference, 4);
    }
    for (size_t i = 0; i < count; i++) {
        add_bits(bits, is_first && i < used, 1);
    }
}

/* One verbatim block. A literal has nine bits. A match has four, and repeats the last byte. */
static void add_lzx(Text *out, ByteSpan bytes, bool is_first) {
    enum { VERBATIM = 1, LONGEST_RUN = 8 };
    BitWriter bits = {.out = out};
    add_bits(&bits, 0, is_first); /* calls are not translated */
    add_bits(&bits, VERBATIM, 3);
    add_bits(&bits, (uint32_t)bytes.size, 24);
    add_lzx_lengths(&bits, 256, 256, 9, is_first);
    add_lzx_lengths(&bits, 8, LZX_MATCH_SYMBOLS, 4, is_first);
    add_lzx_lengths(&bits, 0, LZX_LENGTH_SYMBOLS, 1, is_first);
    for (size_t at = 0; at < bytes.size;) {
        uint32_t run = 0;
        while (at > 0 && at + run < bytes.size && run < LONGEST_RUN &&
               bytes.data[at + run] == bytes.data[at - 1]) {
            run++;
        }
        add_bits(&bits, run >= 2 ? run - 2 : 256u + bytes.data[at], run >= 2 ? 4 : 9);
        at += run >= 2 ? run : 1;
    }
    add_bits(&bits, 0, (16 - bits.count % 16) % 16);
}

void cabinet_start(Text *out, uint32_t method, size_t file_size) {
    enum { FILE_AT = 44, BLOCKS_AT = FILE_AT + 16 + sizeof "a.pdb" };
    uint32_t blocks = (uint32_t)(file_size + CABINET_BLOCK_SIZE - 1) / CABINET_BLOCK_SIZE;
    const uint32_t header[] = {0, 0, 0, FILE_AT, 0, 0x10103, 1, 0};
    const uint32_t folder[] = {BLOCKS_AT, blocks | method << 16};
    const uint32_t entry[] = {(uint32_t)file_size, 0, 0, 0};
    text_add(out, "MSCF");
    text_bytes(out, header, sizeof header);
    text_bytes(out, folder, sizeof folder);
    text_bytes(out, entry, sizeof entry);
    text_bytes(out, "a.pdb", sizeof "a.pdb");
}

void cabinet_add_block(Text *out, Str body, size_t unpacked_size) {
    enum { SIZE_AT = 8 };
    add_number(out, 0, 4); /* no checksum */
    add_number(out, body.size | unpacked_size << 16, 4);
    text_append(out, body);
    memcpy(out->data + SIZE_AT, &(uint32_t){(uint32_t)out->size}, 4);
}

static void add_block(Text *out, ByteSpan bytes, bool is_first, Packing packing) {
    Text body = {0};
    if (packing == PACKED_MSZIP) {
        text_add(&body, "CK");
        add_deflated(&body, bytes, is_first ? 0 : CABINET_BLOCK_SIZE, -MAX_WBITS);
    } else if (packing == PACKED_LZX) {
        add_lzx(&body, bytes, is_first);
    } else {
        text_bytes(&body, bytes.data, bytes.size);
    }
    cabinet_add_block(out, text_str(&body), bytes.size);
    text_free(&body);
}

Text packed(ByteSpan file, Packing packing) {
    Text out = {0};
    if (packing == PACKED_GZIP) {
        add_deflated(&out, file, 0, MAX_WBITS + 16);
        return out;
    }
    uint32_t method = packing == PACKED_LZX ? CABINET_LZX | LZX_WINDOW_BITS << 8 : packing == PACKED_MSZIP;
    cabinet_start(&out, method, file.size);
    for (size_t at = 0; at < file.size; at += CABINET_BLOCK_SIZE) {
        add_block(&out, span_of(file.data + at, MIN(CABINET_BLOCK_SIZE, file.size - at)), at == 0, packing);
    }
    return out;
}
