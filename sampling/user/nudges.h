/* nudges.h: keeps the sampler on time under Wine, which ignores thread priorities.
 *
 * Each step of a hold there is a request to Wine's server. Linux often queues the server behind a running
 * thread of the program, until that thread blocks or the kernel's next tick comes, up to 4 ms later. Samples
 * would then gather at system calls, and fall into step with those ticks. Any wake-up on the core makes Linux
 * choose again, so one thread on each core wakes for an instant while a tick of the sampler is overdue. */
#ifndef SAMPLING_USER_NUDGES_H
#define SAMPLING_USER_NUDGES_H

#include <stdint.h>

typedef struct Nudges Nudges;

/* NULL on Windows, which needs none. The other two accept NULL. */
Nudges *nudges_start(void);
/* The sampler has nothing to do until then. */
void nudges_rest_until(Nudges *nudges, int64_t due_ns);
void nudges_stop(Nudges *nudges);

#endif
