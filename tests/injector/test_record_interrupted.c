/* Whatever happens to the recorder or its ring, the program goes on and what was captured is kept. */
#include "tests/injector/recordings.h"

#include <windows.h>

static HANDLE open_subject(void) {
    Text text = {0};
    assert_true(file_read_text(scratch_path("pid.txt"), &text, NULL));
    HANDLE subject =
        OpenProcess(SYNCHRONIZE | PROCESS_QUERY_INFORMATION, FALSE, strtoul(text_cstr(&text), NULL, 10));
    text_free(&text);
    assert_non_null(subject);
    return subject;
}

static void expect_it_finishes(HANDLE subject) {
    DWORD exit_code = 1;
    assert_int_equal(WaitForSingleObject(subject, 0), WAIT_TIMEOUT);
    give_signal();
    assert_int_equal(WaitForSingleObject(subject, PATIENCE_MS), WAIT_OBJECT_0);
    assert_true(GetExitCodeProcess(subject, &exit_code));
    assert_int_equal(exit_code, 0);
    CloseHandle(subject);
}

static void a_killed_recorder_leaves_a_trace_to_recover(void **state) {
    (void)state;
    srand(7);
    for (int round = 0; round < 20; round++) {
        Process *recorder = start_and_await(RECORD_WORDS("-p", "frame { index, stack }", "-p", "step", "--",
                                                         SUBJECT, "until", fresh_signal()),
                                            "running");
        HANDLE subject = open_subject();
        system_sleep_ms((unsigned)rand() % 400);
        process_kill(recorder);
        expect_it_finishes(subject);
        assert_string_equal(run_finish(recorder).out, "running\nfinished\n");

        Run report = SONDE_OK("report", "probes", TRACE);
        assert_contains(report.err, "recovered " TRACE);
        assert_contains(report.out, "interrupted");
        assert_false(file_exists(scratch_path(TRACE ".spool")));
        assert_rows("SELECT count(*), sum(calls = kept + skipped + lost) FROM probes", "2|2");
        assert_rows("SELECT count(*) = count(DISTINCT fields) AND count(*) = coalesce(max(fields ->> "
                    "'index') + 1, 0) FROM calls WHERE function = 'frame'",
                    "1");
    }
}

static void a_program_may_exit_while_its_probes_come_out(void **state) {
    (void)state;
    for (unsigned round = 0; round < 12; round++) {
        Process *recorder =
            start_and_await(RECORD_WORDS("--sample", "off", "-p", "frame", "-p", "kernelbase!*", "--",
                                         SUBJECT, "until", fresh_signal()),
                            "running");
        HANDLE subject = open_subject();
        process_kill(recorder);
        system_sleep_ms(round % 4);
        expect_it_finishes(subject);
        assert_string_equal(run_finish(recorder).out, "running\nfinished\n");
    }
}

static void a_scribbled_ring_does_not_hurt_the_recorder(void **state) {
    (void)state;
    for (int seed = 1; seed <= 3; seed++) {
        Run result =
            RECORD_PROBES("--live", "-p", "step { index }", "--", SUBJECT, "scribble", formatted("%d", seed));
        assert_string_equal(result.out, "scribbled\n");
        assert_contains(query_text(TRACE, "SELECT text FROM notes"), "overwrote");
    }
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_killed_recorder_leaves_a_trace_to_recover),
        cmocka_unit_test(a_program_may_exit_while_its_probes_come_out),
        cmocka_unit_test(a_scribbled_ring_does_not_hurt_the_recorder),
    };
    return RUN_TESTS(tests, count, arguments);
}
