/* How many planted causes `sonde why` finds, how well it costs them, and how many it invents. */
#include "tests/bench/bench.h"
#include "tests/report/why/score.h"

#include <stdio.h>
#include <stdlib.h>

static void planted_causes(void **state) {
    (void)state;
    Score sum = {0};
    int programs = 0, changed = 0;
    Rounds slowdowns = {0}, stated = {0};
    for (Str names = str_from(PLANTED_PROGRAMS); names.size; programs++) {
        Str name = str_next(&names, ' ');
        Score score = score_program(formatted("%.*s", STR_ARG(name)));
        printf("%-20.*s found %d of %d, costed %d, invented %d, ran %.2f times as long (said %.2f)\n",
               STR_ARG(name), score.found, score.planted, score.costed, score.invented, score.slowdown,
               score.stated_slowdown);
        if (score.costed < score.planted || score.invented) {
            printf("%s", score.answer);
        }
        fflush(stdout);
        sum.planted += score.planted;
        sum.found += score.found;
        sum.costed += score.costed;
        sum.invented += score.invented;
        changed += !score.has_same_output;
        rounds_add(&slowdowns, score.slowdown);
        rounds_add(&stated, score.stated_slowdown);
    }
    printf("%d programs: %d of %d causes in the first five findings (goal: 90%%), %d with a cost within "
           "25%%; %d invented; "
           "%d outputs changed; the median ran %.2f times as long (said %.2f; budget 1.10)\n",
           programs, sum.found, sum.planted, sum.costed, sum.invented, changed, rounds_median(&slowdowns),
           rounds_median(&stated));
}

static double elapsed_ms(Run run) {
    assert_contains(expect_status(run, 0).err, "elapsed ");
    return strtod(strstr(run.err, "elapsed ") + strlen("elapsed "), NULL) / 1e6;
}

/* The others run for about a second, which is too short for the budget. */
static void a_longer_run(void **state) {
    (void)state;
    const char *program = built_target("planted_tenants.exe");
    Rounds alone = {0}, asked = {0};
    for (int round = 0; round < 3; round++) {
        rounds_add(&alone, elapsed_ms(run(WORDS(program, "long"))));
        rounds_add(&asked, elapsed_ms(SONDE("why", "--force", "-o", "long.sonde", "--", program, "long")));
    }
    bench_row("a run of several seconds under why", &asked, "alone", &alone, "ms", "1.10");
}

int main(int count, char **arguments) {
    const struct CMUnitTest rows[] = {cmocka_unit_test(planted_causes), cmocka_unit_test(a_longer_run)};
    bench_section("sonde why, beside what each program measured of its own planted causes");
    return RUN_TESTS(rows, count, arguments);
}
