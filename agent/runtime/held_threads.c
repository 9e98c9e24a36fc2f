#include "agent/runtime/held_threads.h"

#include "base/memory.h"

#include <stdatomic.h>
#include <stdbool.h>

_Atomic uint32_t threads_held, holds_so_far;

/* Counted for each thread, since one that was created suspended is resumed without having been added. */
static _Atomic uint32_t holds_by_thread[4096];

/* A handle without the right to ask for the id stands for its thread. Both are multiples of 4. */
static _Atomic uint32_t *holds_of(HANDLE thread, DWORD tid) {
    return &holds_by_thread[(tid ? tid : (uintptr_t)thread) / 4 % COUNT_OF(holds_by_thread)];
}

void held_threads_add(HANDLE thread) {
    DWORD tid = GetThreadId(thread);
    bool is_elsewhere = tid && GetProcessIdOfThread(thread) != GetCurrentProcessId();
    if (!is_elsewhere && tid != GetCurrentThreadId()) {
        holds_so_far++;
        threads_held++;
        ++*holds_of(thread, tid);
    }
}

void held_threads_remove(HANDLE thread) {
    _Atomic uint32_t *holds = holds_of(thread, threads_held ? GetThreadId(thread) : 0);
    for (uint32_t count = *holds; count;) {
        if (atomic_compare_exchange_weak(holds, &count, count - 1)) {
            threads_held--;
            return;
        }
    }
}

void held_threads_forget(void) {
    for (size_t i = 0; i < COUNT_OF(holds_by_thread); i++) {
        holds_by_thread[i] = 0;
    }
    threads_held = 0;
}
