#include "base/thread.h"

#include "base/memory.h"
#include "base/system.h"

#include <stdatomic.h>

#ifdef _WIN32
#include <process.h>
#include <windows.h>
typedef uintptr_t PlatformThread;
#else
#include <pthread.h>
typedef pthread_t PlatformThread;
#endif

struct Thread {
    PlatformThread platform;
    void (*run)(void *context);
    void *context;
};

#ifdef _WIN32

static unsigned __stdcall thread_main(void *argument) {
    const Thread *thread = argument;
    thread->run(thread->context);
    return 0;
}

static bool platform_start(Thread *thread) {
    thread->platform = _beginthreadex(NULL, 0, thread_main, thread, 0, NULL);
    return thread->platform != 0;
}

static void platform_join(const Thread *thread) {
    WaitForSingleObject((HANDLE)thread->platform, INFINITE);
    CloseHandle((HANDLE)thread->platform);
}

void lock_acquire(Lock *lock) {
    AcquireSRWLockExclusive((SRWLOCK *)lock);
}

void lock_release(Lock *lock) {
    ReleaseSRWLockExclusive((SRWLOCK *)lock);
}

void signal_wait(Signal *signal, Lock *lock) {
    SleepConditionVariableSRW((CONDITION_VARIABLE *)signal, (SRWLOCK *)lock, INFINITE, 0);
}

void signal_raise(Signal *signal) {
    WakeAllConditionVariable((CONDITION_VARIABLE *)signal);
}

#else

_Static_assert(sizeof(pthread_mutex_t) <= sizeof(Lock), "a Lock holds a mutex");
_Static_assert(sizeof(pthread_cond_t) <= sizeof(Signal), "a Signal holds a condition variable");

static void *thread_main(void *argument) {
    const Thread *thread = argument;
    thread->run(thread->context);
    return NULL;
}

static bool platform_start(Thread *thread) {
    return pthread_create(&thread->platform, NULL, thread_main, thread) == 0;
}

static void platform_join(const Thread *thread) {
    pthread_join(thread->platform, NULL);
}

void lock_acquire(Lock *lock) {
    pthread_mutex_lock((pthread_mutex_t *)lock);
}

void lock_release(Lock *lock) {
    pthread_mutex_unlock((pthread_mutex_t *)lock);
}

void signal_wait(Signal *signal, Lock *lock) {
    pthread_cond_wait((pthread_cond_t *)signal, (pthread_mutex_t *)lock);
}

void signal_raise(Signal *signal) {
    pthread_cond_broadcast((pthread_cond_t *)signal);
}

#endif

Thread *thread_start(void (*run)(void *context), void *context) {
    Thread *thread = NEW(Thread);
    *thread = (Thread){.run = run, .context = context};
    if (!platform_start(thread)) {
        free(thread);
        return NULL;
    }
    return thread;
}

void thread_join(Thread *thread) {
    if (thread) {
        platform_join(thread);
        free(thread);
    }
}

typedef struct {
    atomic_size_t next;
    size_t count;
    void (*run)(void *context, size_t index);
    void *context;
} ParallelLoop;

static void take_turns(void *argument) {
    ParallelLoop *loop = argument;
    for (size_t index; (index = loop->next++) < loop->count;) {
        loop->run(loop->context, index);
    }
}

void parallel_for(size_t count, unsigned workers, void (*run)(void *context, size_t index), void *context) {
    ParallelLoop loop = {0, count, run, context};
    size_t thread_count = MIN(count, workers);
    Thread **threads = NEW_ARRAY(Thread *, thread_count);
    for (size_t i = 1; i < thread_count; i++) {
        threads[i] = thread_start(take_turns, &loop);
    }
    take_turns(&loop);
    for (size_t i = 1; i < thread_count; i++) {
        thread_join(threads[i]);
    }
    free(threads);
}

unsigned parallel_workers(void) {
    return (system_cpu_count() * 3 + 3) / 4;
}
