/* build.h: from a spool to its trace, when a recording ends or after its recorder was killed.
 *
 * Only a whole recording destroys an earlier trace of the same name. An interrupted one takes the name, and
 * the earlier trace becomes NAME.old. One whose program could not start is written as NAME.failed. */
#ifndef TRACE_SPOOL_BUILD_H
#define TRACE_SPOOL_BUILD_H

#include "base/arena.h"
#include "trace/spool/spool.h"
#include "trace/store/writer.h"

#define SPOOL_EXTENSION ".spool"

const char *spool_path_for(Arena *arena, const char *trace_path);
const char *spool_kernel_folder_for(Arena *arena, const char *trace_path);

typedef enum {
    BUILD_FAILED, /* the spool stays, to be tried again */
    BUILD_DONE,
    BUILD_NOT_NEEDED,   /* the trace was built before, and only deleting the spool had failed */
    BUILD_KEPT_EARLIER, /* an earlier trace keeps the name, and the error says why */
} BuildOutcome;

/* Writes the trace and then deletes its spool. `search` may be NULL, which leaves frames without names. */
BuildOutcome spool_build_trace(const char *trace_path, SymbolSearch *search, Error *error);
/* The same for the recorder. It closes the spool only afterwards, so that no other command takes it for
 * abandoned meanwhile. */
BuildOutcome spool_build_and_close(Spool *spool, const char *trace_path, SymbolSearch *search, Error *error);
/* Writes the trace to another place, and changes nothing beside the spool. */
bool spool_build_copy(const char *trace_path, const char *copy_path, SymbolSearch *search, Error *error);
/* The same for a recording that is still running, which the trace then says. */
bool spool_build_so_far(const char *trace_path, const char *copy_path, SymbolSearch *search, Error *error);

/* Deletes a spool, if there is one, and says so if it cannot. False if a recording is still writing it. */
bool spool_discard(const char *trace_path);

/* recover.c */

/* If an interrupted recording left a spool for this trace, builds the trace and says so. Returns the path
 * to open: `trace_path`, or a temporary copy while its disk is full. Fails if the recording is still going
 * on. */
const char *spool_recover(Arena *arena, const char *trace_path, Error *error);
/* The same, but if the recording is still going on, a temporary trace of what it holds so far stands in for
 * `trace_path` (trace_stand_in()). `on_running`, which may be NULL, is called before that is built. */
const char *spool_recover_or_peek(Arena *arena, const char *trace_path,
                                  void (*on_running)(const char *trace_path), Error *error);

#endif
