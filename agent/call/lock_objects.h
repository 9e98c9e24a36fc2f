/* lock_objects.h: what the agent can tell about an address or a handle that a thread waits for. */
#ifndef AGENT_CALL_LOCK_OBJECTS_H
#define AGENT_CALL_LOCK_OBJECTS_H

#include "probes/shared/locks.h"

LockObject lock_object_at(uint64_t address);
/* Asks Windows the first time only. */
LockObject lock_object_of_handle(uint64_t handle);
void lock_handle_closed(uint64_t handle);
/* Does nothing unless the handle is a mutex's. A `tid` of 0 is nobody. */
void lock_mutex_owned(uint64_t handle, uint32_t tid);
/* Sets `variable`, if the code before one of these return addresses loads the handle from a global. `index`
 * is the handle's place among those of one wait. */
void lock_find_variable(LockObject *object, size_t index, const uint64_t *stack, size_t depth);
/* The place of the thread that ended last, or `count` unless all are threads. */
size_t lock_last_thread_to_end(const LockObject *objects, size_t count);

#endif
