/* What only the host can do to sonde.exe under Wine: give it a small disk, press Ctrl+C, and look at its
 * files with the Linux build. */
#include "tests/injector/recordings.h"

#include <signal.h>
#include <sys/mount.h>

#define WINDOWS_SONDE(...) WORDS("wine", source_path("build/windows/bin/sonde.exe"), __VA_ARGS__)

static int unmount_disk(void **state) {
    (void)state;
    umount2(scratch_path("disk"), MNT_DETACH);
    return 0;
}

static void a_full_disk_ends_the_recording_but_not_the_program(void **state) {
    (void)state;
    assert_true(folder_create(scratch_path("disk"), NULL));
    if (mount("none", scratch_path("disk"), "tmpfs", 0, "size=3m") != 0) {
        skip_because("mounting a small disk takes root");
    }
    Process *recorder = run_start(WINDOWS_SONDE("record", "-o", "disk/run.sonde", "--max-calls", "0", "-p",
                                                "frame { index }", "--", SUBJECT, "calls", "1000000"),
                                  NULL);
    await_finished_file();
    assert_contains(run_finish(recorder).err, "the program goes on");

    Run report =
        expect_status(run(WINDOWS_SONDE("sql", "--json", "SELECT count(*) > 1000 AS has_calls FROM calls",
                                        "disk/run.sonde")),
                      0);
    assert_string_equal(json_at(report.out, "$.rows[0].has_calls"), "1");
    assert_contains(json_at(report.out, "$.warnings"), "interrupted");
}

static void ctrl_c_gives_a_whole_trace_and_leaves_the_program_running(void **state) {
    (void)state;
    Process *recorder = start_and_await(
        WINDOWS_SONDE("record", "-o", TRACE, "-p", "frame", "--", SUBJECT, "until", fresh_signal()),
        "running");
    kill((pid_t)process_id(recorder), SIGINT);
    assert_true(process_await_output(recorder, STR("Next:"), PATIENCE_MS));
    assert_rows("SELECT calls > 20, calls = kept, (SELECT count(*) FROM meta WHERE key IN ('exit_code', "
                "'recovered')) FROM probes",
                "1|1|0");
    give_signal();
    await_finished_file();
    expect_status(run_finish(recorder), 0);
}

static void linux_leaves_a_running_recording_alone(void **state) {
    (void)state;
    Process *recorder = start_and_await(WINDOWS_SONDE("record", "-o", "live.sonde", "-p", "frame { index }",
                                                      "--", SUBJECT, "until", fresh_signal()),
                                        "running");
    assert_true(file_is_being_written(scratch_path("live.sonde.spool")));
    assert_contains(SONDE_OK("report", "probes", "live.sonde").out, "still running");
    give_signal();
    await_finished_file();
    expect_status(run_finish(recorder), 0);
    assert_string_equal(query_text("live.sonde",
                                   "SELECT count(*) = max(fields ->> 'index') + 1, (SELECT count(*) "
                                   "FROM meta WHERE key = 'recovered') FROM calls"),
                        "1|0");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_full_disk_ends_the_recording_but_not_the_program, unmount_disk),
        cmocka_unit_test(ctrl_c_gives_a_whole_trace_and_leaves_the_program_running),
        cmocka_unit_test(linux_leaves_a_running_recording_alone),
    };
    return RUN_TESTS(tests, count, arguments);
}
