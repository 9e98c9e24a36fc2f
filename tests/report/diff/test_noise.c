/* How often the rules err, over many imagined comparisons with a fixed seed. */
#include "base/map.h"
#include "report/analysis/runs/noise.h"
#include "tests/support/support.h"

#include <math.h>

enum { TRIALS = 2000, MOST_RUNS = 5 };

static double normal(uint64_t *seed) {
    double sum = -6;
    for (int i = 0; i < 12; i++) {
        ++*seed;
        sum += (double)(hash_bytes(seed, sizeof *seed) >> 11) / 0x1p53;
    }
    return sum;
}

/* A function with half the samples, on a machine whose speed scatters by `scatter` from run to run. */
static int flagged(size_t runs, double samples, double growth, double scatter) {
    uint64_t seed = 0;
    int count = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        Measurement sides[2][MOST_RUNS];
        for (size_t i = 0; i < 2 * runs; i++) {
            double expected = samples * (i < runs ? 1 : 1 + growth) * (1 + scatter * normal(&seed));
            double value = expected + sqrt(expected / 2) * normal(&seed);
            sides[i / runs][i % runs] = (Measurement){value, value / 2};
        }
        count += noise_judge((Side){sides[0], runs}, (Side){sides[1], runs},
                             (Tolerance){0.5, NOISE_USUAL_DRIFT, 0})
                     .changed;
    }
    return count;
}

static void one_run_a_side_finds_15_percent_and_seldom_cries_wolf(void **state) {
    (void)state;
    assert_in_range(flagged(1, 2000, 0.15, 0.01), TRIALS * 97 / 100, TRIALS);
    assert_in_range(flagged(1, 2000, 0, 0.01), 0, TRIALS / 100);
    assert_in_range(flagged(1, 30, 0, 0.01), 0, TRIALS / 100);
}

static void five_runs_a_side_cope_with_a_noisy_machine(void **state) {
    (void)state;
    assert_in_range(flagged(5, 2000, 0.15, 0.02), TRIALS * 97 / 100, TRIALS);
    assert_in_range(flagged(5, 2000, 0, 0.10), 0, TRIALS * 3 / 100);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_run_a_side_finds_15_percent_and_seldom_cries_wolf),
        cmocka_unit_test(five_runs_a_side_cope_with_a_noisy_machine),
    };
    return RUN_TESTS(tests, count, arguments);
}
