/* bench.h: how every benchmark measures and prints. A row is a ratio to a peer or a floor from the
 * same run, so it means the same on any machine. */
#ifndef TESTS_BENCH_BENCH_H
#define TESTS_BENCH_BENCH_H

#include "tests/support/support.h"

enum { BENCH_MOST_ROUNDS = 64 };

/* Zeroed at first. Alternate the rounds of the things compared, so that noise falls on both. */
typedef struct {
    double values[BENCH_MOST_ROUNDS];
    size_t count;
} Rounds;

void rounds_add(Rounds *rounds, double value);
double rounds_best(const Rounds *rounds);
double rounds_median(const Rounds *rounds);

/* Wall time of a program that must succeed. */
double bench_run_ms(const char *const *words, const char *input);

void bench_section(const char *title);
/* Best and median of both, their ratio and difference, and the goal in words. */
void bench_row(const char *work, const Rounds *ours, const char *beside, const Rounds *theirs,
               const char *unit, const char *goal);
/* For a peer that is absent: `how` says how to supply it. */
void bench_row_alone(const char *work, const Rounds *ours, const char *unit, const char *how);

#endif
