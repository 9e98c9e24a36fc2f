/* unpack.h: the compressed forms in which symbol stores keep a file. */
#ifndef SYMBOLS_SEARCH_UNPACK_H
#define SYMBOLS_SEARCH_UNPACK_H

#include "base/byte_reader.h"
#include "base/error.h"

typedef bool (*UnpackSink)(void *context, const void *bytes, size_t size, Error *error);

/* A cabinet (stored, MSZIP or LZX) or gzip. */
bool unpack_applies(ByteSpan file);
/* Of a cabinet, the first file. Refuses to produce more than `most_bytes`. */
bool unpack(ByteSpan file, uint64_t most_bytes, UnpackSink sink, void *context, Error *error);

#endif
