/* Workers wait for a lock that a background thread holds while it compacts. */
#include "planted.h"

static CRITICAL_SECTION lock;
static LONG64 waiting;
static volatile LONG workers = 2, sum;
static volatile uint32_t compacted;

SEPARATE void compact_store(void) {
    compacted = churn(compacted, 8000000);
}

SEPARATE void store_record(uint32_t record) {
    TIMED(waiting, 1, EnterCriticalSection(&lock));
    sum += (LONG)(record & 0xFF);
    LeaveCriticalSection(&lock);
}

static DWORD WINAPI compact(void *unused) {
    while (workers) {
        EnterCriticalSection(&lock);
        compact_store();
        LeaveCriticalSection(&lock);
        Sleep(8);
    }
    return unused != NULL;
}

static DWORD WINAPI work(void *index) {
    for (uint32_t i = 0; i < 4000; i++) {
        store_record(churn(i + (uint32_t)(uintptr_t)index, 50000));
    }
    return (DWORD)InterlockedDecrement(&workers);
}

int main(void) {
    InitializeCriticalSection(&lock);
    run_threads(compact, work, 3);
    printf("%ld\n", sum);
    planted("lock", "compact_store", waiting);
    return 0;
}
