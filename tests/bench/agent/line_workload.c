/* What bench_lines.c profiles. It prints the cost of one call, in ns. */
#include "batches.h"

#include <stdio.h>
#include <windows.h>

enum { CALLS = 300000 };

volatile int scale = 3, sink;

static double now_ns(void) {
    LARGE_INTEGER counter;
    LARGE_INTEGER frequency;
    QueryPerformanceCounter(&counter);
    QueryPerformanceFrequency(&frequency);
    return (double)counter.QuadPart * (1e9 / (double)frequency.QuadPart);
}

SEPARATE int area(int width, int height) {
    sink = width;
    int inside = width * height * scale, border = (width + height) * scale;
    sink = inside; /* the line */
    sink = border;
    sink = height; /* the span's end */
    return inside + border;
}

static int one_area(int number) {
    return area(number % 64, scale);
}

int main(void) {
    printf("%f\n", cost_ns(one_area, now_ns, CALLS));
    return 0;
}
