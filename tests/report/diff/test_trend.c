#include "tests/report/diff/made_run.h"

/* Names run against the dates, so that their order cannot pass for the dates'. */
static int make_history(void **state) {
    (void)state;
    static const int levels[] = {1000, 1015, 990, 1005, 1300, 1290, 1320, 1305, 1010, 995, 1000, 990};
    static const char *const commits[] = {"f00d", "beef", "cafe", "abba", "d00d", "0dd5"};
    for (int day = 0; day < 12; day++) {
        make_run(formatted("runs/%c.sonde", 'z' - day), (MadeRun){.parse = levels[day],
                                                                  .draw = 800 + day % 3 * 15,
                                                                  .calls = 50,
                                                                  .call_us = day < 6 ? 100 : 150,
                                                                  .day = day,
                                                                  .commit = commits[day / 2]});
    }
    return 0;
}

static void a_function_is_followed_by_date(void **state) {
    (void)state;
    const char *json = SONDE_OK("report", "trend", "runs", "--function", "parse", "--json").out;
    for (int day = 0; day < 12; day++) {
        assert_string_equal(json_at(json, formatted("$.rows[%d].step", day)), day == 4   ? "slower"
                                                                              : day == 8 ? "faster"
                                                                                         : "NULL");
    }
    assert_string_equal(json_at(json, "$.rows[4].start_time"), "2026-03-05T10:00:00Z");
    assert_string_equal(json_at(json, "$.rows[4].value_ns"), "1300000000");
    assert_contains(SONDE_OK("report", "trend", "runs", "--function", "draw").out, "no step");
}

static void a_probe_is_followed_by_label(void **state) {
    (void)state;
    const char *text = SONDE_OK("report", "trend", "runs", "--probe", "app!parse", "--label", "commit").out;
    assert_contains(text, "Median call of parse over 12 traces, by commit");
    assert_contains(text, "% at abba");
    assert_lacks(text, "faster");
}

static void a_short_table_keeps_the_steps(void **state) {
    (void)state;
    const char *json =
        SONDE_OK("report", "trend", "runs", "--function", "parse", "--limit", "6", "--json").out;
    assert_string_equal(json_at(json, "$.omitted"), "6");
    assert_string_equal(json_at(json, "$.rows[2].step"), "slower");
}

static void each_group_is_followed_and_those_that_stepped_come_first(void **state) {
    (void)state;
    const char *json = SONDE_OK("report", "trend", "runs", "--group-by", "function", "-n", "0", "--json").out;
    assert_string_equal(json_at(json, "$.rows[4].function"), "parse");
    assert_string_equal(json_at(json, "$.rows[4].step"), "slower");
    assert_string_equal(json_at(json, "$.rows[4].value_ns"), "1300000000");
    assert_string_equal(json_at(json, "$.rows[16].function"), "draw");
    assert_string_equal(json_at(json, "$.rows[16].step"), "NULL");
    assert_string_equal(json_at(json, "$.rows[16].value_ns"), "815000000");
    json = SONDE_OK("report", "trend", "runs", "--group-by", "program,thread", "-n", "5", "--json").out;
    assert_string_equal(json_at(json, "$.rows[0].thread"), "(first thread)");
    assert_string_equal(json_at(json, "$.rows[0].value_ns"), "1805000000");
    assert_string_equal(json_at(json, "$.omitted"), "7");
    assert_contains(
        expect_status(SONDE("report", "trend", "runs", "--probe", "parse", "--group-by", "thread"), 2).err,
        "follows a probe whole");
}

static void mistakes_name_the_next_step(void **state) {
    (void)state;
    assert_contains(expect_status(SONDE("report", "trend", "runs", "--probe", "prase"), 1).err,
                    "--probe \"parse\"");
    assert_contains(expect_status(SONDE("report", "trend", "runs", "--label", "build"), 1).err,
                    "--label build=VALUE");
    assert_contains(SONDE_OK("report", "trend", "runs", "--function", "absent").out, "passed the filters");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_function_is_followed_by_date, make_history),
        cmocka_unit_test_setup(a_probe_is_followed_by_label, make_history),
        cmocka_unit_test_setup(a_short_table_keeps_the_steps, make_history),
        cmocka_unit_test_setup(each_group_is_followed_and_those_that_stepped_come_first, make_history),
        cmocka_unit_test_setup(mistakes_name_the_next_step, make_history),
    };
    return RUN_TESTS(tests, count, arguments);
}
