/* A program with a function for each way that C passes and returns a value. */
#include "shapes.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <windows.h>

/* The optimiser would otherwise specialise them for their constant arguments. */
#define PROBED __attribute__((noinline, optnone))

void run_gnu(void);
__declspec(dllimport) void run_msvc(void);

int frame_number = 40;
int never_used = 1;
Point origin = {3, 4};
static volatile int sink;
static jmp_buf escape;

PROBED long long integers(signed char a, unsigned short b, int c, unsigned long long d, short e, bool f) {
    return a + b + c + (long long)d + e + f;
}

PROBED float reals(float a, int b, double c, float d, double e, float f) {
    return (float)(a + (float)b + c + d + e + f);
}

PROBED Point small_struct(Point p, int k) {
    return (Point){p.x * k, p.y * k};
}

PROBED Triple large_struct(int k, Triple t, double d, Point p, Triple u) {
    return (Triple){t.a * k, d + p.y, u.c};
}

PROBED const char *texts(const char *narrow, const wchar_t *wide, const char *none, const char *wild) {
    sink = !wide + !none + !wild;
    return narrow + 1;
}

PROBED Colour use_item(const Item *item, int index) {
    sink = index;
    return item->colour;
}

PROBED int use_huge(const Huge *huge) {
    return huge->last;
}

PROBED int send_bytes(const char *data, unsigned size, unsigned *written) {
    *written = size / 2;
    SetLastError(size);
    return data[0] == 'x' ? -1 : 0;
}

PROBED int variadic(int count, ...) {
    va_list arguments;
    va_start(arguments, count);
    int first = va_arg(arguments, int);
    va_end(arguments);
    return count + first;
}

PROBED void nap(unsigned ms) {
    if (ms) {
        Sleep(ms);
    }
    sink++;
}

PROBED int jumps_out(int *progress) {
    *progress = 1;
    longjmp(escape, 1);
}

PROBED double by_address(const Point *point, float scale) {
    return (double)point->x * scale;
}

static inline __attribute__((always_inline)) void only_inlined(int value) {
    sink += value;
}

PROBED void family_sized(int size) {
    only_inlined(size);
}

PROBED void family_named(const char *name) {
    sink -= name[0];
}

/* This one is left to the optimiser, which drops its first two parameters. */
static __attribute__((noinline)) void optimised(int unused, int constant, const char *name, double d, int n) {
    (void)unused;
    sink = constant;
    sink = (unsigned char)name[0];
    sink = (int)d;
    sink = n;
}

int main(void) {
    static Item second = {.id = 2, .name = "second"};
    static Item first = {1, "first", GREEN, 5, -3, true, "abcd", {{1, 2}, {3, 4}}, 0.1f, &second};
    static Huge huge = {.first = 1, .last = 9};
    static int progress;
    unsigned written = 0;
    integers(-1, 65535, -3, 18000000000000000000u, -5, true);
    reals(1.5f, 2, 3.25, 4.5f, 5.125, 0.25f);
    small_struct((Point){1, -2}, 3);
    large_struct(2, (Triple){1, 2, 3}, 0.5, (Point){6, 7}, (Triple){7, 8, 9});
    texts("caf\xC3\xA9 \"x\"", L"C:\\\x3A9\xD83D\xDE00", NULL, (const char *)0x7FF000000000);
    frame_number++;
    use_item(&first, 1);
    use_huge(&huge);
    send_bytes("hello", 10, &written);
    send_bytes("xylophone", 5000, &written);
    send_bytes("yellow", 6000, &written);
    variadic(2, 7, 2.5, "three", 40);
    nap(0);
    nap(600);
    if (!setjmp(escape)) {
        jumps_out(&progress);
    }
    by_address(&origin, 2.5f);
    static const char *volatile word = "word";
    static volatile int six = 6;
    optimised(sink, 3, word, six / 4.0, six);
    family_sized(7);
    family_named("n");
    CloseHandle(CreateFileW(L"absent.txt", GENERIC_READ, 0, NULL, OPEN_EXISTING, 0, NULL));
    run_gnu();
    run_msvc();
    puts("done");
    return 0;
}
