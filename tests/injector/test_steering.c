/* Changing and reading a recording while it runs. */
#include "injector/recorder.h"
#include "tests/injector/steered.h"
#include "trace/spool/build.h"
#include "trace/spool/writer.h"

#include <aclapi.h>

/* Other tests record meanwhile, so every command names its trace. */
#define PROBE(...) SONDE("probe", __VA_ARGS__, TRACE)
#define PROBE_OK(...) expect_status(PROBE(__VA_ARGS__), 0)

static Process *running;

static Process *start(const char *const *words) {
    running = run_start(words, NULL);
    order("call 0");
    return running;
}

static void finish(Process *recorder) {
    assert_int_equal(order("end"), 0);
    running = NULL;
    expect_status(run_finish(recorder), 0);
}

static int end_what_a_failure_left(void **state) {
    (void)state;
    if (running) {
        scratch_write("order", "end");
        run_finish(running);
        running = NULL;
    }
    return 0;
}

static void probes_come_and_go_in_a_recording_that_began_with_none(void **state) {
    (void)state;
    Process *recorder = start(RECORD_WORDS("--sample", "off", "--", STEERED));
    int64_t code = order("code");
    order("call 1");
    assert_contains(expect_status(PROBE("add", "cuonted"), 1).err, "`counted`");
    assert_contains(expect_status(PROBE("add", "slow.lua"), 2).err, "a script cannot be added");
    assert_contains(expect_status(PROBE("add", "-s", "files"), 2).err, "a script cannot be added");
    assert_contains(PROBE_OK("add", "counted { first }").out, "active");
    assert_int_not_equal(order("code"), code);
    order("call 10");
    PROBE_OK("add", "steered!counted { second }");
    order("call 20");

    Run report = SONDE_OK("report", "probes", TRACE, "--json");
    assert_string_equal(json_at(report.out, "$.rows[0].calls"), "30");
    assert_contains(report.out, "still running");
    assert_contains(report.out, "sonde report calls " TRACE);
    assert_false(file_exists(scratch_path(TRACE)));

    const char *listed = PROBE_OK("remove", "counted { first }", "--json").out;
    assert_string_equal(json_at(listed, "$.rows[0].calls"), "30");
    assert_string_equal(json_at(listed, "$.rows[0].probes"), "[\"steered!counted { second }\"]");
    order("call 40");
    assert_contains(PROBE_OK("remove", "counted").out, "removed");
    assert_contains(expect_status(PROBE("remove", "counted"), 1).err, "has no probe");
    assert_int_equal(order("code"), code);
    order("call 80");
    assert_true(steer(recorder, CONTROL_ADD, "counted") > 0);
    order("call 160");
    finish(recorder);
    assert_rows("SELECT function, calls, json_array_length(active), active_ns < (SELECT value FROM meta "
                "WHERE key = 'duration_ns') FROM probes",
                "counted|230|2|1");
    assert_rows("SELECT count(fields ->> 'first'), count(fields ->> 'second') FROM calls", "30|60");
    assert_rows("SELECT count(*) FROM calls, probes, json_each(active) span "
                "WHERE start_ns BETWEEN span.value ->> 0 AND span.value ->> 1",
                "230");
    assert_contains(SONDE_OK("report", "probes", TRACE).out, "only part of the recording");
    assert_contains(expect_status(PROBE("list"), 1).err, "record");
}

static void a_probe_follows_its_module_and_a_wildcard_can_be_narrowed(void **state) {
    (void)state;
    Process *recorder = start(RECORD_WORDS("--sample", "off", "-p", "steered!count*", "--", STEERED));
    assert_contains(PROBE_OK("add", "subject_plugin!plugin_work").out, "waiting");
    order("plugin 5");
    order("call 3");
    steer(recorder, CONTROL_REMOVE, "plugin_work");
    steer(recorder, CONTROL_REMOVE, "count_too");
    order("plugin 50");
    order("call 30");
    finish(recorder);
    assert_rows(
        "SELECT function, calls, active ->> '$[0][0]' = 0, active ->> '$[0][1]' = (SELECT value + 0 FROM "
        "meta WHERE key = 'duration_ns') FROM probes ORDER BY 1",
        "count_too|3|1|0\ncounted|33|1|1\nplugin_work|6|0|0");
}

static void a_counted_function_can_be_timed_for_a_while(void **state) {
    (void)state;
    Process *recorder = start(RECORD_WORDS("--sample", "off", "--", STEERED));
    int64_t code = order("code");
    assert_contains(expect_status(PROBE("add", "--count", "counted { first }"), 2).err, "reads no values");
    assert_contains(PROBE_OK("add", "--count", "steered!counted\nwatched_call").out, "--count watched_call");
    order("call 1");
    order("hold");
    order("release");
    steer(recorder, CONTROL_ADD, "counted { first }\nwatched_call { ret }");
    order("call 10");
    order("hold");
    order("release");
    steer(recorder, CONTROL_REMOVE, "counted { first }");
    steer(recorder, CONTROL_REMOVE, "watched_call { ret }");
    order("call 100");
    assert_string_equal(json_at(PROBE_OK("list", "--json").out, "$.rows[0].calls"), "111");
    steer(recorder, CONTROL_REMOVE, "*");
    assert_int_equal(order("code"), code);
    order("call 1000");
    finish(recorder);
    assert_rows("SELECT function, status, calls, only_counted, kept, total_ns > 0 FROM probes ORDER BY 1",
                "counted|active|111|101|10|1\nwatched_call|active|2|1|1|1");
    assert_rows("SELECT DISTINCT outcome FROM calls", "returned");
}

static void a_call_under_way_outlives_its_probe(void **state) {
    (void)state;
    Process *recorder =
        start(RECORD_WORDS("--sample", "off", "-p", "watched_call", "-p", "hold", "--", STEERED));
    order("hold");
    steer(recorder, CONTROL_REMOVE, "*");
    order("release");
    finish(recorder);
    assert_rows("SELECT function, outcome FROM calls", "watched_call|returned\nhold|returned");
}

static void probes_inside_a_function_come_and_go_beside_its_others(void **state) {
    (void)state;
    Process *recorder = start(RECORD_WORDS("--sample", "off", "--", STEERED));
    int64_t code = order("code");
    assert_contains(expect_status(PROBE("add", line_probe(1, " { trun }")), 2).err, "turn");
    steer(recorder, CONTROL_ADD, line_probe(1, " { global }"));
    assert_int_equal(order("add 1"), 0);
    steer(recorder, CONTROL_ADD, "add_up\nscaled");
    assert_int_equal(order("add 2"), 2);
    steer(recorder, CONTROL_ADD, line_probe(2, ""));
    assert_int_equal(order("add 4"), 12);
    steer(recorder, CONTROL_REMOVE, line_probe(1, ""));
    assert_int_equal(order("add 8"), 56);
    steer(recorder, CONTROL_ADD, "steered!count_too+0x0 { rcx }");
    steer(recorder, CONTROL_REMOVE, "add_up");
    steer(recorder, CONTROL_REMOVE, "scaled");
    assert_int_equal(order("add 16"), 240);
    order("call 3");
    steer(recorder, CONTROL_REMOVE, "*");
    assert_int_equal(order("code"), code);
    order("add 32");
    finish(recorder);
    assert_rows(
        "SELECT function, calls FROM probes ORDER BY 1",
        formatted("add_up|3\ncount_too+0x0|3\nscaled|14\n%s|7\n%s|28", line_probe(1, ""), line_probe(2, "")));
    assert_rows("SELECT sum(fields ->> 'global'), sum(fields ->> 'rcx') FROM calls", "35|3");
}

static void a_probe_that_only_counts_comes_and_goes_beside_the_others(void **state) {
    (void)state;
    Process *recorder = start(RECORD_WORDS("--sample", "off", "--", STEERED));
    int64_t code = order("code");
    steer(recorder, CONTROL_ADD_COUNTED, line_probe(2, "\nadd_up"));
    order("add 2");
    steer(recorder, CONTROL_ADD, line_probe(2, " { global }\nadd_up { turns }"));
    order("add 4");
    steer(recorder, CONTROL_REMOVE, line_probe(2, " { global }"));
    steer(recorder, CONTROL_REMOVE, "add_up { turns }");
    assert_int_equal(order("add 8"), 56);
    steer(recorder, CONTROL_REMOVE, "*");
    assert_int_equal(order("code"), code);
    order("add 16");
    finish(recorder);
    assert_rows("SELECT calls FROM probes ORDER BY function", "3\n14");
    assert_rows("SELECT count(fields ->> 'global'), sum(fields ->> 'turns') FROM calls", "4|4");
}

static void a_span_comes_and_goes_beside_a_line_inside_it(void **state) {
    (void)state;
    Process *recorder = start(RECORD_WORDS("--sample", "off", "--", STEERED));
    int64_t code = order("code");
    const char *span = line_probe(1, formatted("-%lld", order("line 0") + 2));
    steer(recorder, CONTROL_ADD, span);
    assert_int_equal(order("add 2"), 2);
    steer(recorder, CONTROL_ADD, line_probe(2, ""));
    assert_int_equal(order("add 4"), 12);
    steer(recorder, CONTROL_REMOVE, span);
    assert_int_equal(order("add 8"), 56);
    steer(recorder, CONTROL_REMOVE, line_probe(2, ""));
    assert_int_equal(order("code"), code);
    finish(recorder);
    assert_rows("SELECT count(*), count(duration_ns) FROM calls GROUP BY function ORDER BY function",
                "6|6\n12|0");
}

static int64_t hits_so_far(void) {
    return strtoll(json_at(PROBE_OK("list", "--json").out, "$.rows[0].calls"), NULL, 10);
}

static void a_loop_that_never_ends_takes_a_probe_and_loses_it(void **state) {
    (void)state;
    Process *recorder = start(RECORD_WORDS("--sample", "off", "--max-calls", "100", "--", STEERED));
    const char *line = formatted("steered.c:%lld", order("line 1"));
    order("spin 1");
    steer(recorder, CONTROL_ADD, line);
    order("spin 1000");
    steer(recorder, CONTROL_REMOVE, line);
    order("spin 1000");
    int64_t hits = hits_so_far();
    assert_true(hits >= 999);
    order("spin 1000");
    assert_int_equal(hits_so_far(), hits);
    finish(recorder);
}

static void rounds_of_changes_leave_busy_threads_unharmed(void **state) {
    (void)state;
    enum { ROUNDS = 8 };
    Process *recorder = start(RECORD_WORDS("--sample", "off", "--max-calls", "100", "--", STEERED, "8"));
    int64_t code = order("code");
    steer_one_round(recorder);
    int64_t memory = order("memory");
    for (int round = 0; round < ROUNDS; round++) {
        steer_one_round(recorder);
    }
    /* New code for each change would take 8 KB or more. */
    assert_true(order("memory") - memory < ROUNDS * 8192);
    expect_original_code(recorder, code);
    finish(recorder);
    assert_rows("SELECT count(*) FROM probes WHERE status = 'active' AND function != 'counted' AND "
                "json_array_length(active) = 9",
                "6");
}

static void only_the_recorders_user_may_open_its_pipe(void **state) {
    (void)state;
    ControlPipe *pipe = control_pipe_open(scratch_path("private.sonde"), NULL, NULL, NULL);
    HANDLE client = CreateFileA(formatted(CONTROL_PIPE_FORMAT, system_process_id()), GENERIC_READ, 0, NULL,
                                OPEN_EXISTING, 0, NULL);
    ACL *list = NULL;
    PSECURITY_DESCRIPTOR descriptor = NULL;
    assert_int_equal(GetSecurityInfo(client, SE_KERNEL_OBJECT, DACL_SECURITY_INFORMATION, NULL, NULL, &list,
                                     NULL, &descriptor),
                     ERROR_SUCCESS);
    ACCESS_ALLOWED_ACE *entry = NULL;
    assert_true(list && list->AceCount == 1 && GetAce(list, 0, (void **)&entry));
    TOKEN_USER user[8];
    assert_true(GetTokenInformation(GetCurrentProcessToken(), TokenUser, user, sizeof user, &(DWORD){0}));
    assert_true(EqualSid(&entry->SidStart, user->User.Sid));
    LocalFree(descriptor);
    CloseHandle(client);
    control_pipe_close(pipe);
}

typedef struct {
    HANDLE stop;
    bool is_done, rejects_only_the_mistake;
    LocksCost locks;
    uint64_t calls;
} Flight;

static void fly(Steering *steering, void *context) {
    Flight *flight = context;
    Arena arena = {0};
    const char *probes[] = {"counted { nonsense }", "work", "work_twice"};
    ProbeChange change = {.add = {.items = probes, .count = COUNT_OF(probes)}};
    LiveProbes listed = {0};
    bool is_going = steering_change(steering, &change, &arena, NULL);
    flight->rejects_only_the_mistake = change.add_errors[0] && !change.add_errors[1] && !change.add_errors[2];
    while (is_going && !flight->calls) {
        is_going = steering_wait(steering, 10) && steering_probes(steering, &arena, &listed, NULL) &&
                   listed.count == 2;
        flight->calls = is_going ? listed.items[0].calls : 0;
    }
    is_going = is_going && steering_change(steering, &(ProbeChange){.stops_locks = true}, &arena, NULL) &&
               steering_locks_cost(steering, &flight->locks, NULL);
    flight->is_done =
        is_going && steering_cost_so_far(steering) > flight->locks.ns && steering_catch_up(steering, NULL) &&
        spool_build_so_far(scratch_path("steered.sonde"), scratch_path("so_far.sonde"), NULL, NULL);
    arena_free(&arena);
    SetEvent(flight->stop);
}

static void the_recording_process_can_steer_itself(void **state) {
    (void)state;
    Arena arena = {0};
    const char *program[] = {STEERED, "1"};
    RecordOptions options = {.program = {.items = program, .count = COUNT_OF(program)},
                             .max_calls = 100,
                             .ring_size = 1 << 20,
                             .kill = true,
                             .locks = true,
                             .observer = {.sample = "off", .trace_path = scratch_path("steered.sonde")}};
    Flight flight = {.stop = CreateEventW(NULL, TRUE, FALSE, NULL)};
    Error error = {0};
    Spool *spool = spool_create(spool_path_for(&arena, options.observer.trace_path), 0, &error);
    SymbolSearch *search = symbol_search_new(NULL, &error);
    recorder_run(&options, spool, search,
                 &(RecorderEvents){.stop = flight.stop, .steer = fly, .context = &flight}, &(RecordResult){0},
                 &error);
    assert_string_equal(error.message, "");
    assert_true(flight.is_done && flight.rejects_only_the_mistake);
    assert_in_range(flight.calls, 1, query_integer("so_far.sonde", "SELECT max(calls) FROM probes"));
    assert_true(flight.locks.ns > 0 && flight.locks.calls > 0);
    assert_contains(SONDE_OK("report", "locks", "so_far.sonde").out, "--locks was taken out");
    spool_close(spool);
    symbol_search_free(search);
    arena_free(&arena);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(probes_come_and_go_in_a_recording_that_began_with_none,
                                  end_what_a_failure_left),
        cmocka_unit_test_teardown(a_probe_follows_its_module_and_a_wildcard_can_be_narrowed,
                                  end_what_a_failure_left),
        cmocka_unit_test_teardown(a_counted_function_can_be_timed_for_a_while, end_what_a_failure_left),
        cmocka_unit_test_teardown(a_call_under_way_outlives_its_probe, end_what_a_failure_left),
        cmocka_unit_test_teardown(probes_inside_a_function_come_and_go_beside_its_others,
                                  end_what_a_failure_left),
        cmocka_unit_test_teardown(a_probe_that_only_counts_comes_and_goes_beside_the_others,
                                  end_what_a_failure_left),
        cmocka_unit_test_teardown(a_span_comes_and_goes_beside_a_line_inside_it, end_what_a_failure_left),
        cmocka_unit_test_teardown(a_loop_that_never_ends_takes_a_probe_and_loses_it, end_what_a_failure_left),
        cmocka_unit_test_teardown(rounds_of_changes_leave_busy_threads_unharmed, end_what_a_failure_left),
        cmocka_unit_test(only_the_recorders_user_may_open_its_pipe),
        cmocka_unit_test(the_recording_process_can_steer_itself),
    };
    return RUN_TESTS(tests, count, arguments);
}
