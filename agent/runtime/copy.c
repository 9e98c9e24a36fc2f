/* The C runtime's versions of these may be probed, and may clear the upper vector halves. The compiler
 * calls them on its own, so the agent has its own under the same names. */
#include "agent/runtime/direction.h"
#include "agent/runtime/hints.h"

#include <stddef.h>
#include <stdint.h>

#define NOT_A_LIBRARY_CALL __attribute__((no_builtin))

enum { STEP = 16, LONG_COPY = 1024 };

typedef uint8_t Block __attribute__((vector_size(STEP), aligned(1), may_alias));
typedef uint64_t Word __attribute__((aligned(1), may_alias));

static NOINLINE void copy_long(void *to, const void *from, size_t size) {
    bool was_backwards = direction_clear();
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
    direction_restore(was_backwards);
}

NOT_A_LIBRARY_CALL void *memcpy(void *restrict to, const void *restrict from, size_t size) {
    uint8_t *out = to;
    const uint8_t *in = from;
    if (size >= LONG_COPY) {
        copy_long(to, from, size);
        return to;
    }
    /* Most of what is copied was just written a word at a time, and wider loads would wait for it. */
    size_t done = 0;
#pragma clang loop vectorize(disable) unroll_count(4)
    for (; done + sizeof(Word) <= size; done += sizeof(Word)) {
        *(Word *)(out + done) = *(const Word *)(in + done);
    }
#pragma clang loop vectorize(disable) unroll(disable)
    for (; done < size; done++) {
        out[done] = in[done];
    }
    return to;
}

NOT_A_LIBRARY_CALL void *memset(void *to, int value, size_t size) {
    uint8_t *out = to;
    size_t done = 0;
    for (; done + STEP <= size; done += STEP) {
        *(Block *)(out + done) = (Block){0} + (uint8_t)value;
    }
#pragma clang loop vectorize(disable) unroll(disable)
    for (; done < size; done++) {
        out[done] = (uint8_t)value;
    }
    return to;
}
