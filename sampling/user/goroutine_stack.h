/* goroutine_stack.h: Go's runtime does some work, such as collecting garbage, on the thread's own stack while
 * the callers are on a goroutine's. The chain of frame pointers leads from one to the other. */
#ifndef SAMPLING_USER_GOROUTINE_STACK_H
#define SAMPLING_USER_GOROUTINE_STACK_H

#include "sampling/user/thread_hold.h"

enum { GOROUTINE_MOST_BYTES = 36 << 10 };

/* While the thread is held, copies that second stack to `out`, if there is one, and notes it in the snapshot.
 */
void goroutine_stack_copy(HANDLE process, Snapshot *snapshot, uint8_t *out);

#endif
