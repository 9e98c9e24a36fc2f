/* What the trials of --locks record: a wait for each kind of object, and a deadlock. probe_trials.c holds the
 * answers. */
#include "cli/commands/doctor/workload.h"

#include <windows.h>

enum { SECTION, SRW, CONDITION, ADDRESS, EVENT, MUTEX, SEMAPHORE, KIND_COUNT };
enum { HOLD_MS = 150, RING_THREADS = 3, RING_MS = 1500 };

static CRITICAL_SECTION section;
static SRWLOCK lock, condition_lock;
static CONDITION_VARIABLE condition;
static HANDLE handles[KIND_COUNT];
static volatile LONG started, is_released;

PROBED DWORD WINAPI self_test_wait_for(void *kind);
PROBED void self_test_release(void);
PROBED void self_test_each_lock(void);
PROBED DWORD WINAPI self_test_close_ring(void *kind);
PROBED void self_test_lock_ring(void);

/* Looked up, so that Sonde imports no DLL for the sake of a test. */
static void *from_kernelbase(const char *name) {
    return (void *)GetProcAddress(GetModuleHandleW(L"kernelbase.dll"), name);
}

DWORD WINAPI self_test_wait_for(void *kind) {
    BOOL(WINAPI * wait_on_address)(volatile void *, void *, SIZE_T, DWORD) = from_kernelbase("WaitOnAddress");
    InterlockedIncrement(&started);
    switch ((size_t)kind) {
    case SECTION:
        EnterCriticalSection(&section);
        break;
    case SRW:
        AcquireSRWLockExclusive(&lock);
        break;
    case CONDITION:
        AcquireSRWLockExclusive(&condition_lock);
        SleepConditionVariableSRW(&condition, &condition_lock, 10 * HOLD_MS, 0);
        break;
    case ADDRESS:
        wait_on_address(&is_released, &(LONG){0}, sizeof is_released, INFINITE);
        break;
    default:
        WaitForSingleObject(handles[(size_t)kind], INFINITE);
    }
    Sleep(HOLD_MS); /* so that the join has to wait */
    return 0;
}

void self_test_release(void) {
    void(WINAPI * wake_by_address)(volatile void *) = from_kernelbase("WakeByAddressAll");
    LeaveCriticalSection(&section);
    ReleaseSRWLockExclusive(&lock);
    WakeConditionVariable(&condition);
    is_released = 1;
    wake_by_address(&is_released);
    SetEvent(handles[EVENT]);
    ReleaseMutex(handles[MUTEX]);
    ReleaseSemaphore(handles[SEMAPHORE], 1, NULL);
}

void self_test_each_lock(void) {
    InitializeCriticalSection(&section);
    EnterCriticalSection(&section);
    AcquireSRWLockExclusive(&lock);
    handles[EVENT] = CreateEventW(NULL, FALSE, FALSE, NULL);
    handles[MUTEX] = CreateMutexW(NULL, TRUE, NULL);
    handles[SEMAPHORE] = CreateSemaphoreW(NULL, 0, 1, NULL);
    HANDLE threads[KIND_COUNT];
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        threads[kind] = CreateThread(NULL, 0, self_test_wait_for, (void *)kind, 0, NULL);
    }
    while (started < KIND_COUNT) {
        Sleep(1);
    }
    Sleep(HOLD_MS);
    self_test_release();
    WaitForMultipleObjects(KIND_COUNT, threads, TRUE, INFINITE);
}

static void meet_in_ring(void) {
    for (InterlockedIncrement(&started); started < RING_THREADS;) {
        Sleep(1);
    }
}

DWORD WINAPI self_test_close_ring(void *kind) {
    if ((size_t)kind == SECTION) {
        EnterCriticalSection(&section);
        meet_in_ring();
        AcquireSRWLockExclusive(&lock);
    } else if ((size_t)kind == SRW) {
        AcquireSRWLockExclusive(&lock);
        meet_in_ring();
        WaitForSingleObject(handles[MUTEX], INFINITE);
        ReleaseSRWLockExclusive(&lock);
    } else {
        handles[MUTEX] = CreateMutexW(NULL, TRUE, NULL);
        meet_in_ring();
        EnterCriticalSection(&section);
        ReleaseMutex(handles[MUTEX]);
    }
    return 0;
}

/* No hook sees the SRW lock or the mutex being taken, so their holders have to be found from outside. */
void self_test_lock_ring(void) {
    static const size_t kinds[RING_THREADS] = {SECTION, SRW, MUTEX};
    InitializeCriticalSection(&section);
    for (size_t i = 0; i < RING_THREADS; i++) {
        CreateThread(NULL, 0, self_test_close_ring, (void *)kinds[i], 0, NULL);
    }
    while (started < RING_THREADS) {
        Sleep(1);
    }
    Sleep(RING_MS);
    TerminateProcess(GetCurrentProcess(), 0);
}
