#include "tests/report/diff/made_run.h"

#define BEFORE(...) make_run("before.sonde", (MadeRun){__VA_ARGS__})
#define AFTER(...) make_run("after.sonde", (MadeRun){__VA_ARGS__})

/* "verdict measure function" for each row. */
static const char *rows_of(const char *before, const char *after) {
    const char *json = SONDE_OK("diff", before, after, "--json").out;
    const char *rows = "";
    for (int i = 0; strcmp(json_at(json, formatted("$.rows[%d]", i)), "NULL") != 0; i++) {
        const char *row = json_at(json, formatted("$.rows[%d]", i));
        rows = formatted("%s%s %s %s\n", rows, json_at(row, "$.verdict"), json_at(row, "$.measure"),
                         json_at(row, "$.function"));
    }
    return rows;
}

static void a_slowdown_of_15_percent_is_flagged_where_it_arises(void **state) {
    (void)state;
    const char *before = BEFORE(.parse = 1000, .draw = 1500);
    const char *after = AFTER(.parse = 1150, .draw = 1470);
    assert_string_equal(rows_of(before, after), "slower self cpu parse\n");
    assert_string_equal(rows_of(after, before), "faster self cpu parse\n");
    const char *json = SONDE_OK("diff", before, after, "--json").out;
    assert_string_equal(json_at(json, "$.rows[0].change_percent"), "15");
    assert_string_equal(json_at(json, "$.rows[0].delta_ns"), "150000000");
    const char *text = SONDE_OK("diff", before, after).out;
    assert_contains(text, "+15.0%");
    assert_contains(text, "sonde report lines after.sonde --function parse");
    assert_string_equal(json_at(SONDE_OK("diff", before, after, "--json", "--to", "500ms").out, "$.rows"),
                        "[]");
}

static void fail_above_sets_the_exit_status(void **state) {
    (void)state;
    const char *before = BEFORE(.parse = 1000);
    const char *after = AFTER(.parse = 1150);
    assert_contains(expect_status(SONDE("diff", before, after, "--fail-above", "10%"), 3).err, "regression");
    SONDE_OK("diff", before, after, "--fail-above", "20%");
    SONDE_OK("diff", after, before, "--fail-above", "0");
    assert_contains(expect_status(SONDE("diff", before, after, "--fail-above", "much"), 2).err, "10%");
}

static void chance_is_not_flagged(void **state) {
    (void)state;
    const char *before =
        BEFORE(.parse = 1000, .draw = 1500, .log = 12, .calls = 200, .call_us = 500, .wait_ms = 30);
    const char *after =
        AFTER(.parse = 1070, .draw = 1570, .log = 25, .calls = 200, .call_us = 525, .wait_ms = 60);
    assert_string_equal(rows_of(before, after), "");
    assert_contains(SONDE_OK("diff", before, after, "--fail-above", "1%", "--all").out, "noise");
    assert_string_equal(rows_of(BEFORE(.parse = 20), AFTER(.parse = 28)), "");
}

static void probes_tell_slower_calls_from_more_calls(void **state) {
    (void)state;
    const char *before = BEFORE(.calls = 400, .call_us = 1000);
    const char *rows = rows_of(before, AFTER(.calls = 400, .call_us = 1150));
    assert_contains(rows, "slower median call parse\n");
    assert_contains(rows, "slower all calls parse\n");
    assert_string_equal(rows_of(before, AFTER(.calls = 800, .call_us = 1000)), "slower all calls parse\n");
    assert_contains(rows_of(BEFORE(.calls = 1, .call_us = 900000), AFTER(.calls = 1, .call_us = 1200000)),
                    "slower mean call parse");
}

static void a_new_wait_and_a_new_module_are_named(void **state) {
    (void)state;
    const char *before = BEFORE(.parse = 2000);
    assert_string_equal(rows_of(before, AFTER(.parse = 2000, .wait_ms = 400)), "new waiting lock\n");
    const char *after = AFTER(.parse = 2000, .log = 120);
    assert_string_equal(rows_of(before, after), "new self cpu log\n");
    assert_string_equal(json_at(SONDE_OK("diff", before, after, "--json", "--fail-above", "10%").out,
                                "$.one_side_only.rows[0]"),
                        "{\"side\":\"after\",\"kind\":\"module\",\"name\":\"log.dll\"}");
    expect_status(SONDE("diff", before, after, "--fail-above", "4%"), 3);
}

static void several_runs_measure_their_own_noise(void **state) {
    (void)state;
    static const int steady[] = {4000, 4020, 3990, 4010, 3980};
    static const int jumpy[] = {3600, 5400, 4100, 5600, 4300};
    for (int i = 0; i < 5; i++) {
        make_run(formatted("old/%d.sonde", i), (MadeRun){.parse = steady[i]});
        make_run(formatted("new/%d.sonde", i), (MadeRun){.parse = steady[i] + 240});
        make_run(formatted("jumpy/%d.sonde", i), (MadeRun){.parse = jumpy[i]});
    }
    assert_string_equal(rows_of("old/0.sonde", "new/0.sonde"), "");
    assert_contains(rows_of("old", "new/*.sonde"), "slower self cpu parse");
    assert_string_equal(rows_of("old", "jumpy"), "");
    scratch_write("new/broken.sonde", "not a trace");
    const char *text = SONDE_OK("diff", "old", "new").out;
    assert_contains(text, "5 and 5 runs");
    assert_contains(text, "broken.sonde is left out");
}

static void unlike_sides_get_warnings(void **state) {
    (void)state;
    const char *before = BEFORE(.parse = 900, .draw = 900, .program = "old.exe");
    const char *after =
        AFTER(.parse = 1200, .draw = 1200, .program = "new.exe", .machine = "two", .sampler = "user");
    const char *warnings = json_at(SONDE_OK("diff", before, after, "--json").out, "$.warnings");
    assert_contains(warnings, "machines differ");
    assert_contains(warnings, "samplers differ");
    assert_contains(warnings, "two builds of one program");
    assert_contains(warnings, "moved the same way");
    assert_contains(rows_of(before, after), "slower self cpu parse");
    assert_contains(expect_status(SONDE("diff", before, AFTER(.calls = 5, .call_us = 9)), 1).err,
                    "in common");
    assert_contains(expect_status(SONDE("diff", before), 2).err, "BEFORE AFTER");
}

static const char *loaded_in(const char *name, int loader_ms, int polling_ms) {
    const char *stacks = formatted("ntdll.dll!LdrInitializeThunk;ntdll.dll!NtMapViewOfSection %d\n"
                                   "app.exe!main;app.exe!poll;ntdll.dll!NtQueryPerformanceCounter %d\n",
                                   loader_ms, polling_ms);
    SONDE_OK("import", scratch_write("loaded.folded", stacks), "-o", name);
    return name;
}

static void a_slow_start_of_windows_own_is_noise_but_slow_calls_into_it_are_not(void **state) {
    (void)state;
    const char *before = loaded_in("warm.sonde", 400, 3000);
    SONDE_OK("diff", before, loaded_in("cold.sonde", 2000, 3000), "--fail-above", "10%");
    expect_status(SONDE("diff", before, loaded_in("polls.sonde", 400, 3450), "--fail-above", "10%"), 3);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slowdown_of_15_percent_is_flagged_where_it_arises),
        cmocka_unit_test(fail_above_sets_the_exit_status),
        cmocka_unit_test(chance_is_not_flagged),
        cmocka_unit_test(probes_tell_slower_calls_from_more_calls),
        cmocka_unit_test(a_new_wait_and_a_new_module_are_named),
        cmocka_unit_test(several_runs_measure_their_own_noise),
        cmocka_unit_test(unlike_sides_get_warnings),
        cmocka_unit_test(a_slow_start_of_windows_own_is_noise_but_slow_calls_into_it_are_not),
    };
    return RUN_TESTS(tests, count, arguments);
}
