/* sampler.h: the sampler that needs no administrator. At each tick it takes the stack of every running
 * thread, and looks in on waiting ones to estimate their waits. */
#ifndef SAMPLING_USER_SAMPLER_H
#define SAMPLING_USER_SAMPLER_H

#include "sampling/user/snapshot_stack.h"
#include "sampling/user/watched_process.h"

typedef struct {
    Spool *spool;
    int64_t period_ns;
    bool keeps_waits, knows_states;
    Holder holder;
    uint64_t ticks, snapshots, refusals;
    int64_t sampled_ns;
    uint64_t addresses[SNAPSHOT_MOST_FRAMES];
} UserSampler;

UserSampler *user_sampler_open(Spool *spool, uint64_t rate_hz, bool keeps_waits, Error *error);
/* One tick's work for one process. */
void user_sampler_visit(UserSampler *sampler, WatchedProcess *process, int64_t next_tick_ns);
/* Once for each tick that had a process to visit; `elapsed_ns` is since the tick before. */
void user_sampler_count_tick(UserSampler *sampler, int64_t elapsed_ns);
/* Closes the waits of a process that will not be visited again. */
void user_sampler_leave(UserSampler *sampler, WatchedProcess *process);
/* Writes its figures. Accepts NULL. */
void user_sampler_close(UserSampler *sampler);

#endif
