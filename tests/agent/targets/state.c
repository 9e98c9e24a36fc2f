/* What a call carries besides its integers: vectors, spare registers, errors and long argument lists. */
#include "scenario.h"

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>

typedef float Floats4 __attribute__((vector_size(16)));
typedef double Doubles4 __attribute__((vector_size(32)));
typedef struct {
    Floats4 rows[4];
} Matrix;

enum { ROUNDS = 100 };

static volatile int one = 1;

static bool has_avx(void) {
    return __builtin_cpu_supports("avx");
}

static void print_bits(const void *value, size_t size) {
    for (size_t i = 0; i < size; i++) {
        printf("%02X", ((const uint8_t *)value)[i]);
    }
    puts("");
}

PROBED float mix_floats(float a, double b, int c, float d, double e) {
    SIDE_EFFECT();
    return (float)(a / b + c * (double)d - e);
}

PROBED Matrix __vectorcall mix_vectors(Floats4 a, Floats4 b, Floats4 c, Floats4 d, Floats4 e, Floats4 f) {
    SIDE_EFFECT();
    return (Matrix){{a / f, b * e, c - d, e + f}};
}

PROBED __attribute__((target("avx"))) Doubles4 __vectorcall mix_wide(Doubles4 a, Doubles4 b, Doubles4 c,
                                                                     Doubles4 d, Doubles4 e, Doubles4 f) {
    SIDE_EFFECT();
    return a / b + c * d - e / f;
}

PROBED __attribute__((target("avx"))) static void run_wide(double seed) {
    Doubles4 a = {seed, seed / 3, seed / 7, seed / 11};
    Doubles4 result = mix_wide(a, a + 1, a * 2, a - 3, a * a, a + 5);
    print_bits(&result, sizeof result);
}

static void vectors(void) {
    for (int round = one; round <= ROUNDS; round++) {
        float seed = (float)round / 3, scalar = mix_floats(seed, round * 1.1, round, seed * 7, 1e-3);
        Floats4 a = {seed, seed / 3, seed / 7, seed / 11};
        Matrix matrix = mix_vectors(a, a + 1, a * 2, a - 3, a * a, a + 5);
        print_bits(&scalar, sizeof scalar);
        print_bits(&matrix, sizeof matrix);
        if (has_avx()) {
            run_wide(seed);
        }
    }
}

void call_with_all_registers(const uint8_t *before, uint8_t *after, bool avx);

static void volatile_registers(void) {
    int intact = 0;
    for (int round = 0; round < ROUNDS; round++) {
        uint8_t before[64 + 16 * 32], after[sizeof before];
        for (size_t i = 0; i < sizeof before; i++) {
            before[i] = after[i] = (uint8_t)(i * 31 + (size_t)round);
        }
        call_with_all_registers(before, after, has_avx());
        intact += memcmp(before, after, sizeof before) == 0;
    }
    printf("%d intact\n", intact);
}

PROBED bool swap_errors(const char *text) {
    bool as_set = GetLastError() == 1234 && errno == EDOM && text;
    errno = ERANGE;
    SetLastError(5678);
    return as_set;
}

static DWORD WINAPI check_errors(void *unused) {
    DWORD intact = 0;
    for (int round = 0; round < ROUNDS; round++) {
        errno = EDOM;
        SetLastError(1234);
        bool as_set = swap_errors(round % 2 ? "readable" : (const char *)unused + 16);
        intact += as_set && GetLastError() == 5678 && errno == ERANGE;
    }
    return intact;
}

static void last_error(void) {
    printf("%lu intact\n", check_errors(NULL) + join_thread(start_thread(check_errors, NULL)));
}

PROBED int64_t weigh_all(int count, ...) {
    va_list rest;
    va_start(rest, count);
    int64_t sum = 0;
    for (int i = 1; i <= count; i++) {
        sum += i * (i % 3 ? va_arg(rest, int) : (int64_t)va_arg(rest, double));
    }
    va_end(rest);
    return sum;
}

PROBED int64_t weigh_twelve(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j, int k,
                            int l) {
    SIDE_EFFECT();
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k + 12 * l;
}

#define SIX(n) (n), (n) + 1, (n) + 2.0, (n) + 3, (n) + 4, (n) + 5.0
#define THIRTY(n) SIX(n), SIX((n) + 6), SIX((n) + 12), SIX((n) + 18), SIX((n) + 24)

/* So close to the base of its stack that a probe has fewer slots above it than it would like to copy. */
static DWORD WINAPI weigh_at_stack_base(void *unused) {
    (void)unused;
    return (DWORD)weigh_all(3, one, 2, 3.0);
}

#define THREE_HUNDRED(n)                                                                                     \
    THIRTY(n), THIRTY((n) + 30), THIRTY((n) + 60), THIRTY((n) + 90), THIRTY((n) + 120), THIRTY((n) + 150),   \
        THIRTY((n) + 180), THIRTY((n) + 210), THIRTY((n) + 240), THIRTY((n) + 270)

/* Its frame is known only by its frame pointer, and may be more than a probe has room to copy. */
PROBED int64_t weigh_below_buffer(size_t size) {
    volatile char *buffer = __builtin_alloca(size);
    buffer[0] = 1;
    return weigh_all(6, SIX(buffer[0])) + buffer[0];
}

static void many_arguments(void) {
    printf("%lld\n", weigh_all(600, THREE_HUNDRED(one), THREE_HUNDRED(301)));
    printf("%lld %lld\n", weigh_below_buffer(one * 9000U), weigh_below_buffer(one * 500000U));
    printf("%lld\n", weigh_all(30, THIRTY(one)));
    printf("%lld\n", weigh_all(90, THIRTY(one), THIRTY(31), THIRTY(61)));
    printf("%lu\n", join_thread(start_thread(weigh_at_stack_base, NULL)));
    printf("%lld\n", weigh_twelve(one, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12));
}

static void *(*volatile copy)(void *, const void *, size_t) = memcpy;

/* Does the same number of each of the calls that an agent might make too. */
PROBED void use_runtime(void) {
    char *block = malloc(4096), *other = HeapAlloc(GetProcessHeap(), HEAP_ZERO_MEMORY, 4096);
    LARGE_INTEGER now;
    DWORD written;
    copy(block, other, 4096);
    QueryPerformanceCounter(&now);
    WriteFile(GetStdHandle(STD_OUTPUT_HANDLE), ".", 1, &written, NULL);
    HeapFree(GetProcessHeap(), 0, other);
    free(block);
}

PROBED void use_runtime_often(void) {
    for (int round = 0; round < ROUNDS; round++) {
        use_runtime();
    }
}

int main(int count, char **arguments) {
    const Scenario scenarios[] = {{"vectors", vectors},
                                  {"volatile-registers", volatile_registers},
                                  {"last-error", last_error},
                                  {"many-arguments", many_arguments},
                                  {"runtime", use_runtime_often}};
    return RUN_SCENARIO(scenarios, count, arguments);
}
