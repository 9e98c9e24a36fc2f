/* A client that sleeps before each retry. */
#include "planted.h"

static LONG64 sleeping;

SEPARATE uint32_t send_with_retry(uint32_t message) {
    if (pick(message, 10) == 0) {
        TIMED(sleeping, 1, Sleep(10));
    }
    return churn(message, 300000);
}

int main(void) {
    uint32_t sum = 0;
    for (uint32_t message = 0; message < 800; message++) {
        sum += send_with_retry(message);
    }
    printf("%u\n", sum);
    planted("wait", "send_with_retry", sleeping);
    return 0;
}
