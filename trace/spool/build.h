/* build.h: from a spool to its trace, when a recording ends or after its recorder was killed. */
#ifndef TRACE_SPOOL_BUILD_H
#define TRACE_SPOOL_BUILD_H

#include "base/arena.h"
#include "trace/store/writer.h"

#define SPOOL_EXTENSION ".spool"

const char *spool_path_for(Arena *arena, const char *trace_path);

/* Writes the trace and then deletes its spool. After a failure the spool stays, to be tried again.
 * `search` may be NULL, which leaves frames without names. */
bool spool_build_trace(const char *trace_path, SymbolSearch *search, Error *error);

/* Deletes a spool, if there is one. False if a recording is still writing it. */
bool spool_discard(const char *trace_path);

/* If an interrupted recording left a spool for this trace, builds the trace and says so. Returns the path
 * to open: `trace_path`, or a temporary copy while its disk is full. Fails if the recording is still going
 * on. */
const char *spool_recover(Arena *arena, const char *trace_path, Error *error);

#endif
