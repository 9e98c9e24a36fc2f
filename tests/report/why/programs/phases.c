/* A program too large to be probed whole, with a cause in each of four phases. Three are above one shared
 * helper, and one is a rare, long wait. */
#include "planted.h"

#define TEN(each, n)                                                                                         \
    each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7) each(n##8)       \
        each(n##9)
#define HUNDRED(each, n)                                                                                     \
    TEN(each, n##0)                                                                                          \
    TEN(each, n##1)                                                                                          \
    TEN(each, n##2)                                                                                          \
    TEN(each, n##3)                                                                                          \
    TEN(each, n##4) TEN(each, n##5) TEN(each, n##6) TEN(each, n##7) TEN(each, n##8) TEN(each, n##9)
#define ALL(each) HUNDRED(each, 1) HUNDRED(each, 2) HUNDRED(each, 3)
#define DEFINE_PASS(n)                                                                                       \
    SEPARATE static uint32_t pass_##n(uint32_t state) {                                                      \
        return churn(state + (n), 40);                                                                       \
    }
#define NAME_PASS(n) pass_##n,

ALL(DEFINE_PASS)
static uint32_t (*const passes[])(uint32_t) = {ALL(NAME_PASS)};

SEPARATE uint32_t run_passes(uint32_t state, int count) {
    for (int i = 0; i < count; i++) {
        state = passes[i % 300](state);
    }
    return state;
}

SEPARATE uint32_t decode(const char *format, uint32_t seed) {
    return run_passes(seed, strcmp(format, "tiff") == 0 ? 6000 : 50) + 1;
}

SEPARATE uint32_t compile_shader(const char *name) {
    return run_passes((uint32_t)name[0], 3000) + 1;
}

SEPARATE uint32_t link_objects(int count) {
    uint32_t state = 1;
    for (int i = 0; i < count; i++) {
        state += run_passes(state, count / 8);
    }
    return state;
}

SEPARATE uint32_t publish(const char *host, uint32_t seed) {
    if (strcmp(host, "mirror") == 0) {
        Sleep(250);
    }
    return churn(seed, 500);
}

int main(void) {
    static const char *const formats[] = {"png", "jpg", "gif", "bmp"};
    LONG64 decoding = 0, compiling = 0, linking = 0, publishing = 0;
    uint32_t sum = 0;
    for (uint32_t i = 0; i < 16000; i++) {
        int is_tiff = pick(i, 16) == 0;
        TIMED(decoding, is_tiff, sum += decode(is_tiff ? "tiff" : formats[i % 4], i));
    }
    for (int i = 0; i < 2000; i++) {
        TIMED(compiling, 1, sum += compile_shader(i % 3 ? "water" : "sky"));
    }
    for (uint32_t i = 0; i < 60; i++) {
        TIMED(linking, 1, sum += link_objects(60 + pick(i, 1500)));
    }
    for (uint32_t i = 0; i < 600; i++) {
        TIMED(publishing, i % 100 == 50, sum += publish(i % 100 == 50 ? "mirror" : "origin", i));
    }
    printf("%u\n", sum);
    planted("value", "tiff", decoding);
    planted("repeated", "compile_shader", compiling);
    planted("growth", "link_objects", linking);
    planted("value", "mirror", publishing);
    return 0;
}
