/* Loops that an optimiser unrolls, and lines that only look as if it had. Each turn needs the one before, so
 * none is vectorised. A line that ends in a comment runs that many times. */
#include <stdio.h>

#define KEEP __attribute__((noinline))

static volatile unsigned sink;
unsigned items[4012], results[4012];

KEEP unsigned with_turns_left_over(int count) {
    unsigned seed = sink;
    for (int i = 0; i < count; i++) {
        seed = seed * 1664525u + 1013904223u; /* 1003 */
        sink = seed ^ (unsigned)i;            /* 1003 */
    }
    return seed;
}

KEEP unsigned with_a_known_count(void) {
    unsigned hash = sink;
    for (int i = 0; i < 1000; i++) {
        hash = hash * 31 + items[i]; /* 1000 */
        results[i] = hash;           /* 1000 */
    }
    return hash;
}

KEEP unsigned of_one_line(int count) {
    unsigned hash = sink;
    for (int i = 0; i < count; i++) {
        hash = (hash ^ items[i]) * 16777619u; /* 1003 */
    }
    return hash;
}

KEEP unsigned by_pointer(const unsigned *item, const unsigned *end) {
    unsigned hash = sink;
    for (int left = (int)(end - item); left > 0; left--) {
        hash = (hash >> 3) + *item++; /* 1003 */
    }
    return hash;
}

KEEP unsigned unrolled_by_hand(int count) {
    unsigned hash = sink;
#pragma clang loop unroll(disable)
    for (int i = 0; i < count * 4; i += 4) {
        hash = (hash >> 1) ^ items[i] ^ items[i + 1] ^ items[i + 2] ^ items[i + 3]; /* 1003 */
    }
    return hash;
}

int main(int count, char **arguments) {
    (void)arguments;
    int turns = 1002 + count;
    items[count] = 7;
    printf("%u\n", with_turns_left_over(turns) + with_a_known_count() + of_one_line(turns) +
                       by_pointer(items, items + turns) + unrolled_by_hand(turns));
    return 0;
}
