/* sampler_accuracy.h: the user-mode sampler's rows of the accuracy benchmark. */
#ifndef TESTS_BENCH_SAMPLING_SAMPLER_ACCURACY_H
#define TESTS_BENCH_SAMPLING_SAMPLER_ACCURACY_H

void sampled_shares(void **state);
void sampled_totals(void **state);
void sampled_calls_and_false_alarms(void **state);

#endif
