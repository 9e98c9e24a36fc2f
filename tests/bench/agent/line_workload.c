/* What bench_lines.c profiles. It prints the cost of one call, in ns. */
#include "batches.h"

#include <stdio.h>

enum { CALLS = 300000 };

volatile int scale = 3, sink;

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
    printf("%f\n", cost_ns(one_area, CALLS));
    return 0;
}
