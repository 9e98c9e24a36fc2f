/* thread.h: threads, a lock, a signal, and a loop run in parallel. */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <stddef.h>
#include <stdint.h>

typedef struct Thread Thread;

/* NULL if the system refuses. */
Thread *thread_start(void (*run)(void *context), void *context);
/* Waits for the thread and frees it; accepts NULL. */
void thread_join(Thread *thread);

/* A zeroed Lock is ready and needs no clean-up. Not recursive. */
typedef struct {
    uint64_t platform[6];
} Lock;

void lock_acquire(Lock *lock);
void lock_release(Lock *lock);

/* A condition variable. A zeroed Signal is ready and needs no clean-up. */
typedef struct {
    uint64_t platform[6];
} Signal;

/* Releases the lock meanwhile. It may return for no reason, so call it in a loop. */
void signal_wait(Signal *signal, Lock *lock);
/* Wakes all that wait. */
void signal_raise(Signal *signal);

/* Calls run(context, 0 .. count-1) on up to `workers` threads, the caller's among them. */
void parallel_for(size_t count, unsigned workers, void (*run)(void *context, size_t index), void *context);
/* Three quarters of the cores, rounded up: the machine stays usable. */
unsigned parallel_workers(void);

#endif
