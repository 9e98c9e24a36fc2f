/* Functions of known length, and a twin of each that no probe touches. Four take about a microsecond: one
 * alone, one that ends with ten short calls, one that is made of ten calls, and one that alternates between
 * its own work and calls. Two are a tenth as long, of integer and of floating-point work. Prints what the
 * twins take, in ns. Every call needs the result of the last, so none overlap. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

enum { STEPS = 750, BATCHES = 201, CALLS_IN_BATCH = 100 };

/* `salt` keeps the linker from merging twins. */
static inline uint64_t spin(uint64_t value, int steps, uint64_t salt) {
#pragma clang loop unroll(disable)
    for (int i = 0; i < steps; i++) {
        value = value * value + salt;
    }
    return value;
}

static inline uint64_t spin_on_reals(uint64_t value, uint64_t salt) {
    double real = (double)(int32_t)value;
#pragma clang loop unroll(disable)
    for (int i = 0; i < STEPS / 15; i++) {
        real = real * 0.5 + (double)salt;
    }
    return (uint64_t)(int64_t)real;
}

#define DEFINE_FUNCTIONS(prefix, salt)                                                                       \
    __attribute__((noinline)) uint64_t prefix##_alone(uint64_t value) {                                      \
        return spin(value, STEPS, salt);                                                                     \
    }                                                                                                        \
    __attribute__((noinline)) uint64_t prefix##_reals(uint64_t value) {                                      \
        return spin_on_reals(value, salt);                                                                   \
    }                                                                                                        \
    __attribute__((noinline)) uint64_t prefix##_short(uint64_t value) {                                      \
        return value * value + (salt);                                                                       \
    }                                                                                                        \
    __attribute__((noinline)) uint64_t prefix##_calling(uint64_t value) {                                    \
        value = spin(value, STEPS, salt);                                                                    \
        for (int i = 0; i < 10; i++) {                                                                       \
            value = prefix##_short(value);                                                                   \
        }                                                                                                    \
        return value + 1;                                                                                    \
    }                                                                                                        \
    __attribute__((noinline)) uint64_t prefix##_inner(uint64_t value) {                                      \
        return spin(value, STEPS / 10, salt);                                                                \
    }                                                                                                        \
    __attribute__((noinline)) uint64_t prefix##_outer(uint64_t value) {                                      \
        for (int i = 0; i < 10; i++) {                                                                       \
            value = prefix##_inner(value);                                                                   \
        }                                                                                                    \
        return value + 1;                                                                                    \
    }                                                                                                        \
    __attribute__((noinline)) uint64_t prefix##_mixed(uint64_t value) {                                      \
        for (int i = 0; i < 5; i++) {                                                                        \
            value = prefix##_reals(spin(value, STEPS / 10, salt));                                           \
        }                                                                                                    \
        return value + 1;                                                                                    \
    }

DEFINE_FUNCTIONS(probed, 3)
DEFINE_FUNCTIONS(twin, 5)

static volatile uint64_t sink;

static double time_batch(uint64_t (*function)(uint64_t)) {
    LARGE_INTEGER start, end, frequency;
    uint64_t value = sink;
    QueryPerformanceFrequency(&frequency);
    QueryPerformanceCounter(&start);
    for (int i = 0; i < CALLS_IN_BATCH; i++) {
        value = function(value);
    }
    QueryPerformanceCounter(&end);
    sink = value;
    return (double)(end.QuadPart - start.QuadPart) * 1e9 / (double)frequency.QuadPart /
           (double)CALLS_IN_BATCH;
}

static int compare(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static double median_of_twin(uint64_t (*twin)(uint64_t), uint64_t (*probed)(uint64_t)) {
    double times[BATCHES];
    for (int i = 0; i < BATCHES; i++) {
        times[i] = time_batch(twin);
        time_batch(probed);
    }
    qsort(times, BATCHES, sizeof *times, compare);
    return times[BATCHES / 2];
}

int main(void) {
    printf("%f\n", median_of_twin(twin_alone, probed_alone));
    printf("%f\n", median_of_twin(twin_calling, probed_calling));
    printf("%f\n", median_of_twin(twin_outer, probed_outer));
    printf("%f\n", median_of_twin(twin_reals, probed_reals));
    printf("%f\n", median_of_twin(twin_inner, probed_inner));
    printf("%f\n", median_of_twin(twin_mixed, probed_mixed));
    return 0;
}
