/* blocks.h: reads a spool's blocks in order, through a buffer, so that its size does not matter. */
#ifndef TRACE_SPOOL_BLOCKS_H
#define TRACE_SPOOL_BLOCKS_H

#include "base/file.h"
#include "trace/spool/format.h"

typedef struct {
    File *file;
    uint64_t file_size;
    uint64_t next;        /* the offset of the next block */
    uint64_t buffered_at; /* the offset of the buffer's first byte */
    Text buffer;
} BlockReader;

typedef struct {
    SpoolKind kind;
    uint64_t offset; /* of the body in the file */
    ByteReader body; /* holds until the next block is read */
} Block;

bool blocks_open(BlockReader *reader, const char *path, Error *error);
void blocks_close(BlockReader *reader);
void blocks_rewind(BlockReader *reader);
/* False at the end, and at a block that was only partly written. */
bool blocks_next(BlockReader *reader, Block *block);

/* The next string of a body; NULL if it is empty or missing. */
const char *block_string(Block *block);

#endif
