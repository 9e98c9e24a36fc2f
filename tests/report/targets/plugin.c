/* Built without debug information, so that its static function has unwind data but no name. */
static volatile unsigned sink;

static __attribute__((noinline)) void touch(void) {
    sink++;
}

static __attribute__((noinline)) void unnamed(int count) {
    for (int i = 0; i < count; i++) {
        sink = sink * 3 + 1;
        sink = sink / 7 + 2;
    }
    touch();
    sink++;
}

__declspec(dllexport) void work(int count) {
    unnamed(count);
    sink++;
}

#ifdef WITH_EXTRA
__declspec(dllexport) void extra(void) {
    sink = sink * 5 + 3;
}
#endif
