/* lock_waits.h: turns the waits and wake-ups that `record --locks` saw into rows of `waits`, each with its
 * object and its waker. Add every record, then write them, after the kernel's events and before the calls. */
#ifndef TRACE_SPOOL_LOCK_WAITS_H
#define TRACE_SPOOL_LOCK_WAITS_H

#include "trace/spool/passes/contents.h"

typedef struct LockWaits LockWaits;

/* `has_estimates`: the sampler recorded the other waits. */
LockWaits *lock_waits_new(Contents *contents, TraceWriter *writer, bool has_estimates);
/* Takes a record for which record_is_lock_event() holds. */
void lock_waits_add(LockWaits *locks, const SpoolLane *lane, const Record *record);
/* Takes a SPOOL_STUCK block. */
void lock_waits_add_stuck(LockWaits *locks, Block *block);
/* Whether a thread inside this probe is in a wait that is recorded exactly, and so needs no estimate. */
bool lock_waits_cover(const LockWaits *locks, uint32_t probe);
/* Also frees it. */
void lock_waits_write(LockWaits *locks);

#endif
