/* cache.h: where Sonde keeps files that it can make again. */
#ifndef BASE_CACHE_H
#define BASE_CACHE_H

#include "base/arena.h"

/* A folder among the user's caches, which on Windows are in the temporary folder. It may not exist yet. */
const char *cache_folder(Arena *arena, const char *name);

/* The folder of a trace that Sonde made unasked, such as that behind an .etl file given to a report. `key`
 * stands for what it was made from. It may not exist yet. */
const char *cache_trace_folder(Arena *arena, Str key);
/* Deletes those that are a week old, since traces hold private data. */
void cache_expire_traces(void);

#endif
