/* The user-mode sampler, through sonde.exe. */
#include "base/file.h"
#include "base/system.h"
#include "sampling/process/native.h"
#include "tests/sampling/attribution.h"
#include "tests/sampling/turns.h"

#include <stdlib.h>
#include <windows.h>

#define RECORD(...) SONDE_OK("record", "--force", "-o", "t.sonde", __VA_ARGS__)
#define SAMPLED "--", built_target("sampled.exe")

static void samples_land_in_the_right_call_and_reach_main(void **state) {
    (void)state;
    RECORD("--sample", "user", "-p", "sampled!paint { colour }", SAMPLED, "colours");
    assert_colours_are_attributed("t.sonde");
    assert_string_equal(
        query_text("t.sonde",
                   "SELECT value FROM meta WHERE key IN ('sampler', 'sampler.rate_hz') ORDER BY key"),
        "user\n1000");
    assert_int_equal(query_integer("t.sonde", "SELECT count(*) FROM meta WHERE value + 0 > 0 AND key IN "
                                              "('sampler.reached_hz', 'sampler.held_ns')"),
                     2);
    /* CPU time and ready time add up to the time spent, whatever rate was reached. Wine charges a thread for
     * part of each pause. */
    assert_in_range(
        query_integer("t.sonde",
                      "SELECT 100 * ((SELECT sum(weight_ns) FROM samples WHERE call_id "
                      "NOT NULL) + (SELECT coalesce(sum(ready_ns), 0) FROM waits WHERE call_id NOT NULL)) / "
                      "(total_ns - overhead_ns) FROM probes"),
        85, 125);
    /* Each sample paused a call for some microseconds at least, and the totals agree with the calls. */
    assert_int_equal(query_integer("t.sonde",
                                   "SELECT count(*) FROM calls c WHERE overhead_ns < 1000 * "
                                   "(SELECT count(unclipped_ns) FROM samples WHERE call_id = c.id)"),
                     0);
    assert_in_range(
        query_integer("t.sonde",
                      "SELECT 100 * (SELECT sum(overhead_ns) FROM calls) / overhead_ns FROM probes"),
        95, 105);
}

/* Most of these samples fall in the thunk, the moved prolog and the agent. */
static void samples_inside_a_probe_reach_main(void **state) {
    (void)state;
    RECORD("--sample", "user", "-p", "sampled!tiny { number } if number == 7", SAMPLED, "hot");
    const char *during =
        "FROM samples, calls c WHERE samples.tid = c.tid AND time_ns > c.start_ns AND time_ns < "
        "(SELECT max(time_ns) FROM samples JOIN frames f USING (stack_id) WHERE f.function = 'call_often')";
    assert_true(query_integer("t.sonde", formatted("SELECT count(*) %s", during)) >= 30);
    assert_int_equal(
        query_integer("t.sonde",
                      formatted("SELECT count(*) %s AND coalesce(samples.stack_id, 0) NOT IN (SELECT "
                                "stack_id FROM frames WHERE function = 'main')",
                                during)),
        0);
    assert_string_equal(
        query_text("t.sonde", "SELECT function FROM samples GROUP BY 1 ORDER BY sum(weight_ns) DESC LIMIT 1"),
        "[probe overhead]");
    assert_int_equal(query_integer("t.sonde",
                                   "SELECT count(*) FROM samples s JOIN frames f USING (stack_id) WHERE "
                                   "s.function = '[probe overhead]' AND f.function = 'tiny'"),
                     0);
}

static void record_naps(const char *nap_ms) {
    RECORD("--sample", "user", "-p", "sampled!nap", SAMPLED, "naps", nap_ms);
}

static void sleeps_are_blocked_time_inside_their_calls(void **state) {
    (void)state;
    assert_naps_are_blocked(record_naps);
    assert_string_equal(
        query_text("t.sonde",
                   "SELECT DISTINCT reason, estimated FROM waits WHERE call_id NOT NULL AND duration_ns"),
        "DelayExecution|1");
}

static void wines_session_is_not_believed(void **state) {
    (void)state;
    if (!GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "wine_get_version")) {
        skip(); /* real Windows has real sessions, which `doctor --self-test` tries */
    }
    Run fallback = RECORD("--events", "files", "--pmc", "llc-misses", SAMPLED);
    assert_contains(fallback.err, "sampling from user mode");
    assert_contains(fallback.err, "without --events files, --pmc");
    assert_string_equal(query_text("t.sonde", "SELECT value FROM meta WHERE key = 'sampler'"), "user");
    assert_contains(SONDE_OK("report", "counters", "t.sonde", "--json").out, "--pmc had no effect");

    Run refused = expect_status(SONDE("record", "--sample", "etw", "-o", "no.sonde", SAMPLED), 1);
    assert_contains(refused.err, "--sample user");
    assert_lacks(refused.out, "done");
    assert_false(file_exists(scratch_path("no.sonde")) || file_exists(scratch_path("no.sonde.etw")));
}

static void only_running_threads_are_sampled_and_all_are_listed(void **state) {
    (void)state;
    RECORD("--sample", "user", SAMPLED, "threads");
    assert_int_equal(query_integer("t.sonde",
                                   "SELECT count(*) FROM threads WHERE tid IN (SELECT tid FROM waits JOIN "
                                   "frames USING (stack_id) WHERE function = 'sleep_for_ever')"),
                     3);
    assert_string_equal(query_text("t.sonde", "SELECT name FROM samples JOIN threads USING (tid) WHERE "
                                              "function = 'named_worker' OR function = 'spin' GROUP BY 1"),
                        "Gr\u00fcn worker");
    assert_int_equal(
        query_integer(
            "t.sonde",
            "SELECT count(*) FROM samples JOIN frames f USING (stack_id) WHERE f.function = 'Sleep'"),
        0);
}

#define KNOWN "--", built_target("known_time.exe")

static void more_threads_than_cores_add_up_to_what_the_system_charged(void **state) {
    (void)state;
    DWORD threads = MIN(4 * GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), MAXIMUM_WAIT_OBJECTS);
    const char *charged_ms = RECORD("--sample", "user", KNOWN, "crowd", formatted("%lu", 100000 * threads),
                                    formatted("%lu", threads))
                                 .out;
    assert_in_range(query_integer("t.sonde", "SELECT sum(weight_ns) / 10000 FROM samples") /
                        strtol(charged_ms, NULL, 10),
                    75, 115);
    assert_true(query_integer("t.sonde",
                              "SELECT (SELECT sum(ready_ns) FROM waits) > sum(weight_ns) / 2 FROM samples"));
}

/* Each call is shorter than the time that a sample stands for. */
static void sums_in_sql_fit_their_calls_and_lose_nothing(void **state) {
    (void)state;
    RECORD("--sample", "user", "-p", "timed_work", KNOWN, "steady", "200", "1500");
    assert_true(query_integer("t.sonde", "SELECT count(*) FROM samples WHERE weight_ns < unclipped_ns") > 0);
    assert_int_equal(query_integer("t.sonde", "SELECT sum(weight_ns) - sum(unclipped_ns) FROM samples"), 0);
    assert_int_equal(
        query_integer("t.sonde",
                      "SELECT count(*) FROM calls c WHERE duration_ns < max((SELECT total(weight_ns) FROM "
                      "samples WHERE call_id = c.id), (SELECT total(duration_ns) + total(ready_ns) FROM "
                      "waits WHERE call_id = c.id))"),
        0);
}

static void a_brief_thread_that_is_seen_at_work_has_its_name(void **state) {
    (void)state;
    RECORD("--sample", "user", KNOWN, "brief", "10000", "30");
    const char *seen =
        "FROM threads t WHERE (SELECT count(*) FROM samples s JOIN frames f USING (stack_id) WHERE s.tid = "
        "t.tid AND f.function = 'timed_work' AND s.time_ns BETWEEN t.start_ns AND t.end_ns) >= 3";
    int64_t threads = query_integer("t.sonde", formatted("SELECT count(*) %s", seen));
    assert_true(threads > 0);
    assert_true(query_integer("t.sonde", formatted("SELECT count(*) %s AND name = 'brief'", seen)) >=
                threads * 4 / 5);
}

static void names_raised_as_exceptions_are_taken(void **state) {
    (void)state;
    const char *names = "SELECT name FROM threads WHERE name NOT NULL ORDER BY 1";
    RECORD("--sample", "user", KNOWN, "names");
    assert_string_equal(query_text("t.sonde", names), "constant");
    RECORD("--sample", "off", "-p", "known_time!main", KNOWN, "names");
    assert_string_equal(query_text("t.sonde", names), "constant\nmade up");
}

static void a_brief_program_has_its_threads_and_modules_without_sampling(void **state) {
    (void)state;
    RECORD("--sample", "off", SAMPLED);
    assert_string_equal(query_text("t.sonde", "SELECT module, version NOT NULL FROM modules WHERE module IN "
                                              "('sampled.exe', 'kernel32.dll') ORDER BY 1"),
                        "kernel32.dll|1\nsampled.exe|0");
    assert_true(query_integer("t.sonde", "SELECT count(*) FROM threads") >= 1);
    assert_int_equal(
        query_integer("t.sonde", "SELECT (SELECT count(*) FROM samples) + (SELECT count(*) FROM waits)"), 0);
}

static void a_dll_in_anothers_place_gets_its_own_samples(void **state) {
    (void)state;
    RECORD("--sample", "user", SAMPLED, "plugins", built_target("sampled_plugin1.dll"),
           built_target("sampled_plugin2.dll"));
    assert_int_equal(
        query_integer("t.sonde",
                      "SELECT count(DISTINCT base) FROM modules WHERE module LIKE 'sampled_plugin%'"),
        1);
    assert_string_equal(query_text("t.sonde", "SELECT module, count(*) >= 10 FROM samples WHERE "
                                              "function = 'plugin_work' GROUP BY 1 ORDER BY min(time_ns)"),
                        "sampled_plugin1.dll|1\nsampled_plugin2.dll|1");
}

static const char *stacks_of_spins(void) {
    return query_text(
        "t.sonde",
        "SELECT truncated, depth > 500 FROM samples JOIN stacks USING (stack_id) WHERE function = 'spin' "
        "GROUP BY 1, 2 ORDER BY count(*) DESC LIMIT 1");
}

static void deep_stacks_and_fibers_are_whole(void **state) {
    (void)state;
    RECORD("--sample", "user", SAMPLED, "deep", "900");
    assert_string_equal(stacks_of_spins(), "0|1");
    RECORD("--sample", "user", SAMPLED, "deep", "2000");
    assert_string_equal(stacks_of_spins(), "0|1");
    RECORD("--sample", "user", SAMPLED, "fiber");
    assert_string_equal(stacks_of_spins(), "0|0");
}

/* Asks without suspending it, which the recorder would take for the program's own doing. */
static bool is_suspended(HANDLE thread) {
    enum { SUSPEND_COUNT_CLASS = 35 };
    ULONG count = 0;
    assert_int_equal(native()->query_thread(thread, SUSPEND_COUNT_CLASS, &count, sizeof count, NULL), 0);
    return count > 0;
}

static bool goes_on(const Turns *turns) {
    uint64_t count = turns->count;
    for (int waited_ms = 0; turns->count == count && waited_ms < 60000; waited_ms += 10) {
        system_sleep_ms(10);
    }
    return turns->count != count;
}

/* At this rate the thread is held much of the time, so some of the kills fall in a hold. */
static void killing_the_recorder_leaves_no_thread_suspended(void **state) {
    (void)state;
    const char *section;
    Turns *turns = turns_reset(&section);
    Process *target = run_start(WORDS(built_target("sampled.exe"), "turns", section, "0"), NULL);
    assert_true(process_await_output(target, STR("ready"), 60000));
    HANDLE thread = OpenThread(THREAD_QUERY_INFORMATION, FALSE, turns->tid);
    for (int round = 0; round < 6; round++) {
        Process *recorder =
            run_start(WORDS(sonde_path(), "record", "--sample", "user", "--rate", "8000", "-o",
                            formatted("killed%d.sonde", round), "--pid", formatted("%u", process_id(target))),
                      NULL);
        while (!is_suspended(thread)) {
            system_sleep_ms(1);
        }
        process_kill(recorder);
        run_finish(recorder);
        if (!goes_on(turns)) {
            process_kill(target);
            fail_msg("the thread was left suspended in round %d", round);
        }
    }
    turns->stop = 1;
    assert_contains(expect_status(run_finish(target), 0).out, "done");
}

static void wrong_options_are_refused_before_the_program_runs(void **state) {
    (void)state;
    static const char *const cases[][3] = {{"--sample", "usr", "did you mean `user`"},
                                           {"--rate", "100000", "1 to 8000"},
                                           {"--events", "wait", "did you mean `waits`"},
                                           {"--events", "{1234}", "not a GUID"},
                                           {"--pmc", "cycles:0", "NAME[:INTERVAL]"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        Run refused = expect_status(SONDE("record", cases[i][0], cases[i][1], "-o", "no.sonde", SAMPLED), 2);
        assert_contains(refused.err, cases[i][2]);
        assert_lacks(refused.out, "done");
    }
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_land_in_the_right_call_and_reach_main),
        cmocka_unit_test(samples_inside_a_probe_reach_main),
        cmocka_unit_test(sleeps_are_blocked_time_inside_their_calls),
        cmocka_unit_test(wines_session_is_not_believed),
        cmocka_unit_test(only_running_threads_are_sampled_and_all_are_listed),
        cmocka_unit_test(more_threads_than_cores_add_up_to_what_the_system_charged),
        cmocka_unit_test(sums_in_sql_fit_their_calls_and_lose_nothing),
        cmocka_unit_test(a_brief_thread_that_is_seen_at_work_has_its_name),
        cmocka_unit_test(names_raised_as_exceptions_are_taken),
        cmocka_unit_test(a_brief_program_has_its_threads_and_modules_without_sampling),
        cmocka_unit_test(a_dll_in_anothers_place_gets_its_own_samples),
        cmocka_unit_test(deep_stacks_and_fibers_are_whole),
        cmocka_unit_test(killing_the_recorder_leaves_no_thread_suspended),
        cmocka_unit_test(wrong_options_are_refused_before_the_program_runs),
    };
    return RUN_TESTS(tests, count, arguments);
}
