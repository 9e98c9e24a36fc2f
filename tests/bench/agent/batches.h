/* batches.h: the loop that the workloads time. The tenth percentile of many short batches is the CPU cost of
 * a call: those in which the thread was preempted, or shared its core with another, fall out. */
#ifndef TESTS_BENCH_AGENT_BATCHES_H
#define TESTS_BENCH_AGENT_BATCHES_H

#include <stdlib.h>

#define SEPARATE __attribute__((noinline, disable_tail_calls))

enum { BATCH = 2000 };

#ifdef _WIN32
#include <windows.h>

static inline double now_ns(void) {
    LARGE_INTEGER counter;
    LARGE_INTEGER frequency;
    QueryPerformanceCounter(&counter);
    QueryPerformanceFrequency(&frequency);
    return (double)counter.QuadPart * (1e9 / (double)frequency.QuadPart);
}
#else
#include <time.h>

static inline double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}
#endif

static inline int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static inline double cost_ns(int (*volatile function)(int), int calls) {
    int batches = calls / BATCH;
    double *times = calloc((size_t)batches, sizeof *times);
    for (int batch = 0; batch < batches; batch++) {
        double start = now_ns();
        for (int i = 0; i < BATCH; i++) {
            function(i);
        }
        times[batch] = (now_ns() - start) / BATCH;
    }
    qsort(times, (size_t)batches, sizeof *times, by_value);
    double cost = times[batches / 10];
    free(times);
    return cost;
}

#endif
