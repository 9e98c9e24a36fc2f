/* Awkward prologues at run time, and counts that are easy to get wrong. */
#include "tests/agent/harm.h"

#define COUNTS(scenario) WORDS(built_target("harm_counts.exe"), scenario)

static void every_shape_runs_as_before_and_counts_exactly(void **state) {
    (void)state;
    Run result = record_unharmed(WORDS("-p", "prologue_shapes!shape_*", "-p", "prologue_shapes!typed_*"),
                                 WORDS(built_target("prologue_shapes.exe")));
    assert_contains(result.out, "neighbour intact 1");
    /* All are called ten times, and some are jumped to by others as well. */
    assert_query(
        "SELECT function, calls FROM probes WHERE status <> 'refused' AND calls NOT IN (0, 10) ORDER BY 1",
        "shape_linked|20\nshape_reads_return|20\nshape_reads_seventh|20\nshape_self_tail_call|50\n"
        "shape_wrapped|20");
    assert_query("SELECT function FROM probes WHERE status <> 'refused' AND calls = 0 ORDER BY 1",
                 "shape_exit_walled_in\nshape_expects_flags\nshape_jumps_to_import\n"
                 "shape_optimised_import\nshape_other_convention\n"
                 "shape_reads_callers_frame\nshape_returns_rsp\nshape_stores_rsp\n"
                 "shape_switches_stack\nshape_system_call");
    assert_query("SELECT function FROM probes WHERE status = 'refused' ORDER BY 1",
                 "shape_cold_part\nshape_entered_at_1\nshape_guarded_call_walled_in\n"
                 "shape_loop_with_call_walled_in\nshape_own_address_walled_in\nshape_table_in_code\n"
                 "shape_tiny_walled_in");
    assert_query("SELECT count(*) FROM probes WHERE status <> 'active' AND coalesce(reason, '') = ''", "0");
    assert_string_equal(probe_state("shape_reads_return_framed"), "active|10");
    assert_string_equal(probe_state("shape_unmarked_jump"), "entry-only|10");
    assert_query(
        "SELECT count(*) FROM calls WHERE outcome <> 'returned' AND function <> 'shape_unmarked_jump'", "0");
}

static void counting_sees_the_same_calls_of_every_shape(void **state) {
    (void)state;
    const char *const *program = WORDS(built_target("prologue_shapes.exe"));
    const char *counts = "SELECT function, status = 'refused', calls FROM probes ORDER BY 1";
    record(WORDS("--sample", "off", "-p", "prologue_shapes!shape_*"), program);
    const char *timed = query_text(TRACE, counts);
    record_unharmed(WORDS("--count", "prologue_shapes!shape_*"), program);
    assert_query(counts, timed);
    assert_query(
        "SELECT DISTINCT status, total_ns, only_counted = calls, kept + lost FROM probes WHERE calls",
        "entry-only|NULL|1|0");
}

static void counts_from_many_threads_are_exact_and_reports_claim_no_more(void **state) {
    (void)state;
    record_unharmed(WORDS("--count", "harm_counts!flood"), COUNTS("million"));
    assert_query("SELECT calls, skipped, untimed, (SELECT count(*) FROM calls) FROM probes",
                 "1000000|1000000|1000000|0");
    const char *whole = SONDE_OK("report", "probes", TRACE, "--json").out;
    assert_string_equal(json_at(whole, "$.rows[0].calls"), "1000000");
    assert_string_equal(json_at(whole, "$.rows[0].mean_ns"), "NULL");
    const char *part = SONDE_OK("report", "probes", TRACE, "--from=1ns", "--json").out;
    assert_string_equal(json_at(part, "$.rows[0].calls"), "NULL");
    assert_contains(part, "1,000,000 calls were only counted");

    record(WORDS("--count", "flood", "-p", "flood { number } if number == 5"), COUNTS("million"));
    assert_query("SELECT status, calls, only_counted, kept < 100 FROM probes", "active|1000000|0|1");
    assert_contains(expect_status(record(WORDS("--count", "flood { number }"), COUNTS("million")), 2).err,
                    "--count reads no values");
}

static void a_wrapper_does_not_count_direct_calls_of_what_it_wraps(void **state) {
    (void)state;
    record_unharmed(WORDS("-p", "prologue_shapes!shape_wrapper", "-p", "prologue_shapes!table_linked"),
                    WORDS(built_target("prologue_shapes.exe")));
    assert_string_equal(probe_state("shape_wrapper"), "active|10");
    assert_query("SELECT calls FROM probes WHERE function LIKE '%_linked'", "20");
}

static void folded_functions_say_so_and_are_patched_once(void **state) {
    (void)state;
    record_unharmed(WORDS("-p", "harm_counts!folded_rare"), COUNTS("optimised"));
    assert_string_equal(probe_state("folded_rare"), "active|1001");
    assert_contains(query_text(TRACE, "SELECT folded_with FROM probes"), "folded_common");
    assert_contains(SONDE_OK("report", "probes", TRACE, "--json").out, "folded_common");

    record_unharmed(WORDS("-p", "harm_counts!folded_*"), COUNTS("optimised"));
    assert_query("SELECT DISTINCT status, calls FROM probes", "active|1001");
    assert_query("SELECT count(*) FROM probes WHERE folded_with IS NULL", "0");
}

static void inlined_calls_are_reported_as_missing(void **state) {
    (void)state;
    record_unharmed(WORDS("-p", "harm_counts!sometimes_inlined"), COUNTS("optimised"));
    assert_query("SELECT calls, inlined_sites FROM probes", "1|2");
    assert_contains(json_at(SONDE_OK("report", "probes", TRACE, "--json").out, "$.warnings"), "inlined");
}

static void a_tiny_ring_accounts_for_every_call(void **state) {
    (void)state;
    record_unharmed(WORDS("--ring-size", "64KB", "--max-calls", "1000000", "-p",
                          "harm_counts!flood { number } if number % 4 != 0"),
                    COUNTS("million"));
    assert_query("SELECT calls, kept + skipped + lost, skipped, lost > 0 FROM probes",
                 "1000000|1000000|250000|1");
    assert_query("SELECT count(*) = (SELECT kept FROM probes) FROM calls", "1");
    assert_contains(json_at(SONDE_OK("report", "calls", TRACE, "--json").out, "$.warnings"), "lost");
}

static void a_tiny_lossless_ring_loses_nothing(void **state) {
    (void)state;
    record_unharmed(
        WORDS("--ring-size", "64KB", "--max-calls", "1000000", "--lossless", "-p", "harm_counts!flood"),
        COUNTS("million"));
    assert_query("SELECT calls, kept, skipped, lost FROM probes", "1000000|1000000|0|0");
    assert_query("SELECT count(*), count(DISTINCT tid) FROM calls WHERE outcome = 'returned'", "1000000|8");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_shape_runs_as_before_and_counts_exactly),
        cmocka_unit_test(counting_sees_the_same_calls_of_every_shape),
        cmocka_unit_test(counts_from_many_threads_are_exact_and_reports_claim_no_more),
        cmocka_unit_test(a_wrapper_does_not_count_direct_calls_of_what_it_wraps),
        cmocka_unit_test(folded_functions_say_so_and_are_patched_once),
        cmocka_unit_test(inlined_calls_are_reported_as_missing),
        cmocka_unit_test(a_tiny_ring_accounts_for_every_call),
        cmocka_unit_test(a_tiny_lossless_ring_loses_nothing),
    };
    return RUN_TESTS(tests, count, arguments);
}
