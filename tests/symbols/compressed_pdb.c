#include "tests/symbols/compressed_pdb.h"

#include "base/memory.h"
#include "symbols/pdb/msf.h"

enum { HEADER_SIZE = 80, CHUNK_SIZE = 1001, FRAGMENT_SIZE = 777, ZSTD = 1, DEFLATE = 2 };

static void add(Text *out, uint64_t number, size_t size) {
    text_bytes(out, &number, size);
}

/* Both formats allow a block that is stored as it is, which needs no compressor. */
static void add_packed(Text *out, Str bytes, int compression) {
    if (compression == ZSTD) {
        add(out, 0xFD2FB528, 4);
        add(out, 0xA0, 1); /* one segment, whose size follows */
        add(out, bytes.size, 4);
        add(out, bytes.size << 3 | 1, 3);
    } else {
        add(out, 1, 1);
        add(out, bytes.size | ~bytes.size << 16, 4);
    }
    text_append(out, bytes);
}

static void add_stream(Str stream, Text *file, Text *chunked, Text *directory) {
    for (size_t at = 0; at < stream.size; at += FRAGMENT_SIZE) {
        Str fragment = str_slice(stream, at, at + FRAGMENT_SIZE);
        bool is_plain = at / FRAGMENT_SIZE % 3 == 1;
        add(directory, fragment.size, 4);
        add(directory,
            is_plain ? file->size
                     : 1ULL << 63 | chunked->size / CHUNK_SIZE << 32 | chunked->size % CHUNK_SIZE,
            8);
        text_append(is_plain ? file : chunked, fragment);
    }
    add(directory, stream.size ? 0 : UINT32_MAX, 4);
}

Text compressed_pdb(ByteSpan pdb) {
    Msf msf = {0};
    Text file = {0}, chunked = {0}, directory = {0}, table = {0}, header = {0};
    if (!msf_open(&msf, pdb, NULL)) {
        msf_close(&msf);
        return file;
    }
    text_repeat(&file, 0, HEADER_SIZE);
    for (uint32_t i = 0; i < msf.stream_count; i++) {
        ByteSpan stream = msf_read_all(&msf, i);
        add_stream((Str){(const char *)stream.data, stream.size}, &file, &chunked, &directory);
    }
    size_t chunks = 0;
    for (size_t at = 0; at < chunked.size; at += CHUNK_SIZE) {
        Str chunk = str_slice(text_str(&chunked), at, at + CHUNK_SIZE);
        size_t start = file.size;
        int compression = chunks++ % 2 ? DEFLATE : ZSTD;
        add_packed(&file, chunk, compression);
        add(&table, start, 8);
        add(&table, (uint64_t)compression, 4);
        add(&table, (file.size - start) | chunk.size << 32, 8);
    }
    size_t directory_at = file.size;
    add_packed(&file, text_str(&directory), ZSTD);
    text_append(&header, STR(MSFZ_SIGNATURE));
    const uint64_t words[] = {0,
                              directory_at,
                              file.size,
                              msf.stream_count | (uint64_t)ZSTD << 32,
                              (file.size - directory_at) | directory.size << 32,
                              chunks | table.size << 32};
    text_bytes(&header, words, sizeof words);
    memcpy(file.data, header.data, HEADER_SIZE);
    text_append(&file, text_str(&table));
    text_free(&chunked);
    text_free(&directory);
    text_free(&table);
    text_free(&header);
    msf_close(&msf);
    return file;
}
