/* awaited.h: what a blocked thread waits for, found from outside, with no hook that saw the wait begin. */
#ifndef SAMPLING_HANGS_AWAITED_H
#define SAMPLING_HANGS_AWAITED_H

#include "probes/shared/locks.h"
#include "sampling/hangs/still_process.h"

typedef struct {
    /* A lock, or a thread that is joined with no timeout; its `value` is 0 for any other wait. An
     * OBJECT_ADDRESS is an SRW lock. Its `tid` is set if Windows says who owns it. */
    LockObject object;
    bool may_take_a_lock; /* as the wait ends, and it is not known which */
    UnwindFrame caller;   /* where the thread goes on after the wait */
} Awaited;

/* `frame` is the thread's innermost. */
Awaited awaited_by(StillProcess *process, UnwindFrame frame);

#endif
