/* locks.h: the hooks of `record --locks` (probes/shared/locks.h). None of them waits for anything. */
#ifndef AGENT_CALL_LOCKS_H
#define AGENT_CALL_LOCKS_H

#include "agent/call/lane.h"
#include "agent/call/stubs.h"
#include "probes/shared/locks.h"

/* Has LOCK_LARGEST_EVENT bytes at `event`. Returns how many to keep as the call's PART_LOCK. */
size_t locks_enter(Lane *lane, const ActiveCall *active, LockCall which, LockEvent *event);
void locks_leave(Lane *lane, const ActiveCall *active, uint64_t duration);

#endif
