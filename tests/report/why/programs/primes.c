/* Tests the same few hundred numbers for being prime again and again, in a pool of Windows' own threads. */
#include "planted.h"

static LONG64 testing;
static volatile LONG sum;

SEPARATE _Bool is_prime(uint32_t number) {
    _Bool divides = 0;
    for (uint32_t factor = 2; factor < 8000; factor++) {
        divides |= number % factor == 0;
    }
    return !divides;
}

SEPARATE uint32_t encode(uint32_t message) {
    return churn(message, 7000);
}

static void CALLBACK sign_batch(PTP_CALLBACK_INSTANCE instance, void *next, PTP_WORK work) {
    (void)instance, (void)work;
    uint32_t batch = (uint32_t)InterlockedIncrement(next);
    for (uint32_t i = batch * 12000; i < (batch + 1) * 12000; i++) {
        _Bool prime = 0;
        TIMED(testing, 1, prime = is_prime(50000001 + 2 * (uint32_t)pick(i, 300)));
        InterlockedAdd(&sum, (LONG)(encode(i + prime) & 0xFF));
    }
}

int main(void) {
    LONG next = 0;
    PTP_WORK work = CreateThreadpoolWork(sign_batch, &next, NULL);
    SubmitThreadpoolWork(work);
    SubmitThreadpoolWork(work);
    WaitForThreadpoolWorkCallbacks(work, FALSE);
    printf("%ld\n", sum);
    planted("repeated", "is_prime", testing);
    return 0;
}
