/* lzx.h: the LZX compression of cabinets. */
#ifndef SYMBOLS_SEARCH_LZX_H
#define SYMBOLS_SEARCH_LZX_H

#include "base/byte_reader.h"

typedef struct Lzx Lzx;

/* NULL unless the window has 15 to 21 bits. */
Lzx *lzx_new(unsigned window_bits);
void lzx_free(Lzx *lzx);
/* One block of a cabinet is one frame: 32 KB of output, or less for the last. False if it is damaged. */
bool lzx_decode_frame(Lzx *lzx, ByteSpan input, uint8_t *output, size_t size);

#endif
