/* Each figure of the user-mode sampler, beside what the sampled program measured of itself. */
#include "tests/bench/sampling/sampler_accuracy.h"

#include "base/console.h"
#include "base/memory.h"
#include "tests/bench/bench.h"

#include <stdlib.h>

enum { ROUNDS = 3, IDENTICAL_RUNS = 11, DIFF_FAILED = 3 };

#define PROGRAM "--", built_target("known_time.exe")
#define RECORD(trace, ...) strtod(SONDE_OK("record", "--force", "-o", trace, __VA_ARGS__).out, NULL)

static double sampled_ms(const char *function) {
    const char *beneath =
        formatted("WHERE stack_id IN (SELECT stack_id FROM frames WHERE function = '%s')", function);
    return (double)query_integer("t.sonde", formatted("SELECT coalesce(sum(weight_ns), 0) FROM samples %s",
                                                      function[0] ? beneath : "")) /
           1e6;
}

static void print_errors(const char *work, const Rounds *truth, const char *unit, const Rounds *errors,
                         const char *goal) {
    console_printf(CONSOLE_OUT, "  %-50s %8.1f %-2s %+7.1f %+7.1f %+7.1f (goal: %s)\n", work,
                   rounds_median(truth), unit, rounds_best(errors), rounds_median(errors),
                   errors->values[errors->count - 1], goal);
}

static void print_heading(const char *title) {
    console_printf(CONSOLE_OUT, "\n%-52s %11s %7s %7s %7s\n", title, "truth", "lowest", "median", "highest");
}

static void share_at_period(int period_us) {
    Rounds truth = {0}, errors = {0};
    for (int round = 0; round < ROUNDS; round++) {
        double percent =
            RECORD("t.sonde", "--sample", "user", PROGRAM, "periodic", formatted("%d", period_us));
        double quarter_ms = sampled_ms("quarter");
        rounds_add(&truth, percent);
        rounds_add(&errors, 100 * quarter_ms / (quarter_ms + sampled_ms("rest")) - percent);
    }
    print_errors(formatted("share of a function that comes every %d us", period_us), &truth, "%", &errors,
                 "within 3 points");
}

/* `function` is empty for the whole process. */
static void total(const char *work, const char *function, const char *mode, int size, int times) {
    Rounds truth = {0}, errors = {0};
    for (int round = 0; round < ROUNDS; round++) {
        double truth_ms = RECORD("t.sonde", "--sample", "user", PROGRAM, mode, formatted("%d", size),
                                 formatted("%d", times));
        rounds_add(&truth, truth_ms);
        rounds_add(&errors, 100 * (sampled_ms(function) / truth_ms - 1));
    }
    print_errors(work, &truth, "ms", &errors, "within 10%");
}

void sampled_shares(void **state) {
    (void)state;
    print_heading("Shares from the user-mode sampler; errors in points");
    for (int period_us = 500; period_us <= 4000; period_us *= 2) {
        share_at_period(period_us);
    }
}

void sampled_totals(void **state) {
    (void)state;
    print_heading("Totals from the user-mode sampler; errors in %");
    for (int threads = 1; threads <= 32; threads *= 2) {
        total(formatted("CPU time of %d busy thread%s", threads, threads > 1 ? "s" : ""), "", "crowd",
              1200000, threads);
    }
    total("time of 200 threads of about 3 ms", "timed_work", "brief", 2500, 200);
    total("time of 400 bursts of about 1 ms, after sleeps", "timed_work", "bursts", 800, 400);
}

static double median_call_us(const char *trace, const char *sampler, int units) {
    RECORD(trace, "--sample", sampler, "-p", "timed_work", PROGRAM, "steady", formatted("%d", units), "400");
    return strtod(json_at(SONDE_OK("report", "probes", trace, "--json").out, "$.rows[0].p50_ns"), NULL) / 1e3;
}

static bool diff_fails(const char *before, const char *after) {
    return SONDE("diff", before, after, "--fail-above", "10%").exit_code == DIFF_FAILED;
}

void sampled_calls_and_false_alarms(void **state) {
    (void)state;
    Rounds truth = {0}, errors = {0};
    int pairs = 0, alarms = 0, caught = 0;
    for (int i = 0; i < IDENTICAL_RUNS; i++) {
        double truth_us = median_call_us("t.sonde", "off", 600);
        rounds_add(&truth, truth_us);
        rounds_add(&errors, 100 * (median_call_us(formatted("%d.sonde", i), "user", 600) / truth_us - 1));
        median_call_us("t.sonde", "user", 690);
        caught += diff_fails(formatted("%d.sonde", i), "t.sonde");
        for (int other = 0; other < i; other++, pairs += 2) {
            alarms += diff_fails(formatted("%d.sonde", i), formatted("%d.sonde", other));
            alarms += diff_fails(formatted("%d.sonde", other), formatted("%d.sonde", i));
        }
    }
    print_heading("Probed calls under that sampler; errors in %");
    print_errors("median call, beside a run without the sampler", &truth, "us", &errors, "within 10%");
    console_printf(
        CONSOLE_OUT,
        "  diff --fail-above 10%%: %d false alarms in %d pairs of identical runs (goal: under 1 in 100)\n"
        "  diff --fail-above 10%%: 15%% more work caught in %d of %d pairs (goal: all)\n",
        alarms, pairs, caught, IDENTICAL_RUNS);
}
