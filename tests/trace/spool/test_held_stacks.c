/* The sampler's pauses and estimated waits, set against calls. Times in the tests are in ms. */
#include "base/memory.h"
#include "base/units.h"
#include "tests/support/support.h"
#include "trace/spool/passes/held_stacks.h"

enum { PROCESS = 1, STACK = 0x10000, NAP = 1, WORK = 2 };

static HeldStacks stacks;

static TraceCall call_of(TraceId probe, int64_t start, int64_t end) {
    return (TraceCall){
        .probe = probe, .start_ns = start * NS_PER_MS, .duration_ns = (end - start) * NS_PER_MS};
}

static void add_pause(int64_t time, uint32_t depth, uint32_t probe, StackLeaf leaf) {
    held_stacks_add_pause(&stacks, PROCESS, STACK, (Pause){time * NS_PER_MS, NS_PER_MS, depth, probe, leaf});
}

static void a_pause_leaves_each_call_that_it_fell_in_once(void **state) {
    (void)state;
    add_pause(5, 0, 0, LEAF_IN_PROGRAM);
    add_pause(12, 1, WORK, LEAF_IN_PROGRAM);
    add_pause(22, 2, NAP, LEAF_IN_PROGRAM);
    add_pause(26, 2, NAP, LEAF_IN_AGENT);
    add_pause(45, 0, 0, LEAF_IN_PROGRAM);
    assert_null(held_stacks_find(&stacks, PROCESS + 1, STACK));
    HeldStack *stack = held_stacks_find(&stacks, PROCESS, STACK);
    TraceCall outer = call_of(WORK, 10, 40), inner = call_of(NAP, 20, 30);
    outer.callees_ns = inner.duration_ns;
    assert_int_equal(held_stack_take_out_pauses(stack, 1, &outer), 0);
    assert_int_equal(outer.overhead_ns, 2 * NS_PER_MS);
    assert_int_equal(outer.callees_ns, 9 * NS_PER_MS);
    assert_int_equal(held_stack_take_out_pauses(stack, 2, &inner), NS_PER_MS);
    assert_int_equal(inner.overhead_ns, 2 * NS_PER_MS);
    held_stacks_free(&stacks);
}

/* A wait in `probe`, or in none, that was seen from `first` to `last` and estimated at 10 ms more. */
static const char *waits_among(const TraceCall *calls, size_t count, uint32_t probe, int64_t first,
                               int64_t last) {
    TraceWait row = {.start_ns = (first - 1) * NS_PER_MS,
                     .duration_ns = (last - first + 10) * NS_PER_MS,
                     .stack_base = STACK};
    held_stacks_add_wait(
        &stacks, PROCESS,
        (EstimatedWait){row, first * NS_PER_MS, last * NS_PER_MS, &probe, probe != 0, false});
    for (size_t i = 0; i < count; i++) {
        held_stack_limit_waits(held_stacks_find(&stacks, PROCESS, STACK), (TraceId)i + 1, &calls[i]);
    }
    TraceWriter *writer = trace_writer_open(scratch_path("t.sonde"), NULL);
    held_stacks_write_waits(&stacks, writer);
    held_stacks_free(&stacks);
    assert_true(trace_writer_finish(writer, NULL, NULL));
    return query_text(
        "t.sonde",
        "SELECT start_ns / 1000000, (start_ns + duration_ns) / 1000000, coalesce(call_id, 0) FROM waits");
}

static void a_wait_stays_out_of_calls_that_did_not_wait(void **state) {
    (void)state;
    assert_string_equal(waits_among(NULL, 0, 0, 100, 120), "99|129|0");
    /* It moves back to keep its length, and is cut only when there is no room. */
    assert_string_equal(waits_among((TraceCall[]){call_of(WORK, 122, 124)}, 1, 0, 100, 120), "92|122|0");
    assert_string_equal(
        waits_among((TraceCall[]){call_of(NAP, 98, 121), call_of(WORK, 122, 124)}, 2, NAP, 100, 120),
        "98|121|1");
    /* No look fell in the call, so the waits before and after it looked like one. */
    assert_string_equal(waits_among((TraceCall[]){call_of(WORK, 108, 111)}, 1, 0, 100, 120),
                        "99|108|0\n111|129|0");
    assert_string_equal(waits_among((TraceCall[]){call_of(NAP, 99, 105), call_of(NAP, 105, 110),
                                                  call_of(WORK, 110, 113), call_of(NAP, 113, 121)},
                                    4, NAP, 100, 120),
                        "99|105|1\n105|110|2\n113|121|4");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pause_leaves_each_call_that_it_fell_in_once),
        cmocka_unit_test(a_wait_stays_out_of_calls_that_did_not_wait),
    };
    return RUN_TESTS(tests, count, arguments);
}
