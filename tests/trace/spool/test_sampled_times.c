/* When samples decide a probe's overhead, and when they do not. One tick is one ns, and a sample is 1 ms. */
#include "base/units.h"
#include "tests/support/support.h"
#include "trace/spool/passes/sampled_times.h"

enum { CALLER = 1, CALLEE, PROBES };
#define MS NS_PER_MS

static Contents contents;
static ProbeState probes[PROBES];
static SpoolClock clock_pairs[] = {{0, 0}, {NS_PER_SECOND, NS_PER_SECOND}};

static void measure_caller(int64_t total_ms, int64_t overhead_ms) {
    probes[CALLEE] = probes[CALLER] = (ProbeState){.is_known = true};
    probes[CALLER].totals = (SpoolTotals){.total = (uint64_t)(total_ms * MS),
                                          .overhead = (uint64_t)(overhead_ms * MS),
                                          .self = (uint64_t)(total_ms * MS / 2),
                                          .self_overhead = (uint64_t)(overhead_ms * MS / 2)};
    contents = (Contents){.clock.pairs = {.items = clock_pairs, .count = 2},
                          .probes = {.items = probes, .count = PROBES}};
}

/* `depth` is 1 in the caller itself and 2 in the callee; a stack that was cut has 0. */
static void sample(int count, size_t depth, StackLeaf leaf, bool is_wait) {
    uint32_t open[] = {CALLEE, CALLER};
    for (int i = 0; i < count; i++) {
        sampled_times_add(&contents, &(ProbeIds){.items = open + 2 - depth, .count = depth}, leaf,
                          &(SpoolSample){.duration_ns = MS, .truncated = !depth}, is_wait);
    }
}

static TraceProbe judged_caller(void) {
    const SpoolTotals *totals = &probes[CALLER].totals;
    TraceProbe row = {.total_ns = (int64_t)totals->total,
                      .overhead_ns = (int64_t)totals->overhead,
                      .self_ns = (int64_t)totals->self,
                      .self_overhead_ns = (int64_t)totals->self_overhead};
    sampled_times_judge(&contents);
    sampled_times_correct_probe(&probes[CALLER], &row);
    return row;
}

static void samples_replace_a_remainder_that_they_contradict(void **state) {
    (void)state;
    measure_caller(408, 200);
    sample(250, 2, LEAF_IN_AGENT, false);
    sample(2, 1, LEAF_IN_PROGRAM, false);
    sample(1, 2, LEAF_IN_PROGRAM, false);
    sample(5, 1, LEAF_IN_PROGRAM, true);
    TraceProbe row = judged_caller();
    assert_int_equal(row.total_ns - row.overhead_ns, 8 * MS);
    assert_int_equal(row.self_ns - row.self_overhead_ns, 7 * MS);
    assert_int_equal(row.sampled_error_ns, 6 * MS);

    TraceCall chatty = {.duration_ns = 403 * MS, .overhead_ns = 200 * MS, .callees_ns = 104 * MS};
    TraceCall asleep = {.duration_ns = 5 * MS, .overhead_ns = 20};
    sampled_times_correct_call(&probes[CALLER], &chatty);
    sampled_times_correct_call(&probes[CALLER], &asleep);
    assert_int_equal(chatty.duration_ns - chatty.overhead_ns, 3 * MS);
    assert_in_range(chatty.callees_ns, MS - 1, MS);
    assert_int_equal(asleep.overhead_ns, 40);

    TraceCall brief = {.duration_ns = 25, .overhead_ns = 20},
              preempted = {.duration_ns = 60 * MS, .overhead_ns = MS};
    sampled_times_correct_call(&probes[CALLER], &brief);
    sampled_times_correct_call(&probes[CALLER], &preempted);
    assert_int_equal(brief.overhead_ns, 20);
    assert_int_equal(preempted.duration_ns - preempted.overhead_ns, 8 * MS);
}

static void a_remainder_that_samples_confirm_stays(void **state) {
    (void)state;
    measure_caller(204, 200);
    sample(200, 2, LEAF_IN_THUNK, false);
    sample(3, 1, LEAF_IN_PROGRAM, false);
    TraceProbe row = judged_caller();
    assert_int_equal(row.overhead_ns, 200 * MS);
    assert_int_equal(row.sampled_error_ns, 4 * MS);
}

static void samples_that_are_a_poor_measure_are_not_used(void **state) {
    (void)state;
    const struct {
        int overhead_ms, in_probes, in_program, cut;
    } cases[] = {{200, 200, 60, 0}, /* the overhead does not swamp the function */
                 {10, 10, 1, 0},    /* there are too few */
                 {200, 20, 1, 0},   /* they missed most of it */
                 {200, 200, 1, 30}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        measure_caller(500, cases[i].overhead_ms);
        sample(cases[i].in_probes, 2, LEAF_IN_AGENT, false);
        sample(cases[i].in_program, 1, LEAF_IN_PROGRAM, false);
        sample(cases[i].cut, 0, LEAF_IN_PROGRAM, false);
        TraceProbe row = judged_caller();
        assert_int_equal(row.overhead_ns, cases[i].overhead_ms * MS);
        assert_int_equal(row.sampled_error_ns, 0);
    }
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_replace_a_remainder_that_they_contradict),
        cmocka_unit_test(a_remainder_that_samples_confirm_stays),
        cmocka_unit_test(samples_that_are_a_poor_measure_are_not_used),
    };
    return RUN_TESTS(tests, count, arguments);
}
