/* A fault in a relocated instruction reaches the program's handlers at its original address, and resumes. */
#include "tests/agent/harm.h"

#define FAULTS(scenario) WORDS(built_target("harm_faults.exe"), scenario)
#define PROBES "-p", "harm_faults!load_*", "-p", "harm_faults!trap_third"
#define COUNTS                                                                                               \
    "SELECT function, calls FROM probes WHERE module = 'harm_faults.exe' AND status != 'refused' ORDER BY 1"

static void a_vectored_handler_may_retry_or_skip(void **state) {
    (void)state;
    assert_string_equal(record_unharmed(WORDS(PROBES), FAULTS("vectored")).out, "41 51 41 51 51\n");
    assert_query(COUNTS, "load_first|2\nload_second|2\ntrap_third|1");
}

static void so_it_may_while_nothing_is_recorded(void **state) {
    (void)state;
    record_unharmed(WORDS(PROBES, "-p", "ntdll!NtContinue", "--delay", "100s"), FAULTS("vectored"));
    assert_query(COUNTS, "load_first|0\nload_second|0\ntrap_third|0");
}

static void so_may_a_frames_filter(void **state) {
    (void)state;
    assert_string_equal(record_unharmed(WORDS(PROBES), FAULTS("frame")).out, "41 51\n");
    assert_query(COUNTS, "load_first|2\nload_second|0\ntrap_third|0");
}

static void the_stack_unwinds_whatever_bytes_the_patch_has(void **state) {
    (void)state;
    Run result = record_unharmed(WORDS("-p", "harm_faults!unwound_load_*"), FAULTS("unwinding"));
    assert_string_equal(result.out, "64 recognised, 64 finalised, 64 caught\n");
    assert_query("SELECT sum(calls) FROM probes", "64");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_vectored_handler_may_retry_or_skip),
        cmocka_unit_test(so_it_may_while_nothing_is_recorded),
        cmocka_unit_test(so_may_a_frames_filter),
        cmocka_unit_test(the_stack_unwinds_whatever_bytes_the_patch_has),
    };
    return RUN_TESTS(tests, count, arguments);
}
