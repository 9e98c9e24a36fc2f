/* A cabinet is a header, its folders, its files, then each folder's blocks of up to 32 KB, which
 * together are one compressed stream. (Microsoft's "Cabinet File Format" and "MSZIP Compression") */
#include "symbols/search/unpack.h"

#include "base/memory.h"
#include "symbols/search/lzx.h"

#define ZLIB_CONST
#include <zlib.h>

enum { BLOCK_SIZE = 32768, GZIP_WINDOW = MAX_WBITS + 16, GZIP_STEP = 1 << 30 };
enum { CABINET_IS_SPLIT = 1 | 2, CABINET_HAS_RESERVE = 4 };
enum { METHOD_STORED, METHOD_MSZIP, METHOD_QUANTUM, METHOD_LZX };

typedef struct {
    ByteReader blocks;
    uint16_t block_count, method;
    uint8_t block_reserve;
    uint64_t skip, size; /* the file's place in the folder's stream */
    z_stream zlib;
    Lzx *lzx;
    uint8_t output[BLOCK_SIZE];
    size_t output_size;
} Cabinet;

static bool starts_with(ByteSpan file, Str magic) {
    return str_starts_with((Str){(const char *)file.data, file.size}, magic);
}

bool unpack_applies(ByteSpan file) {
    return starts_with(file, STR("MSCF")) || starts_with(file, STR("\x1F\x8B"));
}

static bool refuse_damaged(Error *error) {
    return error_set(error, "its compressed data is damaged or cut short");
}

static bool read_header(Cabinet *cabinet, ByteSpan file) {
    ByteReader header = br_at(file, 16);
    ByteReader first_file = br_at(file, br_u32(&header));
    br_skip(&header, 10);
    uint16_t flags = br_u16(&header);
    br_skip(&header, 4);
    uint8_t folder_reserve = 0;
    if (flags & CABINET_HAS_RESERVE) {
        uint16_t header_reserve = br_u16(&header);
        folder_reserve = br_u8(&header);
        cabinet->block_reserve = br_u8(&header);
        br_skip(&header, header_reserve);
    }
    cabinet->size = br_u32(&first_file);
    cabinet->skip = br_u32(&first_file);
    br_array(&header, br_u16(&first_file), 8u + folder_reserve);
    cabinet->blocks = br_at(file, br_u32(&header));
    cabinet->block_count = br_u16(&header);
    cabinet->method = br_u16(&header);
    return br_ok(&header) && br_ok(&first_file) && !(flags & CABINET_IS_SPLIT);
}

static uint32_t checksum(ByteSpan bytes, uint32_t sum) {
    ByteReader reader = br_from(bytes);
    while (br_left(&reader) >= 4) {
        sum ^= br_u32(&reader);
    }
    uint32_t tail = 0;
    while (br_left(&reader)) {
        tail = tail << 8 | br_u8(&reader);
    }
    return sum ^ tail;
}

/* Each block is a deflate stream of its own that may refer back to the block before. */
static bool inflate_block(Cabinet *cabinet, ByteSpan input, size_t size) {
    z_stream *zlib = &cabinet->zlib;
    if (!starts_with(input, STR("CK")) || inflateReset(zlib) != Z_OK ||
        inflateSetDictionary(zlib, cabinet->output, (uInt)cabinet->output_size) != Z_OK) {
        return false;
    }
    zlib->next_in = input.data + 2;
    zlib->avail_in = (uInt)input.size - 2;
    zlib->next_out = cabinet->output;
    zlib->avail_out = (uInt)size;
    return inflate(zlib, Z_FINISH) == Z_STREAM_END && zlib->avail_out == 0;
}

static bool unpack_block(Cabinet *cabinet) {
    uint32_t stored_sum = br_u32(&cabinet->blocks);
    uint32_t sizes = br_u32(&cabinet->blocks);
    br_skip(&cabinet->blocks, cabinet->block_reserve);
    ByteSpan input = br_bytes(&cabinet->blocks, sizes & 0xFFFF);
    size_t size = sizes >> 16;
    if (input.size == 0 || size > BLOCK_SIZE || (stored_sum && stored_sum != checksum(input, sizes))) {
        return false;
    }
    bool unpacked = input.size == size;
    if (cabinet->lzx) {
        unpacked = lzx_decode_frame(cabinet->lzx, input, cabinet->output, size);
    } else if (cabinet->method == METHOD_MSZIP) {
        unpacked = inflate_block(cabinet, input, size);
    } else if (unpacked) {
        memcpy(cabinet->output, input.data, size);
    }
    cabinet->output_size = size;
    return unpacked;
}

static bool unpack_blocks(Cabinet *cabinet, UnpackSink sink, void *context, Error *error) {
    while (cabinet->size) {
        if (cabinet->block_count-- == 0 || !unpack_block(cabinet)) {
            return refuse_damaged(error);
        }
        size_t skipped = MIN(cabinet->skip, cabinet->output_size);
        size_t taken = MIN(cabinet->size, cabinet->output_size - skipped);
        cabinet->skip -= skipped;
        cabinet->size -= taken;
        if (taken && !sink(context, cabinet->output + skipped, taken, error)) {
            return false;
        }
    }
    return true;
}

static bool unpack_cabinet(ByteSpan file, uint64_t most_bytes, UnpackSink sink, void *context, Error *error) {
    Cabinet *cabinet = NEW(Cabinet);
    bool ok = read_header(cabinet, file) || refuse_damaged(error);
    if (ok && cabinet->skip + cabinet->size > most_bytes) {
        ok = error_set(error, "it is too large");
    }
    if (ok && cabinet->method > METHOD_MSZIP) {
        cabinet->lzx = (cabinet->method & 0xF) == METHOD_LZX ? lzx_new(cabinet->method >> 8) : NULL;
        ok = cabinet->lzx || error_set(error, "it is compressed by a method other than MSZIP and LZX");
    }
    ok = ok && (inflateInit2(&cabinet->zlib, -MAX_WBITS) == Z_OK || refuse_damaged(error)) &&
         unpack_blocks(cabinet, sink, context, error);
    inflateEnd(&cabinet->zlib);
    lzx_free(cabinet->lzx);
    free(cabinet);
    return ok;
}

static bool unpack_gzip(ByteSpan file, uint64_t most_bytes, UnpackSink sink, void *context, Error *error) {
    z_stream zlib = {.next_in = file.data};
    uint8_t output[BLOCK_SIZE];
    uint64_t total = 0;
    int status = inflateInit2(&zlib, GZIP_WINDOW);
    bool written = true;
    while (status == Z_OK && written) {
        zlib.avail_in = (uInt)MIN(file.size - (size_t)(zlib.next_in - file.data), GZIP_STEP);
        zlib.next_out = output;
        zlib.avail_out = sizeof output;
        status = inflate(&zlib, Z_NO_FLUSH);
        size_t size = sizeof output - zlib.avail_out;
        total += size;
        written =
            total <= most_bytes ? sink(context, output, size, error) : error_set(error, "it is too large");
    }
    inflateEnd(&zlib);
    return written && (status == Z_STREAM_END || refuse_damaged(error));
}

bool unpack(ByteSpan file, uint64_t most_bytes, UnpackSink sink, void *context, Error *error) {
    if (!unpack_applies(file)) {
        return error_set(error, "it is not a cabinet");
    }
    return (starts_with(file, STR("MSCF")) ? unpack_cabinet : unpack_gzip)(file, most_bytes, sink, context,
                                                                           error);
}
