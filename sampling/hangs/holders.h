/* holders.h: who holds a lock that does not record its owner, as an SRW lock does not. */
#ifndef SAMPLING_HANGS_HOLDERS_H
#define SAMPLING_HANGS_HOLDERS_H

#include "sampling/hangs/awaited.h"

/* The owner that Microsoft's std::mutex keeps beside its SRW lock; 0 if the memory does not look like one. */
uint32_t holder_of_std_mutex(StillProcess *process, uint64_t srw_lock);

/* Whether the thread, were its wait to end, would release the lock without having taken it since, whichever
 * way its code went. False if that cannot be shown. Each instruction is taken from `budget`. */
bool is_bound_to_release(StillProcess *process, const Awaited *thread, const LockObject *lock, int *budget);

#endif
