/* planted.h: what the programs that try `sonde why` share. Each prints a checksum of its work, and on
 * standard error a line for each planted cause, with the time that it measured for it:
 *
 *     planted KIND WORD NS
 *
 * WORD is what the finding has to name. The last line is `elapsed NS`, for the program's whole life. */
#ifndef TESTS_REPORT_WHY_PROGRAMS_PLANTED_H
#define TESTS_REPORT_WHY_PROGRAMS_PLANTED_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#define SEPARATE __attribute__((noinline))
#define ALWAYS_INLINE static inline __attribute__((always_inline))

ALWAYS_INLINE LONG64 now_ticks(void) {
    LARGE_INTEGER ticks;
    QueryPerformanceCounter(&ticks);
    return ticks.QuadPart;
}

/* Runs the statement, and adds its time to `ticks` if the condition holds. */
#define TIMED(ticks, condition, ...)                                                                         \
    do {                                                                                                     \
        LONG64 started = now_ticks();                                                                        \
        __VA_ARGS__;                                                                                         \
        InterlockedAdd64(&(ticks), (condition) ? now_ticks() - started : 0);                                 \
    } while (0)

ALWAYS_INLINE double to_ns(LONG64 ticks) {
    LARGE_INTEGER frequency;
    QueryPerformanceFrequency(&frequency);
    return (double)ticks * 1e9 / (double)frequency.QuadPart;
}

ALWAYS_INLINE void planted(const char *kind, const char *word, LONG64 ticks) {
    fprintf(stderr, "planted %s %s %.0f\n", kind, word, to_ns(ticks));
}

static LONG64 start_ticks;

static void print_elapsed(void) {
    fprintf(stderr, "elapsed %.0f\n", to_ns(now_ticks() - start_ticks));
}

__attribute__((constructor)) static void start_clock(void) {
    start_ticks = now_ticks();
    atexit(print_elapsed);
}

/* A nanosecond or two for each step. */
ALWAYS_INLINE uint32_t churn(uint32_t state, int steps) {
    __asm__ volatile(""); /* or the compiler could move a caller out of its TIMED() */
    for (int i = 0; i < steps; i++) {
        state = (state ^ state >> 13) * 2654435761u + 1;
    }
    return state;
}

ALWAYS_INLINE int pick(uint32_t seed, int choices) {
    return (int)((churn(seed, 4) >> 8) % (uint32_t)choices);
}

ALWAYS_INLINE void run_threads(LPTHREAD_START_ROUTINE first, LPTHREAD_START_ROUTINE others, DWORD count) {
    HANDLE threads[8];
    for (DWORD i = 0; i < count; i++) {
        threads[i] = CreateThread(NULL, 0, i ? others : first, (void *)(uintptr_t)i, 0, NULL);
    }
    WaitForMultipleObjects(count, threads, TRUE, INFINITE);
}

#endif
