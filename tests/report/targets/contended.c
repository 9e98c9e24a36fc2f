/* Threads that wait for each other in known ways. The argument names the scenario. */
#include <stdio.h>
#include <string.h>
#include <windows.h>

#define VISIBLE __attribute__((noinline, disable_tail_calls)) static

enum { ROUNDS = 3, HOLD_MS = 40, READ_MS = 500 };

static struct {
    int hits;
    struct {
        int size;
        SRWLOCK lock;
    } shards[4];
} cache;
static CRITICAL_SECTION outer_lock, inner_lock, free_lock;
static SRWLOCK queue_lock;
static CONDITION_VARIABLE has_work;
static HANDLE ready_event, file_mutex, tried_mutex, slots, pipe_in, pipe_out;
static volatile LONG stage, work, *volatile word;
static double read_end_ms;

static double now_ms(void) {
    LARGE_INTEGER count, rate;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&rate);
    return 1000.0 * (double)count.QuadPart / (double)rate.QuadPart;
}

static void reach(LONG wanted) {
    while (stage < wanted) {
        Sleep(1);
    }
}

static HANDLE start(LPTHREAD_START_ROUTINE function) {
    return CreateThread(NULL, 0, function, NULL, 0, NULL);
}

/* The holder has the object at an odd stage, and the waiter is about to wait at the even one after it. */
static void let_it_wait(void) {
    reach(InterlockedIncrement(&stage) + 1);
    Sleep(HOLD_MS);
}

static void about_to_wait(void) {
    while (stage % 2 == 0) {
        Sleep(1);
    }
    InterlockedIncrement(&stage);
}

VISIBLE void hold_section(void) {
    EnterCriticalSection(&outer_lock);
    let_it_wait();
    LeaveCriticalSection(&outer_lock);
}

VISIBLE void want_section(void) {
    EnterCriticalSection(&outer_lock);
    LeaveCriticalSection(&outer_lock);
}

VISIBLE void hold_shard(void) {
    AcquireSRWLockExclusive(&cache.shards[2].lock);
    let_it_wait();
    ReleaseSRWLockExclusive(&cache.shards[2].lock);
}

VISIBLE void want_shard(void) {
    AcquireSRWLockShared(&cache.shards[2].lock);
    ReleaseSRWLockShared(&cache.shards[2].lock);
}

VISIBLE void give_work(void) {
    let_it_wait();
    AcquireSRWLockExclusive(&queue_lock);
    work = 1;
    ReleaseSRWLockExclusive(&queue_lock);
    WakeConditionVariable(&has_work);
}

VISIBLE void want_work(void) {
    AcquireSRWLockExclusive(&queue_lock);
    while (!work) {
        SleepConditionVariableSRW(&has_work, &queue_lock, INFINITE, 0);
    }
    work = 0;
    ReleaseSRWLockExclusive(&queue_lock);
}

VISIBLE void change_word(void) {
    let_it_wait();
    while (!word) {
        Sleep(1);
    }
    *word = 1;
    WakeByAddressAll((void *)word);
}

VISIBLE void want_word(void) {
    static volatile LONG own_word;
    word = &own_word;
    while (!InterlockedExchange(&own_word, 0)) {
        WaitOnAddress(&own_word, &(LONG){0}, sizeof own_word, INFINITE);
    }
}

VISIBLE void set_event(void) {
    let_it_wait();
    SetEvent(ready_event);
}

VISIBLE void want_event(void) {
    WaitForSingleObject(ready_event, INFINITE);
}

VISIBLE void hold_mutex(void) {
    WaitForSingleObject(file_mutex, INFINITE);
    let_it_wait();
    ReleaseMutex(file_mutex);
}

VISIBLE void want_mutex(void) {
    WaitForSingleObject(file_mutex, INFINITE);
    ReleaseMutex(file_mutex);
}

/* Sonde does not see a try succeed, so the waiter seems to find the mutex free. */
VISIBLE void try_mutex(void) {
    WaitForSingleObject(tried_mutex, 0);
    let_it_wait();
    ReleaseMutex(tried_mutex);
}

VISIBLE void want_tried_mutex(void) {
    WaitForSingleObject(tried_mutex, INFINITE);
    ReleaseMutex(tried_mutex);
}

VISIBLE void free_slot(void) {
    let_it_wait();
    ReleaseSemaphore(slots, 1, NULL);
}

VISIBLE void want_slot(void) {
    WaitForMultipleObjects(2, (HANDLE[]){ready_event, slots}, FALSE, INFINITE);
}

static const struct {
    void (*hold)(void), (*want)(void);
} pairs[] = {{hold_section, want_section}, {hold_shard, want_shard},     {give_work, want_work},
             {change_word, want_word},     {set_event, want_event},      {hold_mutex, want_mutex},
             {free_slot, want_slot},       {try_mutex, want_tried_mutex}};
static volatile size_t turns_done;

static DWORD WINAPI hold_each(void *unused) {
    for (size_t turn = 0; turn < ROUNDS * ARRAYSIZE(pairs); turn++) {
        pairs[turn / ROUNDS].hold();
        while (turns_done <= turn) {
            Sleep(1);
        }
    }
    return unused != NULL;
}

static void want_each(void) {
    CloseHandle(start(hold_each));
    for (size_t turn = 0; turn < ROUNDS * ARRAYSIZE(pairs); turn++) {
        about_to_wait();
        pairs[turn / ROUNDS].want();
        turns_done++;
    }
    for (int i = 0; i < 1000; i++) {
        EnterCriticalSection(&free_lock);
        LeaveCriticalSection(&free_lock);
    }
}

VISIBLE DWORD WINAPI feed_pipe(void *unused) {
    reach(3);
    Sleep(READ_MS);
    return WriteFile(pipe_in, "x", 1, &(DWORD){0}, unused);
}

VISIBLE DWORD WINAPI read_config(void *unused) {
    EnterCriticalSection(&inner_lock);
    stage = 1;
    ReadFile(pipe_out, &(char){0}, 1, &(DWORD){0}, unused);
    read_end_ms = now_ms();
    LeaveCriticalSection(&inner_lock);
    return 0;
}

VISIBLE DWORD WINAPI update_cache(void *unused) {
    reach(1);
    EnterCriticalSection(&outer_lock);
    stage = 2;
    EnterCriticalSection(&inner_lock);
    LeaveCriticalSection(&inner_lock);
    LeaveCriticalSection(&outer_lock);
    return unused != NULL;
}

VISIBLE void serve_request(void) {
    stage = 3;
    EnterCriticalSection(&outer_lock);
    LeaveCriticalSection(&outer_lock);
}

/* Prints how long the request waited for the read, in ms. */
static void chain(void) {
    CreatePipe(&pipe_out, &pipe_in, NULL, 0);
    start(feed_pipe);
    start(read_config);
    start(update_cache);
    reach(2);
    double start_ms = now_ms();
    serve_request();
    printf("%.0f\n", read_end_ms - start_ms);
}

VISIBLE DWORD WINAPI crunch(void *unused) {
    reach(1);
    for (double end_ms = now_ms() + 300; now_ms() < end_ms;) {
        for (int i = 0; i < 100000; i++) {
            work++;
        }
    }
    return unused != NULL;
}

VISIBLE void join_workers(void) {
    HANDLE workers[] = {start(crunch), start(crunch)};
    stage = 1;
    WaitForMultipleObjects(2, workers, TRUE, INFINITE);
}

VISIBLE DWORD WINAPI section_then_mutex(void *unused) {
    EnterCriticalSection(&outer_lock);
    InterlockedIncrement(&stage);
    reach(2);
    InterlockedIncrement(&stage);
    return WaitForSingleObject(file_mutex, INFINITE) + (unused != NULL);
}

VISIBLE DWORD WINAPI mutex_then_section(void *unused) {
    WaitForSingleObject(file_mutex, INFINITE);
    InterlockedIncrement(&stage);
    reach(2);
    InterlockedIncrement(&stage);
    EnterCriticalSection(&outer_lock);
    return unused != NULL;
}

static void deadlock(void) {
    start(section_then_mutex);
    start(mutex_then_section);
    reach(4);
    Sleep(READ_MS);
    TerminateProcess(GetCurrentProcess(), 0);
}

/* Its locks are on the heap, and have only the names of their fields. */
typedef struct {
    long balance;
    SRWLOCK guard;
    CRITICAL_SECTION history_lock;
    HANDLE ledger_mutex;
} Account;

Account *accounts[2];

static void meet(LONG threads) {
    InterlockedIncrement(&stage);
    reach(threads);
}

VISIBLE void unlock_account(Account *account) {
    ReleaseSRWLockExclusive(&account->guard);
}

VISIBLE void transfer(Account *from, Account *to) {
    AcquireSRWLockExclusive(&from->guard);
    meet(4);
    AcquireSRWLockExclusive(&to->guard);
    for (int i = 0; i < work; i++) {
        printf("%ld\n", to->balance++);
    }
    unlock_account(to);
    unlock_account(from);
}

VISIBLE DWORD WINAPI pay(void *unused) {
    transfer(accounts[0], accounts[1]);
    return unused != NULL;
}

VISIBLE void audit(Account *account) {
    AcquireSRWLockShared(&accounts[1]->guard);
    meet(4);
    EnterCriticalSection(&account->history_lock);
    LeaveCriticalSection(&account->history_lock);
    ReleaseSRWLockShared(&accounts[1]->guard);
}

VISIBLE DWORD WINAPI run_audit(void *unused) {
    audit(accounts[0]);
    return unused != NULL;
}

VISIBLE DWORD WINAPI archive(void *unused) {
    EnterCriticalSection(&accounts[0]->history_lock);
    meet(4);
    WaitForSingleObject(accounts[0]->ledger_mutex, INFINITE);
    return unused != NULL;
}

/* It waits for a lock of the cycle and will release it, but does not hold it. */
VISIBLE DWORD WINAPI peek(void *unused) {
    reach(4);
    AcquireSRWLockExclusive(&accounts[0]->guard);
    unlock_account(accounts[0]);
    return unused != NULL;
}

/* So will this one, after a wait that never ends. */
VISIBLE DWORD WINAPI report_later(void *unused) {
    WaitForSingleObject(ready_event, INFINITE);
    return peek(unused);
}

VISIBLE DWORD WINAPI say_when_hung(void *unused) {
    reach(4);
    Sleep(READ_MS);
    FILE *file = fopen("hung", "w");
    fprintf(file, "%lu", GetCurrentProcessId());
    fclose(file);
    while (GetFileAttributesA("stay") != INVALID_FILE_ATTRIBUTES) {
        Sleep(HOLD_MS);
    }
    return TerminateProcess(GetCurrentProcess(), unused != NULL);
}

/* A cycle of four threads through an SRW lock, a critical section, a mutex and a join. It ends by itself once
 * there is no file `stay`. */
VISIBLE void hang_in_a_ring(void) {
    for (size_t i = 0; i < ARRAYSIZE(accounts); i++) {
        accounts[i] = HeapAlloc(GetProcessHeap(), HEAP_ZERO_MEMORY, sizeof(Account));
        InitializeCriticalSection(&accounts[i]->history_lock);
        accounts[i]->ledger_mutex = CreateMutexW(NULL, TRUE, NULL);
    }
    HANDLE payer = start(pay);
    start(run_audit);
    start(archive);
    start(peek);
    start(report_later);
    start(say_when_hung);
    meet(4);
    WaitForSingleObject(payer, INFINITE);
    ReleaseMutex(accounts[0]->ledger_mutex);
}

int main(int count, char **arguments) {
    InitializeCriticalSection(&outer_lock);
    InitializeCriticalSection(&inner_lock);
    InitializeCriticalSection(&free_lock);
    ready_event = CreateEventW(NULL, FALSE, FALSE, NULL);
    file_mutex = CreateMutexW(NULL, FALSE, NULL);
    tried_mutex = CreateMutexW(NULL, FALSE, NULL);
    slots = CreateSemaphoreW(NULL, 0, 1, NULL);
    const char *name = count > 1 ? arguments[1] : "";
    if (strcmp(name, "kinds") == 0) {
        want_each();
    } else if (strcmp(name, "chain") == 0) {
        chain();
    } else if (strcmp(name, "join") == 0) {
        join_workers();
    } else if (strcmp(name, "ring") == 0) {
        hang_in_a_ring();
    } else {
        deadlock();
    }
    return 0;
}
