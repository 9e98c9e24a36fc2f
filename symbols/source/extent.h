/* extent.h: how far a function reaches, judged from the image alone. 0 if that cannot be told. */
#ifndef SYMBOLS_SOURCE_EXTENT_H
#define SYMBOLS_SOURCE_EXTENT_H

#include "symbols/pe/pe.h"

uint32_t extent_from_unwind_data(const PeImage *image, uint32_t rva);
/* Follows the instructions of a function that has no unwind data, as far as `limit`. */
uint32_t extent_from_code(const PeImage *image, uint32_t rva, uint32_t limit);
/* Where an entry of an incremental link's jump table leads; `rva` itself if it is not one. */
uint32_t extent_follow_incremental_jump(const PeImage *image, uint32_t rva);

#endif
