/* xpress.h: the compression of .etl buffers, which [MS-XCA] calls Plain LZ77. */
#ifndef TRACE_ETL_READ_XPRESS_H
#define TRACE_ETL_READ_XPRESS_H

#include "base/byte_reader.h"

/* `out` needs this much room after `size`, since copies move whole blocks. */
enum { XPRESS_SLACK = 64 };

/* Returns how many bytes came out right: fewer than `size` if the input is cut or damaged. */
size_t xpress_expand(ByteSpan input, uint8_t *out, size_t size);

#endif
