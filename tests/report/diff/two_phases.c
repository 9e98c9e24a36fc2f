/* Rounds of two functions. Built twice: `parse` takes 15% longer in the second build. Both run until a
 * deadline rather than for a number of steps, and far longer than a turn on a core, so that their
 * times hold on a busy machine. */
#include <windows.h>

enum { ROUNDS = 21, PHASE_US = 120000 };

static volatile unsigned sink;

__attribute__((always_inline)) static inline void spin(long long microseconds, unsigned seed) {
    LARGE_INTEGER rate, now;
    QueryPerformanceFrequency(&rate);
    QueryPerformanceCounter(&now);
    for (long long end = now.QuadPart + microseconds * rate.QuadPart / 1000000; now.QuadPart < end;) {
        for (int i = 0; i < 20000; i++) {
            sink = sink * seed + 1;
        }
        QueryPerformanceCounter(&now);
    }
}

__attribute__((noinline)) void parse(void) {
    spin(PHASE_US * PARSE_PERCENT / 100, 3);
}

__attribute__((noinline)) void draw(void) {
    spin(PHASE_US, 5);
}

int main(void) {
    for (int round = 0; round < ROUNDS; round++) {
        parse();
        draw();
    }
    return 0;
}
