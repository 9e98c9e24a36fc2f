#include "tests/bench/bench.h"

#include "base/console.h"
#include "base/memory.h"
#include "base/system.h"

void rounds_add(Rounds *rounds, double value) {
    assert_true(rounds->count < BENCH_MOST_ROUNDS);
    size_t at = rounds->count++;
    for (; at > 0 && rounds->values[at - 1] > value; at--) {
        rounds->values[at] = rounds->values[at - 1];
    }
    rounds->values[at] = value;
}

double rounds_best(const Rounds *rounds) {
    return rounds->values[0];
}

double rounds_median(const Rounds *rounds) {
    return rounds->values[rounds->count / 2];
}

double bench_run_ms(const char *const *words, const char *input) {
    int64_t start = system_now_ns();
    expect_status(run_finish(run_start(words, input)), 0);
    return (double)(system_now_ns() - start) / 1e6;
}

void bench_section(const char *title) {
    console_printf(CONSOLE_OUT, "\n%-58s %10s %10s\n", title, "best", "median");
}

static void print_rounds(const char *lead, const char *name, const Rounds *rounds, const char *unit) {
    console_printf(CONSOLE_OUT, "  %s%-*s %10.1f %10.1f %s\n", lead, 56 - (int)strlen(lead), name,
                   rounds_best(rounds), rounds_median(rounds), unit);
}

void bench_row(const char *work, const Rounds *ours, const char *beside, const Rounds *theirs,
               const char *unit, const char *goal) {
    print_rounds("", work, ours, unit);
    print_rounds("  beside ", beside, theirs, unit);
    double best = rounds_best(ours);
    console_printf(CONSOLE_OUT, "    %-54s %10.2f %10.2f (best: %+.1f %s; goal: %s)\n", "ratio",
                   best / rounds_best(theirs), rounds_median(ours) / rounds_median(theirs),
                   best - rounds_best(theirs), unit, goal);
}

void bench_row_alone(const char *work, const Rounds *ours, const char *unit, const char *how) {
    print_rounds("", work, ours, unit);
    console_printf(CONSOLE_OUT, "    peer absent: %s\n", how);
}
