/* claim.h: taking a name for a new recording. The claim is its spool, which only one process can create.
 * Each function returns that spool, or NULL. */
#ifndef TRACE_SPOOL_CLAIM_H
#define TRACE_SPOOL_CLAIM_H

#include "base/arena.h"
#include "trace/spool/spool.h"

/* Even with `force`, the trace that is there stays until the new one is complete. */
Spool *claim_name(Arena *arena, const char *trace_path, bool force, int64_t last_ns, Error *error);
/* The first that is free of STEM.sonde, STEM-2.sonde, and so on. */
Spool *claim_next_name(Arena *arena, Str stem, int64_t last_ns, const char **trace_path, Error *error);

#endif
