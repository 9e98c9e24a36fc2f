/* How calls are timed, and the part of a probe's cost that has to be measured beforehand.
 *
 * A processor runs instructions out of order, so left alone it reads the clock before a function has
 * finished, and runs the probe while the program waits for a result. How far it does so depends on the
 * processor and on the code, so no correction can allow for it. The stubs rule it out with fences (LFENCE):
 * the program's instructions never overlap a reading of the clock, or the probe's work between two readings.
 *
 *     caller | arrival ... start | function | end ... departure | caller
 *
 * A call lasts from `start` to `end`. If it has a probed caller, the clock is also read on `arrival` and
 * `departure`, and the two stretches of dots are booked as overhead of that caller. So whatever the probe
 * does there is measured in every call: captures, scripts, writing a record, a cache miss, a page fault.
 *
 * No fence or reading can be spared:
 *
 * - Before `start`, or the caller's unfinished work would count as the function's.
 * - After `start`, or the function could begin before the clock is read.
 * - Before `end`, or the clock could be read before the function has finished.
 * - Before `arrival`, and on both sides of `departure`, or the probe could hide behind the caller's work, and
 *   more would be taken out of the caller than was put in. The first of these must come before the stub knows
 *   whether there is a caller, so every call has it once any call has had one.
 *
 * What is left, at the four bars, is a few fixed instructions. To time them, the agent calls an empty
 * function of its own in a loop, bare and then through a real thunk and the real stubs. `inner` is what the
 * middle two add to the call, and `outer` what the others add to the caller. Each figure is the median of
 * ROUNDS rounds, so an interrupt spoils one round and not the result.
 *
 * Invariants:
 *
 * - No real probe is in yet. So `recording.state` can point at a state of its own for the while, and these
 *   calls are timed even when --delay has the ring switched off.
 * - The calls belong to CALIBRATION_PROBE, which no report shows, and none of them is written to the ring.
 * - Noise only adds time. So calibrate() runs at several points of the start, and the figures are replaced
 *   together, only by a run whose `inner` and `outer` have a smaller sum. */
#include "agent/call/calibrate.h"

#include "agent/call/call.h"

enum { ROUNDS = 9, CALLS = 128 };

/* In ticks for each call of the loop. */
typedef struct {
    Lane *lane;
    uint32_t whole;      /* what the probe added */
    uint32_t inner;      /* the part of it within the duration */
    uint32_t unmeasured; /* the part that is neither that nor booked as overhead */
} Measured;

static int64_t time_calls(void (*volatile function)(void (*)(void *), void *)) {
    uint64_t started = clock_ticks();
    for (int i = 0; i < CALLS; i++) {
        function(NULL, NULL);
    }
    return (int64_t)(clock_ticks() - started);
}

static void insert_in_order(int64_t *values, int count, int64_t value) {
    for (; count > 0 && values[count - 1] > value; count--) {
        values[count] = values[count - 1];
    }
    values[count] = value;
}

static uint32_t median_per_call(const int64_t *in_order) {
    int64_t ticks = in_order[ROUNDS / 2];
    return ticks > 0 ? (uint32_t)((ticks + CALLS / 2) / CALLS) : 0;
}

static void measure(void *context) {
    Measured *measured = context;
    OpenCall *caller = lane_top(measured->lane);
    int64_t whole[ROUNDS];
    int64_t inner[ROUNDS];
    int64_t unmeasured[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        caller->children = caller->children_overhead = 0;
        int64_t bare = time_calls(calibration_work);
        int64_t probed = time_calls(calibration_work_probed);
        insert_in_order(whole, round, probed - bare);
        insert_in_order(inner, round, (int64_t)caller->children - bare);
        insert_in_order(unmeasured, round, probed - (int64_t)(caller->children + caller->children_overhead));
    }
    measured->whole = median_per_call(whole);
    measured->inner = median_per_call(inner);
    measured->unmeasured = median_per_call(unmeasured);
}

static uint32_t measure_counting(void) {
    int64_t added[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        insert_in_order(added, round, time_calls(calibration_work_counted) - time_calls(calibration_work));
    }
    return median_per_call(added);
}

static void measure_and_keep_least(Lane *lane) {
    Measured alone = {.lane = lane};
    Measured nested = {.lane = lane};
    recording.cost = (ProbeCost){0};
    recording.has_nesting = false;
    measure(&alone);
    calibration_work_probed(measure, &nested);
    recording.has_nesting = false;
    ProbeCost *least = &recording.ring->cost;
    if (!least->alone || nested.inner + nested.unmeasured < least->inner + least->outer) {
        *least = (ProbeCost){.inner = nested.inner,
                             .outer = nested.unmeasured,
                             .alone = alone.whole,
                             .nesting = nested.whole > alone.whole ? nested.whole - alone.whole : 0,
                             .counting = measure_counting()};
    }
    recording.cost = *least;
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
    /* So that none of these calls is kept. */
    tally->threshold = UINT64_MAX;
    tally->gap = UINT32_MAX;
    bool was_busy = lane->is_busy;
    lane_set_busy(lane, false);
    recording.state = &always_on;
    measure_and_keep_least(lane);
    recording.state = &recording.ring->state;
    lane_set_busy(lane, was_busy);
}
