/* msfz.h: the compressed container of a PDB. It has the same numbered streams as msf.h, which is its only
 * user. A stream is a list of fragments, each either plain bytes of the file or a range of the chunks, which
 * are compressed one by one. A chunk is unpacked when it is first read. */
#ifndef SYMBOLS_PDB_MSFZ_H
#define SYMBOLS_PDB_MSFZ_H

#include "base/byte_reader.h"
#include "base/error.h"

#define MSFZ_SIGNATURE                                                                                       \
    "Microsoft MSFZ Container\r\n\x1A"                                                                       \
    "ALD\0\0"

typedef struct Msfz Msfz;

/* NULL after a failure. `file` must outlive the result. */
Msfz *msfz_open(ByteSpan file, Error *error);
/* Accepts NULL. */
void msfz_close(Msfz *msfz);

uint32_t msfz_stream_count(const Msfz *msfz);
uint32_t msfz_stream_size(const Msfz *msfz, uint32_t stream);
/* From an offset within a stream, as many of its bytes as lie together. Empty if they are damaged. */
ByteSpan msfz_bytes_from(Msfz *msfz, uint32_t stream, uint64_t offset);

#endif
