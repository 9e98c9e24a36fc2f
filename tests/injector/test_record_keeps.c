/* A recording that goes wrong costs no earlier trace, and keeps what it captured or says what it lost. */
#include "base/path.h"
#include "tests/injector/disk_faults.h"
#include "tests/injector/recordings.h"
#include "trace/spool/format.h"

#include <windows.h>

/* The subject pauses in its seventh call from the end, and meanwhile the spool is written several times. */
enum { FEW_CALLS = 6, CALLS_WITH_PAUSE = 300 };
#define CALL_FRAMES(count)                                                                                   \
    "--sample", "off", "-p", "frame { index }", "--", SUBJECT, "calls", formatted("%d", count)
#define FAULTY_WORDS(...)                                                                                    \
    WORDS(built_target("faulty/sonde_with_disk_faults.exe"), "record", "--force", "-o", TRACE, __VA_ARGS__)

static ByteSpan earlier;

/* Leaves only a good trace of two calls under the name. */
static void start_from_earlier_trace(void) {
    if (!earlier.size) {
        SONDE_OK("record", "-o", "earlier.sonde", "--sample", "off", "-p", "frame", "--", SUBJECT, "calls",
                 "2");
        assert_true(file_map(scratch_path("earlier.sonde"), &earlier, NULL));
    }
    file_remove(scratch_path(TRACE ".old"));
    file_remove(scratch_path(TRACE ".failed"));
    assert_true(file_write_all(scratch_path(TRACE), earlier.data, earlier.size, NULL));
}

static bool is_earlier_trace(const char *name) {
    ByteSpan bytes;
    bool is_same = file_map(scratch_path(name), &bytes, NULL) && bytes.size == earlier.size &&
                   memcmp(bytes.data, earlier.data, bytes.size) == 0;
    file_unmap(&bytes);
    return is_same;
}

static bool is_whole_new_trace(void) {
    return strcmp(query_text(TRACE, "SELECT count(*), (SELECT count(*) FROM meta WHERE key = 'recovered') "
                                    "FROM calls"),
                  formatted("%d|0", FEW_CALLS)) == 0;
}

static void expect_no_litter(void) {
    Arena arena = {0};
    StringList files = {0};
    assert_true(folder_list(&arena, scratch_path("."), &files, NULL));
    for (size_t i = 0; i < files.count; i++) {
        assert_lacks(path_name(str_from(files.items[i])).data, ".tmp");
        assert_lacks(path_name(str_from(files.items[i])).data, ".spool");
        assert_lacks(path_name(str_from(files.items[i])).data, ".etw");
    }
    vector_free(&files);
    arena_free(&arena);
}

static Run run_with_fault(const char *kind, int number, const char *const *words) {
    start_from_earlier_trace();
    assert_true(SetEnvironmentVariableA(FAULT_VARIABLE, formatted("%s %d", kind, number)));
    return run(words);
}

/* False if the recording has no such step. `loses_calls`: the fault is one that cuts the spool short. */
static bool survives(const char *kind, int number, bool loses_calls) {
    Run recording =
        run_with_fault(kind, number, FAULTY_WORDS(CALL_FRAMES(loses_calls ? CALLS_WITH_PAUSE : FEW_CALLS)));
    if (!strstr(recording.err, FAULT_STRUCK)) {
        expect_status(recording, 0);
        assert_rows("SELECT count(*) FROM calls",
                    formatted("%d", loses_calls ? CALLS_WITH_PAUSE : FEW_CALLS));
        return false;
    }
    assert_contains(recording.err, "sonde: cannot ");
    assert_lacks(recording.err, "no such table");
    assert_true(is_earlier_trace(TRACE) || is_earlier_trace(TRACE ".old") || is_whole_new_trace());
    assert_true(recording.exit_code == 1 || !is_earlier_trace(TRACE));

    Run report = SONDE_OK("report", "probes", TRACE);
    assert_rows("PRAGMA integrity_check", "ok");
    if (!loses_calls) {
        assert_true(is_whole_new_trace());
    } else if (is_earlier_trace(TRACE)) {
        assert_contains(formatted("%s%s", recording.err, report.err), "before any of it was saved");
    } else {
        assert_contains(report.out, "interrupted");
        assert_true(is_earlier_trace(TRACE ".old"));
    }
    expect_no_litter();
    return true;
}

/* Returns how many such steps a recording has. */
static int fail_each_in_turn(const char *kind, bool loses_calls) {
    int steps = 0;
    while (survives(kind, steps + 1, loses_calls)) {
        steps++;
    }
    print_message("%s: %d steps failed in turn\n", kind, steps);
    return steps;
}

static void each_write_to_the_spool_fails(void **state) {
    (void)state;
    assert_true(fail_each_in_turn("spool", true) >= 2);
    /* How many writes there are depends on timing, so the last one is also asked for by what it holds. */
    assert_true(survives("block", SPOOL_END, true));
    assert_true(survives("full", SPOOL_END, true));
}

static void each_write_to_the_trace_fails(void **state) {
    (void)state;
    assert_true(fail_each_in_turn("trace", false) >= 20);
}

static void each_rename_and_delete_fails(void **state) {
    (void)state;
    assert_true(fail_each_in_turn("rename", false) >= 1);
    assert_true(fail_each_in_turn("delete", false) >= 1);
}

static void each_step_of_a_recovery_fails(void **state) {
    (void)state;
    const char *const faults[] = {"rename 1", "rename 2", "delete 1", "trace 1"};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        expect_status(run_with_fault("full", SPOOL_END, FAULTY_WORDS(CALL_FRAMES(FEW_CALLS))), 1);
        assert_true(SetEnvironmentVariableA(FAULT_VARIABLE, faults[i]));
        Run first = run(WORDS(built_target("faulty/sonde_with_disk_faults.exe"), "report", "probes", TRACE));
        assert_contains(expect_status(first, 0).err, FAULT_STRUCK);
        assert_contains(first.out, "interrupted");
        assert_contains(SONDE_OK("report", "probes", TRACE).out, "interrupted");
        assert_true(is_earlier_trace(TRACE ".old"));
        expect_no_litter();
    }
}

/* The kernel's log is a second file to lose, so the steps are failed again with one. */
static bool kernel_samples_survive(const char *kind, int number) {
    Run recording = run_with_fault(
        kind, number, FAULTY_WORDS("--sample", "etw", "--", built_target("sampled.exe"), "deep", "1"));
    bool is_struck = strstr(recording.err, FAULT_STRUCK) != NULL;
    assert_true(recording.exit_code == 1 || !is_earlier_trace(TRACE));
    if (!strstr(recording.err, "sonde: cannot ")) {
        expect_status(recording, 0);
        expect_no_litter();
    }
    SONDE_OK("report", "summary", TRACE);
    assert_true(query_integer(TRACE, "SELECT count(*) FROM samples") > 0);
    expect_no_litter();
    return is_struck;
}

static void each_step_fails_with_a_kernel_session(void **state) {
    (void)state;
    assert_true(kernel_samples_survive("block", SPOOL_END));
    assert_true(kernel_samples_survive("trace", 1));
    const char *const kinds[] = {"rename", "delete"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        int number = 1;
        while (kernel_samples_survive(kinds[i], number)) {
            number++;
        }
        assert_true(number > 1);
    }
}

static void a_full_disk_is_named(void **state) {
    (void)state;
    assert_contains(
        expect_status(run_with_fault("full", SPOOL_END, FAULTY_WORDS(CALL_FRAMES(FEW_CALLS))), 1).err,
        "the disk is full");
    assert_true(file_remove(scratch_path(TRACE ".spool")));
}

static void a_lost_window_is_an_error(void **state) {
    (void)state;
    Run recording =
        run_with_fault("block", SPOOL_RECORDS, FAULTY_WORDS("--last", "1h", CALL_FRAMES(FEW_CALLS)));
    assert_contains(expect_status(recording, 1).err, "The window of --last was not saved whole");
    assert_contains(SONDE_OK("report", "probes", TRACE).out, "before the window of --last was saved");
    assert_true(is_earlier_trace(TRACE ".old"));
}

static void a_virus_scanner_is_waited_for(void **state) {
    (void)state;
    Run recording = expect_status(run_with_fault("scanner", 4, FAULTY_WORDS(CALL_FRAMES(FEW_CALLS))), 0);
    assert_contains(recording.err, FAULT_STRUCK);
    assert_lacks(recording.err, "sonde: cannot ");
    assert_true(is_whole_new_trace());
    expect_no_litter();
}

static void a_program_that_cannot_start_replaces_nothing(void **state) {
    (void)state;
    const char *program = built_target("needs_missing_dll.exe");
    const char *const samplers[] = {"user", "off"};
    for (size_t i = 0; i < COUNT_OF(samplers); i++) {
        start_from_earlier_trace();
        Run recording = i ? run(RECORD_WORDS("--sample", samplers[i], "-p", "main", "--", program))
                          : run(RECORD_WORDS("--sample", samplers[i], "--", program));
        assert_contains(expect_status(recording, 1).err, "a DLL was not found (exit code 0xC0000135)");
        assert_true(is_earlier_trace(TRACE));
        assert_contains(SONDE_OK("report", "summary", scratch_path(TRACE ".failed")).out, "could not start");
    }
    expect_status(run(RECORD_WORDS("--pass-exit-code", "--", program)), 0xC0000135);
    expect_status(run(RECORD_WORDS("--", "no-such-program.exe")), 1);
    assert_true(is_earlier_trace(TRACE));
    assert_contains(SONDE_OK("record", "-o", "first.sonde", "--", program).err, "a DLL was not found");
    expect_no_litter();
}

static void an_interrupted_recording_outlives_a_start_that_fails(void **state) {
    (void)state;
    expect_status(run_with_fault("trace", 1, FAULTY_WORDS(CALL_FRAMES(FEW_CALLS))), 1);
    expect_status(run(RECORD_WORDS("--", "no-such-program.exe")), 1);
    assert_true(is_whole_new_trace());
}

static void recorders_started_together_take_the_next_numbers(void **state) {
    (void)state;
    const char *const names[] = {"subject.sonde", "subject-2.sonde", "subject-3.sonde", "subject-4.sonde"};
    Process *recorders[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        recorders[i] = run_start(i % 2 ? WORDS(sonde_path(), "record", "--background", CALL_FRAMES(FEW_CALLS))
                                       : WORDS(sonde_path(), "record", CALL_FRAMES(FEW_CALLS)),
                                 NULL);
    }
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        expect_status(run_finish(recorders[i]), 0);
    }
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        SONDE("stop", names[i]); /* which waits, if that one is in the background */
        assert_int_equal(query_integer(names[i], "SELECT count(*) FROM probes"), 1);
    }
    expect_no_litter();
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_write_to_the_spool_fails),
        cmocka_unit_test(each_write_to_the_trace_fails),
        cmocka_unit_test(each_rename_and_delete_fails),
        cmocka_unit_test(each_step_of_a_recovery_fails),
        cmocka_unit_test(each_step_fails_with_a_kernel_session),
        cmocka_unit_test(a_full_disk_is_named),
        cmocka_unit_test(a_lost_window_is_an_error),
        cmocka_unit_test(a_virus_scanner_is_waited_for),
        cmocka_unit_test(a_program_that_cannot_start_replaces_nothing),
        cmocka_unit_test(an_interrupted_recording_outlives_a_start_that_fails),
        cmocka_unit_test(recorders_started_together_take_the_next_numbers),
    };
    return RUN_TESTS(tests, count, arguments);
}
