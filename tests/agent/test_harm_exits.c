/* Every way out of a probed function, and stacks that pass through one. */
#include "base/file.h"
#include "tests/agent/harm.h"

#define EXITS(scenario) WORDS(built_target("harm_exits.exe"), scenario)
#define STACKS(scenario) WORDS(built_target("harm_stacks.exe"), scenario)

#define CALLS_BY_PARENT                                                                                      \
    "SELECT c.function, c.outcome, p.function, count(*) FROM calls c LEFT JOIN calls p ON p.id = "           \
    "c.parent_id "                                                                                           \
    "GROUP BY 1, 2, 3 ORDER BY 1, 2, 3"

static void cpp_exceptions_unwind_through_probes(void **state) {
    (void)state;
    Run result =
        record_unharmed(WORDS("-p", "catcher", "-p", "passer { value }", "-p", "thrower", "-p", "afterwards"),
                        WORDS(built_target("harm_exceptions.exe")));
    assert_contains(result.out, "destroyed 2000");
    assert_query("SELECT count(DISTINCT fields ->> 'value') FROM calls WHERE function = 'passer'", "1000");
    assert_query(CALLS_BY_PARENT, "afterwards|returned|catcher|1000\ncatcher|returned|NULL|1000\n"
                                  "passer|unwound|catcher|1000\nthrower|unwound|passer|1000");
}

static void structured_exceptions_unwind_through_probes(void **state) {
    (void)state;
    Run result = record_unharmed(
        WORDS("-p", "catcher", "-p", "passer { round }", "-p", "thrower", "-p", "afterwards", "-p", "*_load"),
        EXITS("structured"));
    assert_contains(result.out, "finalised 1000, load -1");
    assert_query(CALLS_BY_PARENT, "afterwards|returned|catcher|1000\ncatcher|returned|NULL|1000\n"
                                  "first_load|unwound|guarded_load|1\nguarded_load|returned|NULL|1\n"
                                  "passer|unwound|catcher|1000\nthrower|unwound|passer|1000");
}

static void the_calls_of_a_terminated_thread_end_with_it(void **state) {
    (void)state;
    record_unharmed(WORDS("--sample", "off", "-p", "wait_for_ever", "-p", "afterwards"),
                    EXITS("terminated-threads"));
    assert_query(
        "SELECT outcome, count(*), sum(start_ns + duration_ns < (SELECT min(a.start_ns) FROM calls a WHERE "
        "a.function = 'afterwards' AND a.start_ns > c.start_ns)) FROM calls c WHERE function = "
        "'wait_for_ever'",
        "unfinished|4|4");
    record_unharmed(WORDS("--sample", "off", "-p", "ntdll!NtTerminateThread"), EXITS("thread-exits"));
    assert_query("SELECT count(*), max(duration_ns) FROM calls", "300|0");
}

static void a_call_timed_at_its_exit_has_its_time_and_result_or_neither(void **state) {
    (void)state;
    record_unharmed(WORDS("-p", "watched_* { result=(int)ret }", "-p", "ordinary_call", "-p", "nap"),
                    EXITS("watched"));
    assert_query(
        "SELECT function, calls, untimed FROM probes WHERE reason LIKE 'timed at its exits%' ORDER BY 1",
        "watched_call|4|1\nwatched_jump|1|0");
    assert_query("SELECT p.function, p.fields ->> 'result', p.duration_ns >= c.duration_ns, c.function "
                 "FROM calls p JOIN calls c ON c.parent_id = p.id WHERE c.outcome = 'returned' ORDER BY p.id",
                 "watched_call|1000|1|nap\nwatched_call|1001|1|nap\nwatched_call|1003|1|nap\n"
                 "watched_jump|1007|1|ordinary_call\nordinary_call|NULL|1|nap");
    assert_query("SELECT duration_ns, fields ->> 'result' FROM calls WHERE function = 'watched_call' AND "
                 "outcome <> 'returned'",
                 "NULL|NULL");
}

static void check_long_jumps(const char *scenario, const char *lander) {
    Run result = record_unharmed(WORDS("--lossless", "--max-calls", "1000000", "-p", "jump_first", "-p",
                                       "jump_second", "-p", "jump_third", "-p", lander, "-p", "afterwards"),
                                 EXITS(scenario));
    assert_contains(result.out, "100000 steady");
    assert_query("SELECT count(*) FROM probes WHERE calls = 100000", "4");
    assert_query("SELECT count(*) FROM calls WHERE function LIKE 'jump%' AND outcome = 'returned'", "0");
    assert_query("SELECT count(*) FROM calls WHERE function NOT LIKE 'jump%' AND outcome = 'returned' AND "
                 "parent_id IS NULL",
                 "100001");
}

static void longjmp_passes_over_probes(void **state) {
    (void)state;
    check_long_jumps("long-jumps", "land");
}

static void a_long_jump_that_unwinds_nothing_passes_too(void **state) {
    (void)state;
    check_long_jumps("bare-long-jumps", "land_bare");
}

static void a_tail_call_ends_both_calls_with_one_result(void **state) {
    (void)state;
    record_unharmed(WORDS("-p", "tail_calle? { ret }"), EXITS("tail-call"));
    assert_query("SELECT function, outcome, fields ->> 'ret' FROM calls ORDER BY start_ns DESC",
                 "tail_callee|returned|42001\ntail_caller|returned|42001");
    assert_query("SELECT (SELECT start_ns + duration_ns FROM calls WHERE function = 'tail_callee') <= "
                 "(SELECT start_ns + duration_ns FROM calls WHERE function = 'tail_caller')",
                 "1");
}

static void ten_million_mutual_tail_calls_fit_on_the_stack(void **state) {
    (void)state;
    record_unharmed(WORDS("--max-calls", "1000", "-p", "ping", "-p", "pong"), EXITS("mutual-tail-calls"));
    assert_string_equal(probe_state("ping"), "active|5000001");
    assert_string_equal(probe_state("pong"), "active|5000000");
}

static void recursion_counts_its_time_once(void **state) {
    (void)state;
    record_unharmed(WORDS("-p", "descend"), EXITS("recursion"));
    assert_string_equal(probe_state("descend"), "active|5000");
    assert_query("SELECT count(*) + (SELECT untimed FROM probes), count(*) - count(parent_id) FROM calls "
                 "WHERE outcome = 'returned'",
                 "5000|1");
    assert_query(
        "SELECT total_ns > 50e6, abs(total_ns - (SELECT max(duration_ns) FROM calls)) < total_ns / 100 "
        "FROM probes",
        "1|1");
}

static void a_crash_deep_down_keeps_the_calls_so_far(void **state) {
    (void)state;
    Run result = record_unharmed(WORDS("-p", "descend { depth }"), EXITS("crash-when-deep"));
    assert_int_equal(result.exit_code, 0xC0000005);
    assert_string_equal(probe_state("descend"), "active|5000");
    assert_query("SELECT count(DISTINCT fields ->> 'depth') FROM calls WHERE outcome = 'unfinished'", "5000");
}

static void threads_may_exit_inside_a_call(void **state) {
    (void)state;
    record_unharmed(WORDS("-p", "end_thread { code }", "-p", "afterwards"), EXITS("thread-exits"));
    assert_query(CALLS_BY_PARENT, "afterwards|returned|NULL|300\nend_thread|unfinished|NULL|300");
}

static void calls_follow_their_fibers(void **state) {
    (void)state;
    record_unharmed(WORDS("--sample", "user", "-p", "parked { fiber, ret }", "-p", "child { fiber }"),
                    WORDS(built_target("harm_fibers.exe")));
    assert_query("SELECT fields ->> 'fiber', outcome, fields ->> 'ret', parent_id FROM calls "
                 "WHERE function = 'parked' ORDER BY 1",
                 "0|returned|100|NULL\n1|returned|101|NULL\n2|unfinished|NULL|NULL");
    assert_query("SELECT c.fields ->> 'fiber', p.fields ->> 'fiber', count(*) FROM calls c LEFT JOIN calls p "
                 "ON p.id = c.parent_id WHERE c.function = 'child' GROUP BY 1, 2 ORDER BY 1",
                 "-1|NULL|4\n0|0|2\n1|1|2\n2|2|1");
    assert_query("SELECT DISTINCT s.function, c.fields ->> 'fiber' FROM samples s LEFT JOIN calls c "
                 "ON c.id = s.call_id WHERE s.function LIKE 'spin%' ORDER BY 1",
                 "spin_inside|1\nspin_outside|NULL");
}

static void check_single_steps(const char *probe) {
    Run result = record_unharmed(WORDS("--sample", "off", "-p", probe), STACKS("single-step"));
    assert_contains(result.out, "\n0 broken");
    assert_query("SELECT sum(calls) FROM probes WHERE status = 'active'", "22");
    Text steps = {0};
    assert_true(file_read_text(scratch_path("generated-steps.txt"), &steps, NULL));
    assert_true(strtol(text_cstr(&steps), NULL, 10) >= 7 * 8);
    text_free(&steps);
}

static void the_stack_is_whole_at_every_instruction_of_a_probe(void **state) {
    (void)state;
    check_single_steps("harm_stacks!stepped_*");
    check_single_steps("harm_stacks!stepped_* { arg0, ret }");
}

static void samples_pass_through_probes_without_a_trace_of_them(void **state) {
    (void)state;
    record_unharmed(WORDS("--sample", "user", "-p", "above_spin", "-p", "stepped_*", "-p", "spin { stack }"),
                    STACKS("busy"));
    static const char top_frames[] =
        "(SELECT group_concat(coalesce(f.function, '?'), ' ') FROM frames f WHERE f.stack_id = s.stack_id)";
    static const char expected[] = "'spin stepped_forwarded under_watched stepped_watched under_relocated "
                                   "stepped_relocated_call above_spin busy %main %'";
    int64_t samples = query_integer(TRACE, "SELECT count(*) FROM samples WHERE function = 'spin'");
    int64_t whole = query_integer(
        TRACE, formatted("SELECT count(*) FROM samples s WHERE function = 'spin' AND %s LIKE %s", top_frames,
                         expected));
    assert_true(samples > 0);
    assert_in_range(whole * 100, samples * 99, samples * 100);
    assert_query(formatted("SELECT %s LIKE %s FROM calls s WHERE function = 'spin'", top_frames, expected),
                 "1");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpp_exceptions_unwind_through_probes),
        cmocka_unit_test(structured_exceptions_unwind_through_probes),
        cmocka_unit_test(the_calls_of_a_terminated_thread_end_with_it),
        cmocka_unit_test(a_call_timed_at_its_exit_has_its_time_and_result_or_neither),
        cmocka_unit_test(longjmp_passes_over_probes),
        cmocka_unit_test(a_long_jump_that_unwinds_nothing_passes_too),
        cmocka_unit_test(a_tail_call_ends_both_calls_with_one_result),
        cmocka_unit_test(ten_million_mutual_tail_calls_fit_on_the_stack),
        cmocka_unit_test(recursion_counts_its_time_once),
        cmocka_unit_test(a_crash_deep_down_keeps_the_calls_so_far),
        cmocka_unit_test(threads_may_exit_inside_a_call),
        cmocka_unit_test(calls_follow_their_fibers),
        cmocka_unit_test(the_stack_is_whole_at_every_instruction_of_a_probe),
        cmocka_unit_test(samples_pass_through_probes_without_a_trace_of_them),
    };
    return RUN_TESTS(tests, count, arguments);
}
