/* session_guard.h: a kernel session and the machine's sampling intervals outlive a killed recorder, so a
 * guard process stands by to stop the one and restore the others. */
#ifndef SAMPLING_KERNEL_SESSION_GUARD_H
#define SAMPLING_KERNEL_SESSION_GUARD_H

#include "sampling/kernel/intervals.h"
#include "sampling/process/guard.h"

#define SESSION_GUARD_FLAG "--session-guard"

/* The guard's notes are the EtwIntervals to restore. It keeps `claim` until it has finished, so the session
 * that it stops cannot be a later recording's. */
Guard *session_guard_start(HANDLE claim, Error *error);
/* The guard's main(): `name` is the word after the flag. Returns the exit status. */
int session_guard_serve(const char *name);

#endif
