/* Logs its own variables. The test puts a probe on each line with a NOTE, which captures the same three. */
#include "logged.h"

#include <malloc.h>
#include <stdint.h>
#include <string.h>
#include <windows.h>

#define SEPARATE __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

typedef struct {
    int width, height;
    double scale;
} Size;

volatile int seed = 3, shadowed = 1000;

SEPARATE int next(int value) {
    return value * seed % 101 + 1;
}

SEPARATE int in_a_loop(int count, int start) {
    int total = start;
    for (int turn = start; turn < start + count; turn++) {
        int step = next(turn);
        NOTE(turn, step, total);
        total += step;
    }
    return total;
}

SEPARATE double with_reals(double scale, float shift, int count) {
    double sum = scale;
    while (count-- > 0) {
        float part = shift * (float)next(count);
        NOTE(sum, part, scale);
        sum += part * scale;
    }
    return sum;
}

SEPARATE int on_the_stack(int a, int b, int c, int d, int64_t fifth, short sixth) {
    Size size = {next(a + b), next(c + d), 0.5};
    Size *volatile escaped = &size;
    NOTE(size.height, fifth, sixth);
    return escaped->width + (int)fifth + sixth;
}

/* Its address is never taken, so the optimiser keeps each field by itself. */
SEPARATE int in_pieces(int count) {
    Size size = {next(count), next(seed), seed * 0.25};
    while (count-- > 0) {
        NOTE(size.width, size.height, size.scale);
        size = (Size){next(size.height), next(size.width), size.scale + seed};
    }
    return size.width + size.height + (int)size.scale;
}

/* LLVM counts with `rest.size + 3` here, and says that this is `rest.size`. */
SEPARATE int with_a_stepped_piece(size_t size) {
    struct {
        size_t size;
        double sum;
    } rest = {size, seed};
    while (rest.size) {
        rest.sum += next(1); /* the stepped piece */
        rest.size -= rest.size > 3 ? 3 : rest.size;
    }
    return (int)rest.sum;
}

SEPARATE int with_a_frame_pointer(int count) {
    int *items = _alloca((size_t)count * sizeof *items);
    _Alignas(64) volatile int aligned = next(count);
    for (int i = 0; i < count; i++) {
        items[i] = next(i);
    }
    NOTE(items[1], aligned, count);
    return items[count - 1] + aligned + count;
}

SEPARATE int with_scopes(int shadowed) {
    static int calls;
    int ret = next(shadowed);
    calls += seed;
    if (ret % 2) {
        int shadowed = next(ret);
        NOTE(shadowed, ret, calls);
        return shadowed + ret;
    }
    NOTE(shadowed, ret, calls);
    return shadowed - ret;
}

SEPARATE int with_a_switch(int kind, int value) {
    switch (kind % 6) {
    case 0:
        value = next(value);
        /* fall through */
    case 1:
        value += seed;
        break;
    case 2:
        value ^= seed;
        break;
    case 3:
        return -1;
    case 4:
        value = next(next(value));
        break;
    default:
        value--;
    }
    NOTE(kind, value, seed);
    return value + kind;
}

SEPARATE void touch(void) {
    shadowed++;
}

/* None of these lines has room for a jump before its call. */
SEPARATE int with_bare_calls(void (*function)(void), int value) {
    touch();
    function();
    GetLastError();
    value = next(value);
    touch();
    return value;
}

INLINED int only_inlined(int base, int factor) {
    int product = next(base) * factor;
    NOTE(base, factor, product);
    return product + base + factor;
}

__attribute__((always_inline)) int also_inlined(int value) {
    return next(value) + value;
}

SEPARATE int with_copies(int value) {
    int (*volatile whole)(int) = also_inlined;
    int first = only_inlined(value, seed);
    int second = only_inlined(first, value);
    return also_inlined(second) + whole(first);
}

static void work(void) {
    int result = in_a_loop(seed + 2, seed) + (int)with_reals(seed * 0.25, (float)seed, seed);
    result += on_the_stack(seed, 2, 3, 4, seed * INT64_C(5000000000), (short)-seed);
    result += with_a_frame_pointer(seed + 1) + in_pieces(seed) + with_bare_calls(seed ? touch : NULL, seed);
    for (int i = 0; i < seed * 2; i++) {
        result += with_scopes(i) + with_a_switch(i, i * 7) + with_copies(i + 1);
    }
    result += with_a_stepped_piece((size_t)seed + 5);
    note(0, result, 0, 0);
    (void)seed; /* so that this is no tail call, whose epilogue Wine cannot unwind */
}

int main(int count, char **arguments) {
    if (count > 1 && strcmp(arguments[1], "step") == 0) {
        step_through(work);
    } else {
        work();
    }
    return 0;
}
