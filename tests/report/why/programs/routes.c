/* A router that compiles the same few patterns for every request. */
#include "planted.h"

SEPARATE uint32_t compile_pattern(const char *pattern) {
    return churn((uint32_t)strlen(pattern), 30000);
}

SEPARATE uint32_t route(int request) {
    static const char *const patterns[] = {"/users/*", "/orders/*/items", "/health"};
    return churn(compile_pattern(patterns[request % 3]) + (uint32_t)request, 15000);
}

int main(void) {
    LONG64 all = 0;
    uint32_t sum = 0;
    for (int request = 0; request < 15000; request++) {
        TIMED(all, 1, sum += route(request));
    }
    printf("%u\n", sum);
    planted("repeated", "compile_pattern", all * 2 / 3);
    return 0;
}
