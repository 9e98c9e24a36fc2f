/* What the trials of the samplers record. sampling_trials.c holds the answers. */
#include "base/memory.h"
#include "base/system.h"
#include "base/thread.h"
#include "cli/commands/doctor/workload.h"

#include <windows.h>

enum { NAP_COUNT = 3, NAP_MS = 150, SPIN_TURNS = 200000000, FAR_MEMORY_SIZE = 256 << 20 };
enum { DEADLOCK_MS = 800, THREADS_PER_CORE = 4, CROWD_TURNS = 100000000 };

static volatile uint64_t sink;

PROBED void self_test_spin(int turns);
PROBED void self_test_nap(void);
PROBED void self_test_spin_and_nap(void);
PROBED void self_test_was_charged(int64_t cpu_ns);
PROBED void self_test_crowd(void);
PROBED DWORD WINAPI self_test_lock_both(void *order);
PROBED void self_test_deadlock(void);
PROBED void self_test_miss(void);

/* Work rather than time, so that a busy machine takes as many samples. */
void self_test_spin(int turns) {
    uint64_t state = sink;
    for (int i = 0; i < turns; i++) {
        state = state * 1664525 + (state >> 7);
    }
    sink = state;
}

void self_test_nap(void) {
    system_sleep_ms(NAP_MS);
}

void self_test_spin_and_nap(void) {
    self_test_spin(SPIN_TURNS);
    for (int i = 0; i < NAP_COUNT; i++) {
        self_test_nap();
    }
}

void self_test_was_charged(int64_t cpu_ns) {
    sink = (uint64_t)cpu_ns;
}

/* Stores the CPU time that Windows charged the thread for its work. */
static void spin_in_crowd(void *charged_ns) {
    int64_t created, ended, kernel = 0, user = 0;
    self_test_spin(CROWD_TURNS);
    GetThreadTimes(GetCurrentThread(), (FILETIME *)&created, (FILETIME *)&ended, (FILETIME *)&kernel,
                   (FILETIME *)&user);
    *(int64_t *)charged_ns = 100 * (kernel + user);
}

/* Most of these threads are only waiting for a core at any moment, which is no CPU time. */
void self_test_crowd(void) {
    size_t count = (size_t)THREADS_PER_CORE * system_cpu_count();
    struct {
        Thread *thread;
        int64_t charged_ns;
    } *crowd = memory_new(count, sizeof *crowd);
    for (size_t i = 0; i < count; i++) {
        crowd[i].thread = thread_start(spin_in_crowd, &crowd[i].charged_ns);
    }
    int64_t charged_ns = 0;
    for (size_t i = 0; i < count; i++) {
        thread_join(crowd[i].thread);
        charged_ns += crowd[i].charged_ns;
    }
    free(crowd);
    self_test_was_charged(charged_ns);
}

static HANDLE locks[2], has_first_lock[2];

DWORD WINAPI self_test_lock_both(void *order) {
    size_t first = (size_t)order;
    WaitForSingleObject(locks[first], INFINITE);
    SignalObjectAndWait(has_first_lock[first], has_first_lock[!first], INFINITE, FALSE);
    return WaitForSingleObject(locks[!first], INFINITE);
}

/* The two threads are woken only to die with the process. */
void self_test_deadlock(void) {
    for (size_t i = 0; i < 2; i++) {
        locks[i] = CreateMutexW(NULL, FALSE, NULL);
        has_first_lock[i] = CreateEventW(NULL, TRUE, FALSE, NULL);
    }
    for (size_t i = 0; i < 2; i++) {
        CreateThread(NULL, 0, self_test_lock_both, (void *)i, 0, NULL);
    }
    WaitForMultipleObjects(2, has_first_lock, TRUE, INFINITE);
    system_sleep_ms(DEADLOCK_MS);
}

/* Wanders over more memory than a cache holds. */
void self_test_miss(void) {
    volatile uint8_t *memory = NEW_ARRAY(uint8_t, FAR_MEMORY_SIZE);
    for (uint64_t i = 0, state = 1; i < 4000000; i++) {
        state = state * UINT64_C(6364136223846793005) + 1;
        memory[(state >> 32) % FAR_MEMORY_SIZE]++;
    }
    free((void *)memory);
}
