#include "batches.h"

#include <stdio.h>

SEPARATE int work(int number) {
    return number * 3 + 1;
}

int main(void) {
    printf("%f\n", cost_ns(work, 3000000));
    return 0;
}
