/* writer.h: the recorder's side of a spool: its life, and blocks of any kind. */
#ifndef TRACE_SPOOL_WRITER_H
#define TRACE_SPOOL_WRITER_H

#include "base/byte_reader.h"
#include "trace/spool/format.h"
#include "trace/spool/spool.h"

/* The file must not exist, so creating it also claims its name. With `last_ns`, timed blocks wait in memory
 * and are forgotten once they are that old. */
Spool *spool_create(const char *path, int64_t last_ns, Error *error);
/* The same for a file that another process created and closed without a block, to hand its claim on. */
Spool *spool_adopt(const char *path, int64_t last_ns, Error *error);
/* Hands what is buffered to the system, where it outlives the recorder. */
void spool_flush(Spool *spool);
/* False once a write has failed. */
bool spool_is_whole(Spool *spool, Error *error);
/* Where the kept window begins, if the memory limit has cut it short; else SPOOL_BEFORE. */
int64_t spool_window_floor(Spool *spool);
/* Writes all that waits in memory, and then SPOOL_END. False if any write ever failed. */
bool spool_end(Spool *spool, int64_t end_ns, Error *error);
/* Accepts NULL. */
void spool_close(Spool *spool);

void spool_block(Spool *spool, SpoolKind kind, const ByteSpan *parts, size_t part_count);
#define SPOOL_PART(value) span_of(&(value), sizeof(value))
#define SPOOL_BLOCK(spool, kind, ...)                                                                        \
    spool_block(spool, kind, (ByteSpan[]){__VA_ARGS__}, sizeof((ByteSpan[]){__VA_ARGS__}) / sizeof(ByteSpan))

/* A string part, with its NUL; NULL is written as empty. */
static inline ByteSpan spool_string(const char *text) {
    return text ? span_of(text, strlen(text) + 1) : span_of("", 1);
}

#endif
