/* visit.h: the sampler's look at the threads that it has chosen for a tick. */
#ifndef SAMPLING_USER_VISIT_H
#define SAMPLING_USER_VISIT_H

#include "sampling/user/sampler.h"

/* Reads the thread's CPU clock, and returns what it has gained since the last reading. */
int64_t visit_read_clock(WatchedThread *thread);
/* Without holding it: the thread is ready to run, but has had no CPU since the last look. */
void visit_ready_thread(UserSampler *sampler, WatchedThread *thread);
/* Without holding it: the thread is still in its wait. */
void visit_waiting_thread(const UserSampler *sampler, WatchedThread *thread);
/* Holds that one thread, and notes what it was doing. */
void visit_alone(UserSampler *sampler, Visit *visit);
/* Holds all of them at once, at most HOLD_MOST_THREADS, and lets them go in the same order. Returns how many
 * of them gave a sample. */
size_t visit_together(UserSampler *sampler, Visit *visits, size_t count);
/* Writes the thread's samples if they are due; and all that is left of it, if it has ended or `is_last`. */
void visit_write(UserSampler *sampler, const WatchedProcess *process, WatchedThread *thread, bool is_last);

/* Thread CPU times move in steps of up to 16 ms. */
#define CPU_TIME_STALE_NS (25 * NS_PER_MS)

#endif
