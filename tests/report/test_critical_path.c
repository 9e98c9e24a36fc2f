/* `path` and `locks` on waits as the kernel gives them: with wakers, but no objects. */
#include "tests/report/fixture.h"

#define TRACE "path.sonde"
#define LOCK "ntdll.dll!RtlEnterCriticalSection "

static TraceWriter *begin(void) {
    TraceWriter *writer = fixture_begin(TRACE);
    trace_add_source(writer, "samples");
    trace_add_source(writer, "waits");
    trace_set_meta_number(writer, "duration_ns", 100 * MS);
    return writer;
}

static void add_wait(TraceWriter *writer, uint32_t tid, int64_t from_ms, int64_t to_ms, const char *stack,
                     uint32_t waker) {
    trace_add_wait(writer, &(TraceWait){.start_ns = from_ms * MS,
                                        .duration_ns = (to_ms - from_ms) * MS,
                                        .thread = fixture_thread(writer, tid),
                                        .stack = fixture_stack(writer, stack),
                                        .waker = waker ? fixture_thread(writer, waker) : 0,
                                        .waker_stack = waker ? fixture_stack(writer, "release") : 0});
}

static void add_cpu(TraceWriter *writer, uint32_t tid, int64_t from_ms, int64_t to_ms, const char *stack) {
    for (int64_t ms = from_ms; ms < to_ms; ms++) {
        trace_add_sample(writer, &(TraceSample){.time_ns = ms * MS,
                                                .weight_ns = MS,
                                                .thread = fixture_thread(writer, tid),
                                                .stack = fixture_stack(writer, stack)});
    }
}

static void the_path_follows_a_chain_of_any_length_and_comes_back_after_a_lock(void **state) {
    (void)state;
    enum { THREADS = 2000 };
    TraceWriter *writer = begin();
    add_cpu(writer, 1, 0, 30, "prepare main");
    for (uint32_t tid = 1; tid < THREADS; tid++) {
        add_wait(writer, tid, 30, 100, LOCK "take main", tid + 1);
    }
    add_wait(writer, THREADS, 0, 100, "kernelbase.dll!ReadFile load", 0);
    fixture_end(writer);
    assert_string_equal(COLUMNS("kind function time_ns", "report", "path", TRACE, "--thread", "1"),
                        "io|load|70000000\ncpu|prepare|30000000");
    assert_string_equal(COLUMNS("function time_ns", "report", "path", TRACE, "--thread", "1", "--from",
                                "25ms", "--to", "40ms"),
                        "load|10000000\nprepare|5000000");
    assert_string_equal(
        COLUMNS("object waiter holder total_ns finding", "report", "locks", TRACE, "--thread", "1"),
        "NULL|take|release|70000000|holder does I/O");
}

static void work_beside_a_slower_worker_is_not_on_the_path(void **state) {
    (void)state;
    TraceWriter *writer = begin();
    add_cpu(writer, 1, 0, 30, "side_job main");
    add_wait(writer, 1, 30, 100, "kernelbase.dll!WaitForSingleObject join main", 2);
    add_cpu(writer, 2, 0, 100, "crunch");
    fixture_end(writer);
    assert_string_equal(COLUMNS("function time_ns", "report", "path", TRACE, "--thread", "1"),
                        "crunch|100000000");
    assert_string_equal(COLUMNS("waiter finding", "report", "locks", TRACE), "join|NULL");
}

static void a_thread_that_sleeps_is_idle_only_while_nobody_waits_for_it(void **state) {
    (void)state;
    TraceWriter *writer = begin();
    add_wait(writer, 1, 0, 40, LOCK "take main", 2);
    add_wait(writer, 2, 0, 40, "kernelbase.dll!Sleep hold", 0);
    add_wait(writer, 2, 50, 100, "kernelbase.dll!Sleep poll", 0);
    add_wait(writer, 1, 50, 100, "kernelbase.dll!WaitForSingleObject join main", 3);
    add_wait(writer, 3, 50, 100, "kernelbase.dll!SleepConditionVariableSRW await_work", 0);
    fixture_end(writer);
    assert_string_equal(COLUMNS("function total_ns", "report", "waits", TRACE, "--thread", "2"),
                        "hold|40000000");
    assert_string_equal(COLUMNS("function", "report", "waits", TRACE, "--thread", "3"), "");
    assert_contains(COLUMNS("tid wait_ns idle_ns", "report", "threads", TRACE), "2|40000000|50000000");
    assert_contains(COLUMNS("state function", "report", "timeline", TRACE, "--thread", "2"), "waiting|hold");
    assert_contains(SONDE_OK("report", "summary", TRACE).out, "hold");
}

static void threads_that_claim_to_have_woken_each_other_end_the_walk(void **state) {
    (void)state;
    TraceWriter *writer = begin();
    add_wait(writer, 1, 0, 100, LOCK "first", 2);
    add_wait(writer, 2, 0, 100, LOCK "second", 1);
    fixture_end(writer);
    assert_string_equal(COLUMNS("kind time_ns", "report", "path", TRACE), "wait|100000000");
}

static void hang(int64_t length_ms) {
    TraceWriter *writer = begin();
    for (uint32_t tid = 1; tid <= 2; tid++) {
        trace_add_wait(writer, &(TraceWait){.duration_ns = length_ms * MS,
                                            .thread = fixture_thread(writer, tid),
                                            .stack = fixture_stack(writer, LOCK "take"),
                                            .holder = fixture_thread(writer, 3 - tid),
                                            .is_unfinished = true});
    }
    fixture_end(writer);
}

static void a_cycle_of_a_moment_is_no_deadlock(void **state) {
    (void)state;
    hang(100);
    assert_contains(SONDE_OK("report", "locks", TRACE).out, "Deadlock: thread 1 waits for");
    hang(1);
    assert_lacks(SONDE_OK("report", "locks", TRACE).out, "eadlock");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_path_follows_a_chain_of_any_length_and_comes_back_after_a_lock),
        cmocka_unit_test(work_beside_a_slower_worker_is_not_on_the_path),
        cmocka_unit_test(a_thread_that_sleeps_is_idle_only_while_nobody_waits_for_it),
        cmocka_unit_test(threads_that_claim_to_have_woken_each_other_end_the_walk),
        cmocka_unit_test(a_cycle_of_a_moment_is_no_deadlock),
    };
    return RUN_TESTS(tests, count, arguments);
}
