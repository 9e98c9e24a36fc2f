/* scheduler_model.h: a machine whose every moment is known, on which the user-mode sampler runs in place of
 * Windows. Threads take turns on the cores in slices of 30 ms; the sampler takes a core from one when it
 * needs it; a hold blocks until its thread has had a core; and all timers end on the same clock interrupts.
 */
#ifndef TESTS_SAMPLING_SCHEDULER_MODEL_H
#define TESTS_SAMPLING_SCHEDULER_MODEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MODEL_MOST_ACTORS = 400 };

typedef enum { ACTOR_UNBORN, ACTOR_READY, ACTOR_RUNNING, ACTOR_WAITING, ACTOR_ENDED } ActorState;

/* A thread that works and then waits, over and over. */
typedef struct {
    int64_t work_ns, wait_ns;
    int64_t born_ns; /* not 0: it starts this late, and ends after its first work */
    int64_t
        cycle_ns; /* not 0: it is in another function for the first quarter of each such time on the clock */
    int64_t yield_ns; /* not 0: after each such CPU time it gives up its core, in a call that takes no time */

    struct {
        int64_t cpu_ns, quarter_ns, yield_ns, ready_ns, waited_ns, waits;
    } truth, sampled;
    int64_t samples, holds;

    ActorState state;
    bool is_stopped, is_asked, is_listed, has_yielded;
    int64_t work_left_ns, slice_left_ns, wake_ns, since_ns, queued;
    uint32_t switches;
} Actor;

typedef struct {
    size_t cores;
    int64_t length_ns;
    int64_t most_delay_ns;  /* of a tick */
    int64_t copy_ns;        /* that a hold lasts after its thread has answered */
    int64_t slow_answer_ns; /* that one answer in eight takes, as when other programs have the cores */
    double most_held_share;
    bool is_starved; /* the sampler gets no core during three in four of the first actor's bursts */
    bool is_wine;    /* no thread states, a CPU clock with steps of 10 ms, and exact timers */
    size_t count;
    Actor actors[MODEL_MOST_ACTORS];
} Machine;

/* Runs the sampler at 1000 Hz for the machine's length, and fills in each actor's figures. */
void model_run(Machine *machine);

#endif
