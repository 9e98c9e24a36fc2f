/* memory.h: heap allocation for the controller, which cannot go on without memory and so ends with a
 * message rather than returning NULL. Check a size that comes from a file before asking for it.
 * Code that runs inside the target never uses this. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ALIGN_UP(value, alignment) (((value) + (alignment) - 1) / (alignment) * (alignment))
/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Zeroed; release with free(). */
void *memory_new(size_t count, size_t item_size);
void *memory_resize(void *block, size_t count, size_t item_size);
void *memory_copy(const void *bytes, size_t size);
/* A hint that all of a large new block is about to be written, which spares a page fault every 4 KB. */
void memory_will_fill(void *block, size_t size);
/* The same hint for the next tens of megabytes that this thread takes in small blocks. */
void memory_will_grow(void);

#define NEW(type) ((type *)memory_new(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)memory_new(count, sizeof(type)))

#endif
