#include "batches.h"

#include <stdio.h>
#include <time.h>

SEPARATE int work(int number) {
    return number * 3 + 1;
}

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(void) {
    printf("%f\n", cost_ns(work, now_ns, 3000000));
    return 0;
}
