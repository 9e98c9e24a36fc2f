/* packed.h: a file compressed as symbol stores keep it. */
#ifndef TESTS_PACKED_H
#define TESTS_PACKED_H

#include "base/byte_reader.h"
#include "base/text.h"

typedef enum { PACKED_STORED, PACKED_MSZIP, PACKED_LZX, PACKED_GZIP } Packing;

/* All but gzip are cabinets. The caller frees the result. */
Text packed(ByteSpan file, Packing packing);

/* A cabinet of one file, "a.pdb", for those who compress its blocks themselves. */
enum { CABINET_BLOCK_SIZE = 32768, CABINET_LZX = 3 };
void cabinet_start(Text *out, uint32_t method, size_t file_size);
void cabinet_add_block(Text *out, Str body, size_t unpacked_size);

/* LZX's order of bits: 16-bit words, the highest bit first. */
typedef struct {
    Text *out;
    uint32_t word, count;
} BitWriter;

void add_bits(BitWriter *bits, uint32_t value, unsigned count);

#endif
