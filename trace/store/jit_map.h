/* jit_map.h: names for generated code, from a perf map: lines of "START SIZE NAME", with the numbers in
 * hexadecimal. */
#ifndef TRACE_STORE_JIT_MAP_H
#define TRACE_STORE_JIT_MAP_H

#include "base/text.h"
#include "base/vector.h"
#include "trace/store/reader.h"

typedef struct {
    uint64_t start, size;
    Str name;
} JitEntry;

typedef VECTOR(JitEntry) JitEntryList;

/* The names point into `text`. `path` is for the error. */
bool jit_map_parse(const char *path, const Text *text, JitEntryList *entries, Error *error);

/* Names those frames of a writable trace that lie in no module and have no name. The map describes the
 * process PID if it is called perf-PID.map, and otherwise the first. Commit the trace only if this succeeds.
 */
bool jit_map_apply(Trace *trace, const char *path, Error *error);

#endif
