/* blocked_stacks.h: the kernel logs where a thread waited only when it runs on. One that stays blocked to the
 * end, or is woken only to die, would have no stack, and those are the threads of a deadlock. So beside a
 * kernel session, a thread that has long been blocked is held for a moment, and its stack goes to the spool.
 */
#ifndef SAMPLING_USER_BLOCKED_STACKS_H
#define SAMPLING_USER_BLOCKED_STACKS_H

#include "sampling/user/watched_process.h"

typedef struct BlockedStacks BlockedStacks;

BlockedStacks *blocked_stacks_new(Spool *spool);
/* For holder_supervise(), under which the visits must run. */
Holder *blocked_stacks_holder(BlockedStacks *stacks);
/* Only when it is needed, since it may start a process. */
bool blocked_stacks_open_holder(BlockedStacks *stacks);
/* Cheap enough for every tick. The last visit takes every blocked thread, however briefly it has waited. */
void blocked_stacks_visit(BlockedStacks *stacks, WatchedProcess *process, bool is_last);
/* Accepts NULL. */
void blocked_stacks_free(BlockedStacks *stacks);

#endif
