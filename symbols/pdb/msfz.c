/* After the signature come a version, the places of the directory and of the chunk table, the number of
 * streams, the directory's compression and its two sizes, and the number of chunks. The directory has, for
 * each stream, pairs of a size and a location that end in a size of 0. (Microsoft's "MSFZ Container
 * Specification") */
#include "symbols/pdb/msfz.h"

#include "base/vector.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum { STORED, ZSTD, DEFLATE };
enum { CHUNK_ENTRY_SIZE = 20, LARGEST_CHUNK = 1 << 30, LARGEST_DIRECTORY = 256 << 20 };
/* Real PDBs shrink to about a fifth. Without a limit, a small file could fill the memory. */
enum { LARGEST_RATIO = 256 };

#define NIL_STREAM UINT32_MAX
#define IN_CHUNKS (UINT64_C(1) << 63)

/* Both begin with `start`, and are sorted by it. */
typedef struct {
    uint64_t start; /* among the unpacked bytes of all chunks */
    ByteSpan packed;
    uint32_t compression, size;
    uint8_t *unpacked;
    bool is_damaged;
} Chunk;

typedef struct {
    uint64_t start; /* among the bytes of all streams */
    uint64_t place; /* in the file, or among the chunks' bytes */
    uint32_t size;
    bool is_in_chunks;
} Fragment;

struct Msfz {
    ByteSpan file;
    VECTOR(Chunk) chunks;
    VECTOR(Fragment) fragments;
    VECTOR(uint64_t) stream_starts; /* and the end of the last */
};

static bool inflate_whole(const Chunk *chunk) {
    z_stream stream = {.next_in = chunk->packed.data,
                       .avail_in = (uInt)chunk->packed.size,
                       .next_out = chunk->unpacked,
                       .avail_out = chunk->size};
    bool is_whole = inflateInit2(&stream, -MAX_WBITS) == Z_OK && inflate(&stream, Z_FINISH) == Z_STREAM_END &&
                    stream.avail_out == 0;
    inflateEnd(&stream);
    return is_whole;
}

static ByteSpan unpack(Chunk *chunk) {
    if (chunk->compression == STORED) {
        return chunk->packed.size == chunk->size ? chunk->packed : (ByteSpan){0};
    }
    if (!chunk->unpacked) {
        chunk->unpacked = NEW_ARRAY(uint8_t, chunk->size + 1);
        chunk->is_damaged = chunk->compression == DEFLATE
                                ? !inflate_whole(chunk)
                                : ZSTD_decompress(chunk->unpacked, chunk->size, chunk->packed.data,
                                                  chunk->packed.size) != chunk->size;
    }
    return chunk->is_damaged ? (ByteSpan){0} : span_of(chunk->unpacked, chunk->size);
}

/* Reads the compression and the two sizes that follow each other in the header and in the chunk table. */
static bool read_chunk(const Msfz *msfz, ByteReader *entry, uint64_t offset, Chunk *chunk) {
    ByteReader packed = br_at(msfz->file, offset);
    chunk->compression = br_u32(entry);
    chunk->packed = br_bytes(&packed, br_u32(entry));
    chunk->size = br_u32(entry);
    return br_ok(entry) && br_ok(&packed) && chunk->compression <= DEFLATE && chunk->size <= LARGEST_CHUNK &&
           chunk->start + chunk->size <= (uint64_t)LARGEST_RATIO * msfz->file.size;
}

static bool read_chunks(Msfz *msfz, ByteReader table) {
    for (uint64_t start = 0; br_left(&table); start += vector_last(&msfz->chunks)->size) {
        Chunk chunk = {.start = start};
        if (!read_chunk(msfz, &table, br_u64(&table), &chunk)) {
            return false;
        }
        vector_push(&msfz->chunks, chunk);
    }
    return br_ok(&table);
}

static bool read_directory(Msfz *msfz, ByteReader directory, uint32_t stream_count) {
    uint64_t end = 0;
    vector_push(&msfz->stream_starts, end);
    for (uint32_t stream = 0; stream < stream_count && br_ok(&directory); stream++) {
        for (uint32_t size = br_u32(&directory); size && size != NIL_STREAM; size = br_u32(&directory)) {
            uint64_t location = br_u64(&directory), chunk = (location & ~IN_CHUNKS) >> 32;
            Fragment fragment = {end, location, size, location & IN_CHUNKS};
            if (fragment.is_in_chunks && chunk >= msfz->chunks.count) {
                return false;
            }
            fragment.place =
                fragment.is_in_chunks ? msfz->chunks.items[chunk].start + (uint32_t)location : location;
            vector_push(&msfz->fragments, fragment);
            end += size;
        }
        if (end - *vector_last(&msfz->stream_starts) >= UINT32_MAX ||
            end > (uint64_t)LARGEST_RATIO * msfz->file.size) {
            return false;
        }
        vector_push(&msfz->stream_starts, end);
    }
    return br_ok(&directory);
}

Msfz *msfz_open(ByteSpan file, Error *error) {
    ByteReader header = br_at(file, sizeof MSFZ_SIGNATURE - 1);
    if (br_u64(&header) != 0) {
        error_set(error,
                  "it is a compressed (MSFZ) PDB of a later version. Use the PDB that the linker wrote.");
        return NULL;
    }
    Msfz *msfz = NEW(Msfz);
    msfz->file = file;
    uint64_t directory_offset = br_u64(&header);
    ByteReader table = br_at(file, br_u64(&header));
    uint32_t stream_count = br_u32(&header);
    Chunk directory = {0};
    bool is_whole = read_chunk(msfz, &header, directory_offset, &directory) &&
                    directory.size <= LARGEST_DIRECTORY &&
                    read_chunks(msfz, br_record(&table, (uint64_t)br_u32(&header) * CHUNK_ENTRY_SIZE)) &&
                    read_directory(msfz, br_from(unpack(&directory)), stream_count);
    free(directory.unpacked);
    if (!is_whole) {
        error_set(error,
                  "it is a compressed (MSFZ) PDB that is damaged or cut short. Copy it again, or use the "
                  "PDB that the linker wrote.");
        msfz_close(msfz);
    }
    return is_whole ? msfz : NULL;
}

void msfz_close(Msfz *msfz) {
    if (!msfz) {
        return;
    }
    for (size_t i = 0; i < msfz->chunks.count; i++) {
        free(msfz->chunks.items[i].unpacked);
    }
    vector_free(&msfz->chunks);
    vector_free(&msfz->fragments);
    vector_free(&msfz->stream_starts);
    free(msfz);
}

uint32_t msfz_stream_count(const Msfz *msfz) {
    return (uint32_t)msfz->stream_starts.count - 1;
}

uint32_t msfz_stream_size(const Msfz *msfz, uint32_t stream) {
    return (uint32_t)(msfz->stream_starts.items[stream + 1] - msfz->stream_starts.items[stream]);
}

/* The last chunk or fragment that starts by `position`. The first starts at 0. */
static size_t index_holding(const void *items, size_t count, size_t item_size, uint64_t position) {
    size_t low = 0;
    while (count - low > 1) {
        size_t middle = (low + count) / 2;
        if (*(const uint64_t *)((const char *)items + middle * item_size) <= position) {
            low = middle;
        } else {
            count = middle;
        }
    }
    return low;
}

ByteSpan msfz_bytes_from(Msfz *msfz, uint32_t stream, uint64_t offset) {
    uint64_t position = msfz->stream_starts.items[stream] + offset;
    const Fragment *fragment = msfz->fragments.items;
    fragment += index_holding(fragment, msfz->fragments.count, sizeof *fragment, position);
    uint64_t within = position - fragment->start, place = fragment->place + within;
    ByteReader bytes = br_at(msfz->file, place);
    if (fragment->is_in_chunks) {
        Chunk *chunk = msfz->chunks.items;
        chunk += index_holding(chunk, msfz->chunks.count, sizeof *chunk, place);
        bytes = br_at(unpack(chunk), place - chunk->start);
    }
    return br_bytes(&bytes, MIN(br_left(&bytes), fragment->size - within));
}
