/* Workers share one connection through a semaphore, and wait for its slow answers by a timeout. */
#include "planted.h"

static HANDLE connection, never;
static LONG64 waiting;
static volatile LONG sum;

SEPARATE void take_connection(void) {
    TIMED(waiting, 1, WaitForSingleObject(connection, INFINITE));
}

SEPARATE uint32_t round_trip(uint32_t request) {
    return request + WaitForSingleObject(never, 5);
}

SEPARATE void give_back_connection(void) {
    ReleaseSemaphore(connection, 1, NULL);
    __asm__ volatile("");
}

SEPARATE uint32_t fetch(uint32_t request) {
    take_connection();
    uint32_t answer = round_trip(request);
    give_back_connection();
    return answer;
}

static DWORD WINAPI work(void *index) {
    for (uint32_t i = 0; i < 35; i++) {
        InterlockedAdd(&sum, (LONG)(churn(fetch(i + (uint32_t)(uintptr_t)index), 400000) & 0xFF));
    }
    return 0;
}

int main(void) {
    connection = CreateSemaphoreW(NULL, 1, 1, NULL);
    never = CreateEventW(NULL, TRUE, FALSE, NULL);
    run_threads(work, work, 3);
    printf("%ld\n", sum);
    planted("lock", "round_trip", waiting);
    return 0;
}
