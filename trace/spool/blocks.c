#include "trace/spool/blocks.h"

enum { READ_SIZE = 1 << 20 };

static const uint8_t *bytes_at(BlockReader *reader, uint64_t offset, size_t size) {
    if (offset > reader->file_size || size > reader->file_size - offset) {
        return NULL;
    }
    if (offset < reader->buffered_at || offset + size > reader->buffered_at + reader->buffer.size) {
        size_t wanted = MIN(MAX(size, READ_SIZE), reader->file_size - offset);
        text_truncate(&reader->buffer, 0);
        reader->buffered_at = offset;
        if (!file_read_at(reader->file, offset, text_extend(&reader->buffer, wanted), wanted)) {
            text_truncate(&reader->buffer, 0);
            return NULL;
        }
    }
    return (const uint8_t *)reader->buffer.data + (offset - reader->buffered_at);
}

bool blocks_open(BlockReader *reader, const char *path, Error *error) {
    *reader = (BlockReader){.file = file_open(path, FILE_TO_READ, error), .file_size = file_info(path).size};
    if (!reader->file) {
        return false;
    }
    blocks_rewind(reader);
    /* One that is shorter was cut off before it held anything. */
    const uint8_t *magic = bytes_at(reader, 0, SPOOL_MAGIC_SIZE);
    return !magic || memcmp(magic, SPOOL_MAGIC, SPOOL_MAGIC_SIZE) == 0 ||
           error_set(error,
                     "%s is not an interrupted recording of this release of Sonde. Recover it with the "
                     "release that wrote it, or delete it.",
                     path);
}

void blocks_close(BlockReader *reader) {
    file_close(reader->file);
    text_free(&reader->buffer);
    reader->file = NULL;
}

void blocks_rewind(BlockReader *reader) {
    reader->next = SPOOL_MAGIC_SIZE;
}

bool blocks_next(BlockReader *reader, Block *block) {
    SpoolHeader header;
    const uint8_t *bytes = bytes_at(reader, reader->next, sizeof header);
    if (!bytes) {
        return false;
    }
    memcpy(&header, bytes, sizeof header);
    uint64_t offset = reader->next + sizeof header;
    bool is_plausible = header.kind >= SPOOL_META && header.kind <= SPOOL_OWN_THREAD &&
                        header.size <= SPOOL_LARGEST_BLOCK && header.size % 8 == 0;
    bytes = is_plausible ? bytes_at(reader, offset, header.size) : NULL;
    if (!bytes) {
        return false;
    }
    *block = (Block){(SpoolKind)header.kind, offset, br_from(span_of(bytes, header.size))};
    reader->next = offset + header.size;
    return true;
}

const char *block_string(Block *block) {
    Str text = br_cstring(&block->body);
    return text.size ? text.data : NULL;
}
