/* held_threads.h: which of its own threads the program has suspended, as a garbage collector does. One of
 * them may have been stopped inside a lock of Windows', so while there is any, a probe takes no such lock. */
#ifndef AGENT_RUNTIME_HELD_THREADS_H
#define AGENT_RUNTIME_HELD_THREADS_H

#include <stdint.h>
#include <windows.h>

/* How many suspensions have not been undone yet. */
extern _Atomic uint32_t threads_held;
/* Changes with every suspension. */
extern _Atomic uint32_t holds_so_far;

/* The calling thread has just suspended, or resumed, this one. */
void held_threads_add(HANDLE thread);
void held_threads_remove(HANDLE thread);
void held_threads_forget(void);

#endif
