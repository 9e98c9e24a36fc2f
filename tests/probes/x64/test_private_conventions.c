/* Whatever convention a function has, a probe on it changes nothing that its caller can see. */
#include "tests/agent/harm.h"

enum { FUNCTIONS = 400, ROUNDS = 12 };

#define PROGRAM WORDS(built_target("conventions.exe"))

static int64_t probes_where(const char *condition) {
    return query_integer(TRACE, formatted("SELECT count(*) FROM probes WHERE %s", condition));
}

static void every_function_gives_what_it_gave_unprobed(void **state) {
    (void)state;
    record_unharmed(WORDS("--sample", "off", "-p", "conventions!private_*"), PROGRAM);
    assert_int_equal(probes_where("1"), FUNCTIONS);
    assert_in_range(probes_where("status = 'refused'"), 0, FUNCTIONS / 20);
    assert_true(probes_where("status = 'active' AND reason IS NULL") >= FUNCTIONS / 10);
    assert_true(probes_where("status = 'active' AND reason LIKE 'timed at its exits%'") >= FUNCTIONS / 3);
    assert_true(probes_where("status = 'entry-only' AND reason IS NOT NULL") > 0);
    assert_int_equal(probes_where(formatted("status <> 'refused' AND calls < %d", ROUNDS)), 0);
    /* One in twelve jumps to the next, which is counted too. */
    assert_in_range(probes_where(formatted("calls > %d", ROUNDS)), 1, FUNCTIONS / 7);
    assert_int_equal(query_integer(TRACE, "SELECT count(*) FROM calls WHERE outcome = 'returned'"),
                     query_integer(TRACE, "SELECT sum(calls) FROM probes WHERE status = 'active'"));
}

/* Then what a function jumps to often has no probe of its own. */
static void so_it_does_with_captures_on_half_of_them(void **state) {
    (void)state;
    record_unharmed(WORDS("--sample", "off", "-p", "conventions!private_*0 { arg0, arg5, ret, stack }", "-p",
                          "conventions!private_*2 { arg1 }", "-p", "conventions!private_*4 { ret }", "-p",
                          "conventions!private_*6 { stack }", "-p", "conventions!private_*8"),
                    PROGRAM);
    assert_int_equal(query_integer(TRACE, "SELECT count(*) FROM calls WHERE outcome = 'returned'"),
                     query_integer(TRACE, "SELECT sum(calls) FROM probes WHERE status = 'active'"));
}

/* A function that is timed at its exits may jump to one that is only counted. */
static void so_it_does_when_most_are_only_counted(void **state) {
    (void)state;
    record_unharmed(
        WORDS("--sample", "off", "--count", "conventions!private_*", "-p", "conventions!private_*3"),
        PROGRAM);
    assert_true(probes_where("only_counted") >= FUNCTIONS * 8 / 10);
    assert_int_equal(probes_where(formatted("status <> 'refused' AND calls < %d", ROUNDS)), 0);
    assert_int_equal(probes_where("status = 'active' AND untimed"), 0);
}

static void so_it_does_under_a_script(void **state) {
    (void)state;
    const char *script = scratch_write(
        "busy.lua",
        "local function churn(call)\n"
        "  count('handled', #(string.rep('x', 4096) .. string.format('%g', call.tid ^ 0.3 % 7)) > 4096)\n"
        "end\n"
        "on_enter('conventions!private_*', churn)\n"
        "on_leave('conventions!private_*', churn)\n");
    record_unharmed(WORDS("--sample", "off", "-s", script), PROGRAM);
    assert_int_equal(query_integer(TRACE, "SELECT sum(count) FROM aggregates"),
                     query_integer(TRACE, "SELECT sum(calls * (1 + (status = 'active'))) FROM probes"));
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_function_gives_what_it_gave_unprobed),
        cmocka_unit_test(so_it_does_with_captures_on_half_of_them),
        cmocka_unit_test(so_it_does_when_most_are_only_counted),
        cmocka_unit_test(so_it_does_under_a_script),
    };
    return RUN_TESTS(tests, count, arguments);
}
