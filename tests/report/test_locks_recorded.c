/* `record --locks` and its reports, on targets/contended.c. */
#include "base/file.h"
#include "base/system.h"
#include "tests/report/fixture.h"

#include <stdlib.h>

#define TRACE "locks.sonde"
#define RECORD(...) SONDE_OK("record", "--locks", "--force", "-o", TRACE, __VA_ARGS__)
#define CONTENDED(scenario) "--", built_target("contended.exe"), scenario

static void each_kind_of_wait_has_its_object_and_the_function_that_ended_it(void **state) {
    (void)state;
    RECORD("--sample", "off", CONTENDED("kinds"));
    const char *rows = COLUMNS("kind object waiter holder", "report", "locks", TRACE);
    assert_contains(rows, "critical section|outer_lock|want_section|hold_section");
    assert_contains(rows, "SRW lock|cache.shards[2].lock|want_shard|hold_shard");
    assert_contains(rows, "condition variable|has_work|want_work|give_work");
    assert_contains(rows, "address|own_word|want_word|change_word");
    assert_contains(rows, "event|ready_event|want_event|set_event");
    assert_contains(rows, "mutex|file_mutex|want_mutex|hold_mutex");
    assert_contains(rows, "mutex|tried_mutex|want_tried_mutex|try_mutex");
    assert_contains(rows, "semaphore|slots|want_slot|free_slot");
    assert_lacks(rows, "free_lock");
    assert_in_range(query_integer(TRACE, "SELECT count(*) FROM waits WHERE object = 'outer_lock' AND "
                                         "waker_tid != tid AND waker_stack_id AND NOT estimated"),
                    1, 3);
    assert_int_equal(query_integer(TRACE, "SELECT count(*) FROM events"), 0);
}

static void assert_near(const char *measured_ns, int64_t true_ms, int64_t percent) {
    assert_in_range(strtoll(measured_ns, NULL, 10), true_ms * MS * (100 - percent) / 100,
                    true_ms * MS * (100 + percent) / 100);
}

/* The bounds are wide, since a busy machine delays each hand-over and the sampler. */
static void a_chain_of_two_locks_leads_to_the_read(void **state) {
    (void)state;
    int64_t true_ms = strtoll(RECORD("-p", "serve_request", CONTENDED("chain")).out, NULL, 10);
    const char *locks = COLUMNS("object waiter holder meanwhile finding", "report", "locks", TRACE);
    assert_contains(locks, "outer_lock|serve_request|update_cache|ReadFile in read_config|holder does I/O");
    assert_contains(locks, "inner_lock|update_cache|read_config|ReadFile in read_config|holder does I/O");
    /* The sampler saw this wait too, which must not count twice. */
    assert_near(query_text(TRACE, "SELECT sum(duration_ns) FROM waits WHERE stack_id IN "
                                  "(SELECT stack_id FROM frames WHERE function = 'serve_request')"),
                true_ms, 40);
    const char *path = SONDE_OK("report", "path", TRACE, "--call", "1", "--json").out;
    assert_string_equal(json_at(path, "$.rows[0].function"), "read_config");
    assert_near(json_at(path, "$.rows[0].time_ns"), true_ms, 40);
    assert_contains(
        columns_at(SONDE_OK("report", "explain", TRACE, "--json").out, "$.path.rows", "kind function"),
        "io|read_config");
}

static void a_join_on_busy_workers_is_on_the_path_and_is_no_finding(void **state) {
    (void)state;
    RECORD(CONTENDED("join"));
    assert_contains(COLUMNS("kind waiter finding", "report", "locks", TRACE), "thread|join_workers|NULL");
    assert_contains(COLUMNS("kind function", "report", "path", TRACE), "cpu|crunch");
}

static void a_deadlock_is_printed_as_its_cycle(void **state) {
    (void)state;
    RECORD(CONTENDED("deadlock"));
    const char *cycle = columns_at(SONDE_OK("report", "locks", TRACE, "--json").out, "$.deadlocks.rows",
                                   "cycle object stack");
    assert_contains(cycle, "1|file_mutex|section_then_mutex");
    assert_contains(cycle, "1|outer_lock|mutex_then_section");
}

static void expect_the_ring(void) {
    const char *report = SONDE_OK("report", "locks", TRACE, "--json").out;
    const char *cycle = columns_at(report, "$.deadlocks.rows", "cycle kind object stack");
    assert_contains(cycle, "1|SRW lock|Account::guard|transfer");
    assert_contains(cycle, "1|critical section|Account::history_lock|audit");
    assert_contains(cycle, "1|mutex|Account::ledger_mutex|archive");
    assert_contains(columns_at(report, "$.deadlocks.rows", "cycle kind"), "1|thread");
    assert_string_equal(json_at(report, "$.deadlocks.rows[4]"), "NULL");
    assert_contains(json_at(report, "$.still_waiting.rows[0].stack"), "peek");
    assert_string_equal(
        json_at(report, "$.still_waiting.rows[0].holder_tid"),
        query_text(
            TRACE,
            "SELECT DISTINCT tid FROM waits JOIN frames USING (stack_id) WHERE function = 'transfer'"));
}

static Process *start_and_await_hang(const char *const *words) {
    file_remove(scratch_path("hung"));
    scratch_write("stay", "");
    Process *process = run_start(words, NULL);
    for (int waited_ms = 0; waited_ms < 60000 && !file_exists(scratch_path("hung")); waited_ms += 10) {
        system_sleep_ms(10);
    }
    return process;
}

static void locks_that_name_no_owner_are_in_the_cycle_while_it_is_recorded_and_after(void **state) {
    (void)state;
    Process *starter =
        start_and_await_hang(WORDS(sonde_path(), "record", "--background", "--locks", "--sample", "off",
                                   "--force", "-o", TRACE, CONTENDED("ring")));
    bool is_seen = false;
    for (int attempt = 0; attempt < 100 && !is_seen; attempt++) {
        is_seen = strstr(SONDE("report", "locks", TRACE).out, "Deadlock: ") != NULL;
    }
    Run stop = SONDE("stop", TRACE);
    file_remove(scratch_path("stay"));
    expect_status(run_finish(starter), 0);
    expect_status(stop, 0);
    assert_true(is_seen);
    expect_the_ring();
}

static void a_program_that_hung_before_the_recording_shows_its_cycle(void **state) {
    (void)state;
    Process *program = start_and_await_hang(WORDS(built_target("contended.exe"), "ring"));
    Run recording = SONDE("record", "--locks", "--force", "-o", TRACE, "--duration", "500ms", "--pid",
                          formatted("%u", process_id(program)));
    file_remove(scratch_path("stay"));
    expect_status(run_finish(program), 0);
    expect_status(recording, 0);
    expect_the_ring();
    /* The sampler saw these waits too, which must not count twice. */
    assert_int_equal(
        query_integer(TRACE,
                      "SELECT count(*) FROM waits JOIN frames USING (stack_id) WHERE function = 'archive'"),
        1);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_wait_has_its_object_and_the_function_that_ended_it),
        cmocka_unit_test(a_chain_of_two_locks_leads_to_the_read),
        cmocka_unit_test(a_join_on_busy_workers_is_on_the_path_and_is_no_finding),
        cmocka_unit_test(a_deadlock_is_printed_as_its_cycle),
        cmocka_unit_test(locks_that_name_no_owner_are_in_the_cycle_while_it_is_recorded_and_after),
        cmocka_unit_test(a_program_that_hung_before_the_recording_shows_its_cycle),
    };
    return RUN_TESTS(tests, count, arguments);
}
