/* Measures what a probe adds to a call, so that reports can subtract it. The agent calls a function of its
 * own in a loop, bare and then through a real thunk and the real stubs, and has three times for each call:
 *
 *     bare        the loop's time without the probe
 *     reported    the duration that the probe itself measured
 *     probed      the loop's time with the probe
 *
 * `inner` = reported - bare is the cost between the probe's two readings of the clock, which lengthens the
 * call. `outer` = probed - reported is the rest, which lengthens only the caller. Each time is the median
 * of ROUNDS rounds, and the rounds alternate between bare and probed, so an interrupt spoils one round and
 * not the result.
 *
 * Two more figures serve fence.h. `fence_cost` is what a fenced probe costs beyond a plain one, measured
 * on a function that returns with a long chain of instructions still executing. `fenced_from` is the wait
 * at a fence above which a function gets one: the wait after an empty function, plus `inner` as a margin.
 *
 * Invariants:
 *
 * - No real probe is in yet. So `recording.state` can point at a state of its own for the while, and these
 *   calls are timed even when --delay has the ring switched off.
 * - The calls belong to CALIBRATION_PROBE, which no report shows, and none of them is written to the ring.
 * - Noise only adds time. So calibrate() runs at several points of the start, and the four figures are
 *   replaced together, only by a run whose plain and fenced costs have a smaller sum. */
#include "agent/call/calibrate.h"

#include "agent/call/call.h"

enum { ROUNDS = 9, CALLS = 128, TRIALS = 16, SLOW_STEPS = 64 };

static uint64_t time_calls(double (*volatile function)(double, uint32_t), uint32_t steps) {
    uint64_t started = clock_ticks();
    double value = 1;
    for (int i = 0; i < CALLS; i++) {
        value = function(value, steps);
    }
    return clock_ticks() - started;
}

static void insert_in_order(uint64_t *values, int count, uint64_t value) {
    for (; count > 0 && values[count - 1] > value; count--) {
        values[count] = values[count - 1];
    }
    values[count] = value;
}

static uint32_t per_call(uint64_t ticks, uint64_t less) {
    return ticks > less ? (uint32_t)((ticks - less + CALLS / 2) / CALLS) : 0;
}

static ProbeCost measure(const ProbeTally *tally, uint32_t steps) {
    uint64_t bare[ROUNDS];
    uint64_t probed[ROUNDS];
    uint64_t reported[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t total_before = tally->total;
        insert_in_order(bare, round, time_calls(calibration_work, steps));
        insert_in_order(probed, round, time_calls(calibration_work_probed, steps));
        insert_in_order(reported, round, tally->total - total_before);
    }
    const int median = ROUNDS / 2;
    return (ProbeCost){per_call(reported[median], bare[median]), per_call(probed[median], reported[median])};
}

static uint32_t whole(ProbeCost cost) {
    return cost.inner + cost.outer;
}

/* How long a fence waits after a function that has no instructions left executing when it returns. */
static uint32_t least_wait(ProbeTally *tally) {
    uint64_t waits[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t sum = 0;
        for (int i = 0; i < TRIALS; i++) {
            tally->until_trial = 0;
            calibration_work_probed(1, 0);
            sum += tally->last_wait;
        }
        insert_in_order(waits, round, sum / TRIALS);
    }
    return (uint32_t)waits[ROUNDS / 2];
}

static void measure_and_keep_least(ProbeTally *tally) {
    uint32_t wait = least_wait(tally);
    tally->until_trial = INT32_MAX;
    tally->is_fenced = false;
    ProbeCost plain = measure(tally, 0);
    tally->is_fenced = true;
    uint32_t fenced = whole(measure(tally, SLOW_STEPS));
    uint32_t least = whole(recording.ring->cost);
    if (!least || whole(plain) + fenced < 2 * least + recording.fence_cost) {
        recording.cost = recording.ring->cost = plain;
        recording.fence_cost = fenced > whole(plain) ? fenced - whole(plain) : 0;
        recording.fenced_from = wait + plain.inner;
    }
}

void calibrate(void) {
    static const _Atomic uint32_t always_on = RING_RECORDING;
    Lane *lane = lane_find();
    lane = lane ? lane : lane_create();
    ProbeTally *tally = lane ? lane_tally(lane, CALIBRATION_PROBE) : NULL;
    if (!tally) {
        return;
    }
    calibration_site = (Site){.recording = recording.id,
                              .probe = CALIBRATION_PROBE,
                              .frame_size = 0x28,
                              .thunk_return = (uint64_t)calibration_thunk_return};
    tally->threshold = UINT64_MAX; /* so that none of these calls is kept */
    bool was_busy = lane->is_busy;
    lane_set_busy(lane, false);
    recording.state = &always_on;
    measure_and_keep_least(tally);
    recording.state = &recording.ring->state;
    lane_set_busy(lane, was_busy);
}
