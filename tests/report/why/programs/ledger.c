/* Tellers wait for a kernel mutex, which an auditor holds for a long time. */
#include "planted.h"

static HANDLE books;
static LONG64 waiting;
static volatile LONG tellers = 2, sum;
static volatile uint32_t balance;

SEPARATE void recount(void) {
    balance = churn(balance, 10000000);
}

SEPARATE void post_entry(uint32_t amount) {
    TIMED(waiting, 1, WaitForSingleObject(books, INFINITE));
    sum += (LONG)(amount & 0xFF);
    ReleaseMutex(books);
    __asm__ volatile("");
}

static DWORD WINAPI audit(void *unused) {
    while (tellers) {
        WaitForSingleObject(books, INFINITE);
        recount();
        ReleaseMutex(books);
        Sleep(10);
    }
    return unused != NULL;
}

static DWORD WINAPI serve(void *index) {
    for (uint32_t i = 0; i < 250; i++) {
        post_entry(churn(i + (uint32_t)(uintptr_t)index, 150000));
    }
    return (DWORD)InterlockedDecrement(&tellers);
}

int main(void) {
    books = CreateMutexW(NULL, FALSE, NULL);
    run_threads(audit, serve, 3);
    printf("%ld\n", sum);
    planted("lock", "recount", waiting);
    return 0;
}
