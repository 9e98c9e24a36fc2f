/* Functions that end by jumping to another, so that no stack of the program's own shows them; and a file
 * that is asked about at every turn. */
#include "planted.h"

static volatile uint32_t sum;

SEPARATE void scramble(int steps) {
    sum += churn(1, steps);
}

SEPARATE void derive_key(const char *password) {
    scramble(100000 + password[0]);
}

SEPARATE void await_server(void) {
    Sleep(10);
}

SEPARATE int is_paused(void) {
    return GetFileAttributesA("uploader.pause") != INVALID_FILE_ATTRIBUTES;
}

int main(void) {
    LONG64 deriving = 0, waiting = 0, asking = 0;
    for (int i = 0; i < 1500; i++) {
        TIMED(deriving, 1, derive_key(i % 2 ? "open" : "sesame"));
        TIMED(asking, 1, for (int k = 0; k < 8; k++) sum += (uint32_t)is_paused());
        if (i % 100 == 0) {
            TIMED(waiting, 1, await_server());
        }
    }
    printf("%u\n", sum);
    planted("repeated", "derive_key", deriving);
    planted("wait", "await_server", waiting);
    planted("io", "uploader.pause", asking);
    return 0;
}
