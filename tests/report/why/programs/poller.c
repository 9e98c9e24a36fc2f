/* Hands each task to a helper thread, which looks for one only now and then. */
#include "planted.h"

static volatile LONG task;
static HANDLE done;
static LONG64 sleeping;
static uint32_t sum;

SEPARATE LONG poll_task(void) {
    while (!task) {
        TIMED(sleeping, 1, Sleep(10));
    }
    return InterlockedExchange(&task, 0);
}

static DWORD WINAPI help(void *unused) {
    for (LONG next; (next = poll_task()) > 0; SetEvent(done)) {
        sum += churn((uint32_t)next, 1500000);
    }
    return unused != NULL;
}

int main(void) {
    done = CreateEventW(NULL, FALSE, FALSE, NULL);
    HANDLE helper = CreateThread(NULL, 0, help, NULL, 0, NULL);
    uint32_t own = 0;
    for (LONG next = 1; next <= 60; next++) {
        own = churn(own, 300000);
        task = next;
        WaitForSingleObject(done, INFINITE);
    }
    task = -1;
    WaitForSingleObject(helper, INFINITE);
    printf("%u\n", sum + own);
    planted("wait", "poll_task", sleeping);
    return 0;
}
