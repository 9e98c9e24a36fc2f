/* padding.h: the bytes between functions that a patch may use, and the bytes that patches have taken. */
#ifndef PROBES_X64_PADDING_H
#define PROBES_X64_PADDING_H

#include "probes/x64/patch_site.h"

enum { SHORT_JUMP_SIZE = 2 };

bool site_is_taken(const SiteChooser *chooser, RvaRange bytes);
void site_take(SiteChooser *chooser, uint32_t begin, uint32_t size);

/* Whether `rva` is mid-instruction, or the instruction before it goes on to it. */
bool site_is_run_into(const CodeImage *image, uint32_t rva);

/* The end of the padding that begins at `rva`. */
uint32_t padding_from(const CodeImage *image, uint32_t rva);
/* Finds free room for a five-byte jump, within reach of a short jump at `entry`. */
bool padding_find(SiteChooser *chooser, const CodeImage *image, uint32_t entry, uint32_t *jump_rva);

#endif
