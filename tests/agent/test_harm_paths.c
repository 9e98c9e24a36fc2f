/* The clock decides whether a usual call is handled by stubs.S alone or by C. The target single-steps
 * through some calls and notes which of the agent's instructions ran. */
#include "base/file.h"
#include "base/path.h"
#include "symbols/symbols.h"
#include "tests/agent/harm.h"

#include <windows.h>

enum { STEPPED_CALLS = 8 };

#define PROBE WORDS("--sample", "off", "-p", "harm_stacks!stepped_pushes")
#define PROGRAM WORDS(built_target("harm_stacks.exe"), "usual-calls")

/* How often the first instruction of this function of the agent's ran. */
static int times_entered(const char *function) {
    Error error;
    SymbolSearch *search = symbol_search_new(NULL, &error);
    SymbolModule *agent = symbol_module_open(
        search, formatted("%.*s/sonde-agent.dll", STR_ARG(path_folder(str_from(sonde_path())))), &error);
    assert_non_null(agent);
    SymbolFunctionList found = {0};
    symbol_find_functions(agent, str_from(function), &found);
    assert_int_equal(found.count, 1);
    ByteSpan bytes;
    assert_true(file_map(scratch_path("agent-steps.bin"), &bytes, NULL));
    int times = 0;
    for (ByteReader steps = br_from(bytes); steps.pos < bytes.size && br_ok(&steps);) {
        times += br_u32(&steps) == found.items[0].rva;
    }
    file_unmap(&bytes);
    vector_free(&found);
    symbol_module_close(agent);
    symbol_search_free(search);
    return times;
}

static void record_with_clock(const char *clock) {
    SetEnvironmentVariableA("SONDE_PROBE_CLOCK", clock);
    record_unharmed(PROBE, PROGRAM);
    assert_string_equal(probe_state("stepped_pushes"), "active|109");
    assert_int_equal(times_entered("stub_enter"), STEPPED_CALLS);
    assert_int_equal(times_entered("stub_leave"), STEPPED_CALLS);
}

static void with_the_tsc_usual_calls_stay_in_the_stubs(void **state) {
    (void)state;
    record_with_clock(NULL);
    if (strcmp(probe_clock(), "tsc") != 0) {
        skip_because("the TSC of this processor has no constant rate");
    }
    assert_int_equal(times_entered("call_enter"), 0);
    /* On a busy machine one of them may be the longest so far, which is left to C. */
    assert_true(times_entered("call_leave") < STEPPED_CALLS);
}

static void with_the_performance_counter_every_call_goes_through_c(void **state) {
    (void)state;
    record_with_clock("QPC");
    assert_string_equal(probe_clock(), "qpc");
    assert_int_equal(times_entered("call_enter"), STEPPED_CALLS);
    assert_int_equal(times_entered("call_leave"), STEPPED_CALLS);
    assert_query("SELECT max(duration_ns) > 80e6 FROM calls", "1");
}

static void an_unknown_clock_is_refused(void **state) {
    (void)state;
    SetEnvironmentVariableA("SONDE_PROBE_CLOCK", "sundial");
    Run result = record(PROBE, PROGRAM);
    assert_contains(result.err, "SONDE_PROBE_CLOCK is `sundial`. Set it to qpc");
    assert_string_equal(result.out, "");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_the_tsc_usual_calls_stay_in_the_stubs),
        cmocka_unit_test(with_the_performance_counter_every_call_goes_through_c),
        cmocka_unit_test(an_unknown_clock_is_refused),
    };
    return RUN_TESTS(tests, count, arguments);
}
