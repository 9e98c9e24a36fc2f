/* `sonde why` on real programs. */
#include "tests/report/why/score.h"

static void it_follows_pointers_to_the_slow_value(void **state) {
    (void)state;
    Score score = score_program("tenants");
    assert_contains(score.answer, "where request->session->tenant->name is 'initech'");
    assert_int_equal(score.found, 1);
    assert_true(score.has_same_output);
}

static void it_names_the_file_that_is_reopened(void **state) {
    (void)state;
    const char *said = SONDE_OK("why", "--", built_example("level_loader.exe")).err;
    assert_contains(said, "settings.ini");
}

static void mistakes_are_refused_before_the_program_starts(void **state) {
    (void)state;
    assert_contains(expect_status(SONDE("why"), 2).err, "`why` needs one program");
    assert_contains(expect_status(SONDE("why", "--budget", "lots", "--", "absent.exe"), 2).err, "such as 5%");
    assert_contains(expect_status(SONDE("why", "--dry-run", "--", "absent.exe"), 2).err, "no --dry-run");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_follows_pointers_to_the_slow_value),
        cmocka_unit_test(it_names_the_file_that_is_reopened),
        cmocka_unit_test(mistakes_are_refused_before_the_program_starts),
    };
    return RUN_TESTS(tests, count, arguments);
}
