/* What the probe benchmarks profile. It prints one figure and then the time, both in ns. */
#include "batches.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <windows.h>

enum { MILLION = 1000000, CALLS = MILLION, MOST_THREADS = 64, STACK_DEPTH = 20 };

typedef struct {
    int width, height;
    double scale;
    const char *name;
} Image;

int floor_detour(int number), floor_timed(int number), floor_fenced(int number), floor_nested(int number);

SEPARATE int work(int number) {
    return number * 3 + 1;
}

SEPARATE int draw(const Image *image) {
    return image->width * image->height;
}

static int draw_one(int number) {
    Image image = {number, 480, 1.5, "grass_01.png"};
    return draw(&image);
}

SEPARATE static int capture_stack(int number) {
    void *addresses[64];
    return RtlCaptureStackBackTrace(0, ARRAYSIZE(addresses), addresses, NULL) + number;
}

/* With the frames of the C runtime and of Windows, the stack at the bottom is STACK_DEPTH deep. */
SEPARATE static double at_depth(int (*function)(int), int calls) {
    void *addresses[64];
    static volatile double result;
    bool is_deep = RtlCaptureStackBackTrace(0, ARRAYSIZE(addresses), addresses, NULL) + 1 >= STACK_DEPTH;
    result = is_deep ? cost_ns(function, calls) : at_depth(function, calls);
    return result;
}

static DWORD WINAPI time_work(void *result) {
    *(double *)result = cost_ns(work, (int)*(double *)result);
    return 0;
}

static double on_threads(int count) {
    HANDLE threads[MOST_THREADS];
    double results[MOST_THREADS];
    for (int i = 0; i < count; i++) {
        results[i] = count > 2 ? CALLS / 20.0 : CALLS;
        threads[i] = CreateThread(NULL, 0, time_work, &results[i], 0, NULL);
    }
    WaitForMultipleObjects((DWORD)count, threads, TRUE, INFINITE);
    qsort(results, (size_t)count, sizeof *results, by_value);
    return results[count / 2];
}

SEPARATE int work_outside(int number) {
    int (*volatile function)(int) = work;
    return function(number);
}

SEPARATE double work_in_batches(void) {
    static volatile double result;
    result = cost_ns(work, CALLS);
    return result;
}

/* Five million calls a second for two seconds, each second one inside another. Returns how long it took. */
static double paced(void) {
    double start = now_ns();
    for (int call = 0; call < 10 * MILLION; call += BATCH) {
        while (now_ns() - start < call * 200.0) {
        }
        for (int i = 0; i < BATCH / 2; i++) {
            int (*volatile function)(int) = work_outside;
            function(i);
        }
    }
    return now_ns() - start;
}

int main(int count, char **words) {
    const char *mode = count > 1 ? words[1] : "";
    printf("%f\n", strcmp(mode, "floor") == 0           ? cost_ns(floor_timed, CALLS)
                   : strcmp(mode, "detour") == 0        ? cost_ns(floor_detour, CALLS)
                   : strcmp(mode, "fenced") == 0        ? cost_ns(floor_fenced, CALLS / 3)
                   : strcmp(mode, "fenced-nested") == 0 ? cost_ns(floor_nested, CALLS / 3)
                   : strcmp(mode, "fields") == 0        ? cost_ns(draw_one, CALLS / 2)
                   : strcmp(mode, "nested") == 0        ? work_in_batches()
                   : strcmp(mode, "deep") == 0          ? at_depth(work, CALLS / 10)
                   : strcmp(mode, "backtrace") == 0     ? at_depth(capture_stack, CALLS / 10)
                   : strcmp(mode, "million") == 0       ? cost_ns(work, MILLION)
                   : strcmp(mode, "paced") == 0         ? paced()
                                                        : on_threads(atoi(mode)));
    printf("%f\n", now_ns());
    return 0;
}
