/* Calls the functions of shapes.S ten times each, and prints what they return. */
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <windows.h>

#define KEEP __attribute__((noinline, disable_tail_calls))

typedef int64_t Shape(int64_t, int64_t, int64_t, int64_t, int64_t, int64_t, int64_t);

/* Each with its first argument. */
#define SHAPES(X)                                                                                            \
    X(shape_tiny_first, 1)                                                                                   \
    X(neighbour_tiny, 2)                                                                                     \
    X(shape_tiny_before_int3, 3)                                                                             \
    X(shape_tiny_before_nops, 4)                                                                             \
    X(shape_tiny_walled_in, 5)                                                                               \
    X(shape_loop_at_0, 6)                                                                                    \
    X(shape_loop_at_2, 1000)                                                                                 \
    X(shape_loop_walled_in, 1000)                                                                            \
    X(shape_loop_with_call, 0)                                                                               \
    X(shape_loop_with_call_walled_in, 0)                                                                     \
    X(shape_call_walled_in, (intptr_t)callback)                                                              \
    X(shape_guarded_call_walled_in, (intptr_t)callback)                                                      \
    X(shape_switch_to_entry_2, 1000)                                                                         \
    X(shape_self_tail_call, 5)                                                                               \
    X(shape_entered_at_3, 7)                                                                                 \
    X(shape_entered_at_1, 8)                                                                                 \
    X(shape_entered_by_pointer, 9)                                                                           \
    X(neighbour_enters_near, 10)                                                                             \
    X(neighbour_enters_far, 11)                                                                              \
    X(neighbour_enters_by_pointer, 12)                                                                       \
    X(shape_after_lookalike, 13)                                                                             \
    X(shape_rip_compare, 0)                                                                                  \
    X(shape_rip_store, 0)                                                                                    \
    X(shape_rip_lea, 0)                                                                                      \
    X(shape_rip_vector, 0)                                                                                   \
    X(shape_rip_jump, 14)                                                                                    \
    X(shape_branch_short, round % 2)                                                                         \
    X(shape_branch_long, round % 2)                                                                          \
    X(shape_branch_inside, 15)                                                                               \
    X(shape_jrcxz, round % 2)                                                                                \
    X(shape_branch_with_frame, 16)                                                                           \
    X(shape_cut_epilog, 17)                                                                                  \
    X(shape_frame_pointer, 0)                                                                                \
    X(shape_call, 18)                                                                                        \
    X(shape_large_frame, 19)                                                                                 \
    X(shape_wrapper, 20)                                                                                     \
    X(shape_wrapped, 21)                                                                                     \
    X(shape_linked, 22)                                                                                      \
    X(table_linked, 23)                                                                                      \
    X(shape_hot_patched, 24)                                                                                 \
    X(shape_reads_seventh, 0)                                                                                \
    X(shape_reads_by_copy, 0)                                                                                \
    X(shape_jumps_to_seventh, 0)                                                                             \
    X(shape_jumps_to_realigner, 25)                                                                          \
    X(shape_uses_red_zone, 26)                                                                               \
    X(shape_calls_peeker, 0)                                                                                 \
    X(shape_unmarked_jump, 27)                                                                               \
    X(shape_like_variadic, 3)

#define DECLARE(name, first) Shape name;
SHAPES(DECLARE)
void shape_only_return(void);
const char *shape_reads_return(void), *shape_reads_return_framed(void), *shape_jumps_to_reader(void);
extern int turns_left;
extern IMAGE_DOS_HEADER __ImageBase;

static int64_t callback(void) {
    return 99;
}

KEEP int64_t typed_with_seven(int a, int b, int c, int d, int e, int unused_f, int unused_g) {
    (void)unused_f, (void)unused_g;
    return a + b + c + d + e;
}

KEEP int64_t typed_with_two(int a, int b) {
    return a * 1000 + b;
}

__attribute__((naked, noinline)) int64_t typed_naked(int a) {
    __asm__("leal 1000(%ecx), %eax; ret");
}

KEEP int64_t typed_variadic(int count, ...) {
    va_list rest;
    va_start(rest, count);
    int64_t sum = 0;
    while (count--) {
        sum = sum * 3 + va_arg(rest, int);
    }
    va_end(rest);
    return sum;
}

void *_AddressOfReturnAddress(void);

/* Its type has one argument, but it finds the seventh. */
__attribute__((optnone, noinline)) int64_t typed_beyond_its_type(int index) {
    const int64_t *arguments = (const int64_t *)_AddressOfReturnAddress() + 1;
    return arguments[index];
}

int main(int count, char **arguments) {
    (void)arguments;
    for (int round = 0; round < 10; round++) {
#define CALL(name, first)                                                                                    \
    turns_left = 1000;                                                                                       \
    printf("%s %d\n", #name, (int)name(first, 0, 3, 4, 55, 66, 77));
        SHAPES(CALL)
        shape_only_return();
        const char *base = (const char *)&__ImageBase;
        printf("return addresses %lld %lld %lld\n", shape_reads_return() - base,
               shape_reads_return_framed() - base, shape_jumps_to_reader() - base);
        Shape *volatile beyond = (Shape *)(void *)typed_beyond_its_type;
        printf("beyond %lld\n", beyond(6, 0, 3, 4, 55, 66, 77));
        printf("typed %lld %lld %lld %lld\n", typed_naked(count), typed_with_seven(count, 2, 3, 4, 5, 6, 7),
               typed_with_two(count, round), typed_variadic(6, count, 2, 3, 4, 5, 6));
    }
    printf("neighbour intact %d\n", memcmp((const void *)neighbour_tiny, "\x89\xD0\xC3", 3) == 0);
    return 0;
}
