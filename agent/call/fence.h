/* fence.h: which probes wait at a fence (LFENCE) before they read the clock at a function's return.
 *
 * With out-of-order execution the processor reads the clock, and runs much of the probe, before the
 * function's last instructions have finished. The call then seems shorter than it is, and the probe takes
 * less from the caller than calibrate.c measured. A fence prevents both, but makes a probe cost half as
 * much again and distorts other code. So now and then stubs.S runs a trial, which times a fence. A
 * function whose moving average of that wait is above `recording.fenced_from` gets a fence on every call. */
#ifndef AGENT_CALL_FENCE_H
#define AGENT_CALL_FENCE_H

#include "agent/runtime/recording.h"

/* For a call that has just ended with a trial: updates the decision, schedules the next trial, and books
 * the trial's own time as overhead. */
static inline void fence_review(OpenCall *call) {
    enum { FIRST_TRIALS = 32, CALLS_BETWEEN_TRIALS = 509 };
    ProbeTally *tally = call->tally;
    uint32_t limit = 2 * recording.fenced_from; /* one interruption must not decide it */
    tally->typical_wait =
        (7 * tally->typical_wait + (tally->last_wait < limit ? tally->last_wait : limit) + 4) / 8;
    tally->is_fenced = tally->typical_wait > recording.fenced_from;
    tally->until_trial = tally->calls < FIRST_TRIALS ? 0 : CALLS_BETWEEN_TRIALS;
    uint32_t cost = recording.fence_cost + recording.cost.inner;
    call->nested_overhead += cost;
    call->children_overhead += cost;
    tally->action_cost += cost;
}

#endif
