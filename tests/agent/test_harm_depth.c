/* A program that uses 90% of its stack runs under any probes. */
#include "tests/agent/harm.h"

#define DEPTH(calls) WORDS(built_target("harm_depth.exe"), calls)
#define PROBES "-p", "harm_depth!even", "-p", "harm_depth!odd", "-p", "harm_depth!at_bottom"

static void the_inner_calls_of_a_recursion_go_untimed_first(void **state) {
    (void)state;
    assert_string_equal(record_unharmed(WORDS(PROBES), DEPTH("10000")).out, "10002\n");
    assert_query("SELECT function, calls, untimed > 4000 FROM probes ORDER BY 1",
                 "at_bottom|1|0\neven|5001|1\nodd|5000|1");
    assert_query(
        "SELECT function FROM probes p WHERE calls - untimed = (SELECT count(duration_ns) FROM calls "
        "WHERE function = p.function) AND calls > untimed ORDER BY 1",
        "at_bottom\neven\nodd");
    const char *report = SONDE_OK("report", "probes", TRACE, "--function", "even", "--json").out;
    assert_string_equal(json_at(report, "$.rows[0].untimed"),
                        query_text(TRACE, "SELECT untimed FROM probes WHERE function = 'even'"));
    assert_contains(SONDE_OK("report", "probes", TRACE).out, "Untimed");
}

static void a_shallow_recursion_is_timed_whole(void **state) {
    (void)state;
    record_unharmed(WORDS(PROBES), DEPTH("200"));
    assert_query("SELECT sum(calls), sum(untimed) FROM probes", "202|0");
}

/* Each handler takes 120 KB of stack, more than the program leaves. */
static void handlers_leave_the_program_its_stack(void **state) {
    (void)state;
    const char *script =
        scratch_write("deep.c", "static int dig(int depth) {\n"
                                "    volatile char room[30000];\n"
                                "    room[0] = 1;\n"
                                "    return depth ? dig(depth - 1) + room[0] : 0;\n"
                                "}\n"
                                "ON_ENTER(\"harm_depth!even\") { count(\"dug\", dig(3)); }\n");
    record_unharmed(WORDS("-s", script, "-p", "harm_depth!odd { depth, stack }"), DEPTH("18000"));
    assert_query("SELECT key, count FROM aggregates", "3|9001");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_inner_calls_of_a_recursion_go_untimed_first),
        cmocka_unit_test(a_shallow_recursion_is_timed_whole),
        cmocka_unit_test(handlers_leave_the_program_its_stack),
    };
    return RUN_TESTS(tests, count, arguments);
}
