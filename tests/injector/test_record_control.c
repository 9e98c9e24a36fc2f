/* The flags that say when a recording starts and ends, and which processes it covers. */
#include "base/system.h"
#include "tests/injector/recordings.h"

#include <windows.h>

static Process *start_subject(const char *program) {
    return start_and_await(WORDS(program, "until", fresh_signal()), "running");
}

static void expect_it_finishes(Process *subject) {
    give_signal();
    assert_contains(expect_status(run_finish(subject), 0).out, "finished");
}

/* Under a name that no other test's process has. */
static const char *copy_of_subject(const char *name) {
    assert_true(CopyFileA(SUBJECT, scratch_path(name), FALSE));
    return scratch_path(name);
}

static void attaching_leaves_the_program_running(void **state) {
    (void)state;
    Process *subject = start_subject(SUBJECT);
    const char *pid = formatted("%u", process_id(subject));
    for (int round = 0; round < 2; round++) {
        RECORD("--pid", pid, "-p", "frame { index }", "--duration", "500ms");
        assert_rows("SELECT count(*) > 0, min(fields ->> 'index') > 20, min(pid) FROM calls",
                    formatted("1|1|%s", pid));
        assert_rows("SELECT count(*) FROM meta WHERE key = 'exit_code'", "0");
    }
    assert_contains(expect_status(SONDE("record", "--pid", pid, "-p", "stpe"), 1).err, "`step`");
    expect_it_finishes(subject);
    assert_contains(expect_status(SONDE("record", "--pid", "999996"), 1).err, "no process has the id");
}

static void a_name_must_pick_one_process(void **state) {
    (void)state;
    const char *program = copy_of_subject("twin.exe");
    Process *twins[] = {start_subject(program), start_subject(program)};
    Run result = expect_status(SONDE("record", "--name", "TWIN"), 1);
    for (size_t i = 0; i < COUNT_OF(twins); i++) {
        assert_contains(result.err, formatted("--pid %u", process_id(twins[i])));
        expect_it_finishes(twins[i]);
    }
    assert_contains(expect_status(SONDE("record", "--name", "twin.exe"), 1).err, "--wait");
}

static void wait_attaches_when_it_starts_and_kill_ends_it(void **state) {
    (void)state;
    const char *program = copy_of_subject("awaited.exe");
    Process *recorder = start_and_await(
        RECORD_WORDS("--name", "awaited", "--wait", "-p", "frame", "--duration", "500ms", "--kill"),
        "waiting for");
    Process *subject = run_start(WORDS(program, "until", fresh_signal()), NULL);
    expect_status(run_finish(recorder), 0);
    assert_lacks(expect_status(run_finish(subject), 1).out, "finished");
    assert_rows("SELECT calls > 0 FROM probes", "1");
}

static void the_flight_recorder_keeps_the_end(void **state) {
    (void)state;
    RECORD_PROBES("--last", "1s", "--max-calls", "5", "--stop-on",
                  "frame { index } if duration > 650ms && index > 1000", "--kill", "--", SUBJECT, "until",
                  fresh_signal(), "1500");
    assert_rows("SELECT fields, duration_ns > 650e6 FROM calls ORDER BY id DESC LIMIT 1",
                "{\"index\":1500}|1");
    assert_rows("SELECT calls, kept BETWEEN 2 AND 400, kept + skipped, lost FROM probes", "1501|1|1501|0");
    assert_rows("SELECT max(start_ns + duration_ns) - min(start_ns + duration_ns) <= 1001e6 FROM calls", "1");
}

static void delay_skips_the_start(void **state) {
    (void)state;
    RECORD_PROBES("--delay", "1s", "--duration", "300ms", "--kill", "-p", "frame { index }", "-p", "main",
                  "--", SUBJECT, "until", fresh_signal());
    assert_rows("SELECT min(fields ->> 'index') > 0, count(*) > 0 FROM calls", "1|1");
    assert_rows("SELECT calls FROM probes WHERE function = 'main'", "0");
}

static void children_are_followed_or_named(void **state) {
    (void)state;
    RECORD_PROBES("--children", "-p", "subject_plugin!plugin_work", "-p", "main", "--", SUBJECT, "launch",
                  "launch plugin");
    assert_rows("SELECT function, count(*), count(DISTINCT pid) FROM calls GROUP BY 1",
                "main|3|3\nplugin_work|12|1");
    RECORD_PROBES("--children", "-p", "subject_plugin!plugin_work", "--", "cmd", "/c", SUBJECT, "launch",
                  "plugin");
    assert_rows("SELECT calls FROM probes", "12");
    assert_rows("SELECT process FROM processes ORDER BY start_ns", "cmd.exe\nsubject.exe\nsubject.exe");
    assert_contains(RECORD_PROBES("--", "cmd", "/c", SUBJECT, "calls", "10").err, "subject.exe");
    assert_rows("SELECT value FROM meta WHERE key = 'children'", "subject.exe");
}

static void stop_ends_a_background_recording(void **state) {
    (void)state;
    Process *subject = start_subject(SUBJECT);
    const char *pid = formatted("%u", process_id(subject));
    assert_contains(RECORD("--background", "--pid", pid, "-p", "frame").err, "sonde stop");
    assert_contains(SONDE_OK("report", "probes", TRACE).out, "still running");
    assert_contains(SONDE_OK("probe", "add", "step", TRACE).out, "step");
    assert_contains(
        SONDE_OK("record", "-o", "second.sonde", "--pid", pid, "-p", "step", "--duration", "100ms").err,
        "another recording has probes in it");
    assert_contains(SONDE_OK("stop", TRACE).err, "frame");
    assert_rows("SELECT calls > 0, lost FROM probes WHERE function = 'frame'", "1|0");
    expect_status(SONDE("stop", TRACE), 1);
    assert_contains(expect_status(run(RECORD_WORDS("--background", "--pid", pid, "-p", "stpe")), 1).err,
                    "`step`");
    expect_it_finishes(subject);
}

static void a_background_program_writes_to_a_file(void **state) {
    (void)state;
    assert_contains(RECORD("--background", "-p", "frame", "--", SUBJECT, "calls", "10").err,
                    TRACE ".output.txt");
    Text output = {0};
    for (int attempt = 0;
         attempt < PATIENCE_MS / 20 && !str_contains(text_str(&output), STR("made 10 calls")); attempt++) {
        system_sleep_ms(20);
        file_read_text(scratch_path(TRACE ".output.txt"), &output, NULL);
    }
    text_free(&output);
    SONDE_OK("stop", TRACE);
    assert_rows("SELECT calls FROM probes", "10");
}

static void live_prints_calls_as_they_end(void **state) {
    (void)state;
    Process *recorder =
        start_and_await(RECORD_WORDS("--sample", "off", "--live", "--json", "-p", "frame { index }", "--",
                                     SUBJECT, "until", fresh_signal()),
                        "{\"index\":30}}\n");
    give_signal();
    Str lines = str_from(expect_status(run_finish(recorder), 0).err);
    int64_t count = 0;
    while (lines.size) {
        Str line = str_next(&lines, '\n');
        assert_string_equal(json_at(formatted("%.*s", STR_ARG(line)), "$.fields.index"),
                            formatted("%lld", count++));
    }
    assert_int_equal(query_integer(TRACE, "SELECT calls FROM probes"), count);
    assert_contains(RECORD_PROBES("--live", "-p", "rare { index }", "--", SUBJECT, "calls", "1").err,
                    "subject.exe!rare  {\"index\":1}\n");
}

static void a_dry_run_starts_nothing(void **state) {
    (void)state;
    Run result =
        SONDE_OK("record", "--dry-run", "--json", "-o", "dry.sonde", "-p", "spin_*", "--", SUBJECT, "echo");
    assert_string_equal(json_at(result.out, "$.rows[2].function"), "spin_2");
    assert_string_equal(json_at(result.out, "$.rows[2].status"), "active");
    assert_false(file_exists(scratch_path("dry.sonde")));
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(attaching_leaves_the_program_running),
        cmocka_unit_test(a_name_must_pick_one_process),
        cmocka_unit_test(wait_attaches_when_it_starts_and_kill_ends_it),
        cmocka_unit_test(the_flight_recorder_keeps_the_end),
        cmocka_unit_test(delay_skips_the_start),
        cmocka_unit_test(children_are_followed_or_named),
        cmocka_unit_test(stop_ends_a_background_recording),
        cmocka_unit_test(a_background_program_writes_to_a_file),
        cmocka_unit_test(live_prints_calls_as_they_end),
        cmocka_unit_test(a_dry_run_starts_nothing),
    };
    return RUN_TESTS(tests, count, arguments);
}
