/* Functions whose parameters and results an optimiser drops or moves. Each is called with k = 1, then 2. */
#include <stdbool.h>
#include <stddef.h>

#define PROBED __attribute__((noinline))

typedef struct {
    int x, y;
} Point;

typedef struct {
    long long a, b, c;
} Large;

static volatile long long sink;
static volatile int first = 1;
static const void *volatile last_text;

static PROBED int unused_middle(int a, int unused, int c) {
    (void)unused;
    sink += a + c;
    return a;
}

static PROBED int constant_first(int factor, int a) {
    sink += (long long)a * factor;
    return a + 1;
}

/* -O3 passes the two fields in place of the pointer. */
static PROBED int promoted(const Point *point, int z) {
    return point->x + point->y + z;
}

/* RAX is written, but only on the way to the sum. */
static PROBED int unused_result(int a) {
    sink += a;
    return a * 2;
}

static PROBED int constant_result(int a) {
    sink += a;
    return 77;
}

static PROBED Large large_result(int a) {
    sink += a;
    return (Large){a, sink * 0, 3};
}

/* A bool has no place in the PDB. */
static PROBED void flags(bool unused, bool used, int n) {
    (void)unused;
    sink += used ? n : 5;
}

PROBED int public_unused(int a, int unused, const char *name) {
    (void)unused, (void)name;
    sink += a;
    return a;
}

PROBED void public_on_stack(int a, int b, int c, int d, int unused, int f) {
    (void)unused;
    sink += a + b + c + d + f;
}

PROBED void public_narrow(char c, short h, bool b, Point p, float f, bool last) {
    sink += c + h + b + p.y + (int)f + last;
}

/* These two have one signature, but not the same registers. */
static PROBED void twin_left(int left, int right) {
    sink += left + (right == 9);
}

static PROBED void twin_right(int left, int right) {
    sink += right + (left == 9);
}

PROBED void narrow_text(const char *text) {
    last_text = text;
}

PROBED void wide_text(const wchar_t *text) {
    last_text = text;
}

PROBED void call_all(int k) {
    Point point = {k, k * 10};
    sink += unused_middle(k, 1000 + k, 2000 + k);
    sink += constant_first(7, k);
    sink += promoted(&point, 300 + k);
    unused_result(k);
    sink += constant_result(k);
    sink += large_result(k).a;
    flags(k == 1, k == 2, k);
    sink += public_unused(k, 500 + k, k == 1 ? "one" : "two");
    public_on_stack(k, 2, 3, 4, 50 + k, 60 + k);
    public_narrow((char)-k, (short)(-300 * k), k == 1, point, 1.5f * (float)k, k == 2);
    twin_left(10 + k, 9);
    twin_right(9, 20 + k);
}

int main(void) {
    static const wchar_t half_a_pair[] = {'a', 0xD800, 'z', 0};
    static const char *volatile narrow[] = {"caf\xE9 \xFC", "caf\xE8 \xFC",
                                            "caf\\x{E9} C:\\x86 \xEF\xBF\xBD"};
    static const wchar_t *volatile wide[] = {half_a_pair, L"a\\u{D800}z"};
    call_all(first);
    call_all(first + 1);
    for (int i = 0; i < 3; i++) {
        narrow_text(narrow[i]);
    }
    for (int i = 0; i < 2; i++) {
        wide_text(wide[i]);
    }
    return 0;
}
