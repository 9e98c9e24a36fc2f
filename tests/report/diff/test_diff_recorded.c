/* `diff` on real recordings, one run a side. */
#include "tests/support/support.h"

/* The functions run until a deadline, so the sampler's pauses, which follow the machine's load, would change
 * how much of their time is their own. */
static int record_builds(void **state) {
    (void)state;
    static const char *const runs[][2] = {{"first.sonde", "two_phases_100.exe"},
                                          {"again.sonde", "two_phases_100.exe"},
                                          {"slower.sonde", "two_phases_115.exe"}};
    for (size_t i = 0; i < sizeof runs / sizeof *runs; i++) {
        SONDE_OK("record", "-o", runs[i][0], "--sample", "off", "-p", "parse", "-p", "draw", "--",
                 built_target(runs[i][1]));
    }
    return 0;
}

static void a_planted_slowdown_is_flagged_and_a_second_run_is_not(void **state) {
    (void)state;
    SONDE_OK("diff", "first.sonde", "again.sonde", "--fail-above", "10%");
    const char *rows =
        expect_status(SONDE("diff", "first.sonde", "slower.sonde", "--fail-above", "10%", "--csv"), 3).out;
    assert_contains(rows, "median call,21,21,two_phases_115.exe,parse");
    assert_lacks(rows, "draw");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_planted_slowdown_is_flagged_and_a_second_run_is_not, record_builds),
    };
    return RUN_TESTS(tests, count, arguments);
}
