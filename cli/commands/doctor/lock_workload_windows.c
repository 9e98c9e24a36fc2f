/* What the trial of --locks records: a wait for each kind of object. probe_trials.c holds the answer. */
#include "cli/commands/doctor/workload.h"

#include <windows.h>

enum { SECTION, SRW, CONDITION, ADDRESS, EVENT, MUTEX, SEMAPHORE, KIND_COUNT };
enum { HOLD_MS = 150 };

static CRITICAL_SECTION section;
static SRWLOCK lock, condition_lock;
static CONDITION_VARIABLE condition;
static HANDLE handles[KIND_COUNT];
static volatile LONG started, is_released;

PROBED DWORD WINAPI self_test_wait_for(void *kind);
PROBED void self_test_release(void);
PROBED void self_test_each_lock(void);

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
