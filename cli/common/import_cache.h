/* import_cache.h: the traces behind .etl files and zips that are given straight to a report. They are kept
 * for a week (base/cache.h), so that the next report is quick and the paths in hints stay good. */
#ifndef CLI_COMMON_IMPORT_CACHE_H
#define CLI_COMMON_IMPORT_CACHE_H

#include "base/arena.h"
#include "base/error.h"

/* `path` itself unless it is such a file. NULL if the import fails. */
const char *import_cache_trace(Arena *arena, const char *path, Error *error);

#endif
