/* sampler.h: the sampler that needs no administrator. At each tick it takes the stack of every running
 * thread, and looks in on waiting ones to estimate their waits. */
#ifndef SAMPLING_USER_SAMPLER_H
#define SAMPLING_USER_SAMPLER_H

#include "sampling/user/sightings.h"
#include "sampling/user/snapshot_stack.h"
#include "sampling/user/watched_process.h"

/* One thread's part in a tick. */
typedef struct {
    WatchedProcess *process;
    WatchedThread *thread;
    bool needs_stack;
    ThreadState state; /* where the system tells it */
    bool has_woken;
    int64_t charged_ns; /* the CPU time that its clock has gained */
    bool is_copied;
    Snapshot snapshot;
    const char *reason; /* of the wait that the snapshot shows, or NULL */
    bool yields;        /* as in WaitingCall */
} Visit;

typedef struct {
    Spool *spool, *waits; /* the second is NULL if waits are not kept */
    int64_t period_ns, asked_period_ns;
    double most_held_share; /* of a running thread's time; 0 for no limit */
    int64_t mean_pause_ns;  /* of a running thread at a tick, lately */
    int64_t displaced_ns;   /* its work outside holds while no core was free; counted only under that limit */
    int64_t mean_reading_ns; /* of an interpreter's frames in a hold, lately */
    Sightings *sightings;    /* NULL unless someone wants them */
    size_t cores;
    bool knows_states;
    bool gap_has_no_memory; /* the one before the next tick is drawn from an exponential distribution */
    Holder holder;
    VECTOR(Visit) visits;
    size_t runnable; /* threads, at the last tick */
    int64_t began_ns, tick_ns, tick_gap_ns, due_ns, active_ns;
    /* Ticks come at random. This is how much earlier than on average chance has made them, where a weight
     * that followed it would be biased. */
    int64_t luck_ns, tick_luck_ns, spun_ns;
    uint64_t random, ticks, snapshots, refusals;
    double samples_per_core;
    int64_t sampled_ns;
    uint64_t addresses[SNAPSHOT_MOST_FRAMES];
} UserSampler;

UserSampler *user_sampler_open(Spool *spool, uint64_t rate_hz, bool keeps_waits, Error *error);
/* One tick's work. Returns when the next is due. */
int64_t user_sampler_tick(UserSampler *sampler, WatchedProcess *const *processes, size_t count);
/* Writes what is left of a process that will not be visited again. */
void user_sampler_leave(UserSampler *sampler, WatchedProcess *process);
/* Writes its figures. Accepts NULL. */
void user_sampler_close(UserSampler *sampler);

#endif
