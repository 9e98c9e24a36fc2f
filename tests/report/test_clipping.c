/* A sample that stands for more time than the call that it fell in, and what the reports say of estimates. */
#include "tests/report/fixture.h"

#define TRACE "late.sonde"

/* A call of 2 ms waits for half a millisecond, and holds a sample that came 29 ms after the one before. */
static int write_trace(void **state) {
    (void)state;
    TraceWriter *writer = fixture_begin(TRACE);
    TraceId thread = fixture_thread(writer, 1), stack = fixture_stack(writer, "parse frame main");
    TraceId call = trace_add_call(
        writer,
        &(TraceCall){.probe = 1, .thread = thread, .start_ns = 50 * MS, .duration_ns = 2 * MS, .weight = 1});
    trace_add_probe(writer, &(TraceProbe){.id = 1,
                                          .module = "game.exe",
                                          .function = "frame",
                                          .status = "active",
                                          .calls = 1,
                                          .kept = 1,
                                          .total_ns = 2 * MS});
    trace_add_sample(writer, &(TraceSample){51 * MS, 29 * MS, thread, stack, .call = call});
    trace_add_wait(writer, &(TraceWait){.start_ns = 51 * MS + MS / 2,
                                        .duration_ns = MS / 2,
                                        .thread = thread,
                                        .stack = fixture_stack(writer, "nap frame main"),
                                        .call = call,
                                        .estimated = true});
    trace_add_wait(writer, &(TraceWait){.start_ns = 70 * MS,
                                        .ready_ns = 7 * MS,
                                        .thread = thread,
                                        .stack = stack,
                                        .reason = "Preempted",
                                        .estimated = true});
    trace_add_source(writer, "calls");
    trace_add_source(writer, "samples");
    trace_add_source(writer, "waits");
    fixture_end(writer);
    return 0;
}

static void a_sample_gets_no_more_than_the_scope_has_left(void **state) {
    (void)state;
#define PARSE(...) COLUMNS("exclusive_ns samples", "report", "top", TRACE, "--function", "parse", __VA_ARGS__)
    assert_string_equal(PARSE("--from", "1ms"), "29000000|1");
    assert_string_equal(PARSE("--call", "1"), "1500000|1");
    assert_string_equal(PARSE("--during", "frame"), "1500000|1");
    assert_string_equal(PARSE("--from", "48ms", "--to", "53ms"), "4500000|1");
    assert_string_equal(COLUMNS("start_ns duration_ns", "report", "timeline", TRACE, "--call", "1"),
                        "50000000|1000000\n51500000|500000");
    assert_contains(SONDE_OK("export", TRACE, "--as", "chrome", "-o", "-").out, "\"ts\":50000,\"dur\":1000");
}

static void estimates_say_that_they_are(void **state) {
    (void)state;
    assert_string_equal(COLUMNS("kind name time_ns count estimated", "report", "explain", TRACE),
                        "cpu|parse|1500000|1|1\nwait|nap|500000|1|1");
    assert_contains(SONDE_OK("report", "explain", TRACE).out,
                    "an estimate from 1 sample, and its waits are estimates too");
    assert_contains(SONDE_OK("report", "waits", TRACE).out, "These are estimates");
    assert_string_equal(COLUMNS("cpu_ns ready_ns", "report", "threads", TRACE, "--thread", "1"),
                        "29000000|7000000");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_sample_gets_no_more_than_the_scope_has_left, write_trace),
        cmocka_unit_test_setup(estimates_say_that_they_are, write_trace),
    };
    return RUN_TESTS(tests, count, arguments);
}
