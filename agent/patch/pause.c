#include "agent/patch/pause.h"

#include "agent/runtime/recording.h"

#include <winternl.h>

enum { MOST_THREADS = 65536 };
#define THREAD_RIGHTS (THREAD_SUSPEND_RESUME | THREAD_GET_CONTEXT | THREAD_QUERY_INFORMATION)

/* A Toolhelp snapshot covers the whole machine, takes long and uses the heap; this does none of that. */
typedef NTSTATUS(NTAPI *GetNextThread)(HANDLE process, HANDLE previous, ACCESS_MASK rights, ULONG attributes,
                                       ULONG flags, HANDLE *next);
static GetNextThread get_next_thread;

bool pause_prepare(void) {
    get_next_thread =
        (GetNextThread)(void *)GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "NtGetNextThread");
    return get_next_thread != NULL;
}

static bool is_listed(const Pause *pause, DWORD tid) {
    for (size_t i = 0; i < pause->count; i++) {
        if (pause->threads[i].tid == tid) {
            return true;
        }
    }
    return false;
}

static void suspend_unlisted(Pause *pause) {
    HANDLE previous = NULL;
    bool previous_is_kept = true;
    for (bool more = true; more;) {
        HANDLE thread = NULL;
        more = get_next_thread(GetCurrentProcess(), previous, THREAD_RIGHTS, 0, 0, &thread) >= 0;
        if (!previous_is_kept) {
            CloseHandle(previous);
        }
        DWORD tid = more ? GetThreadId(thread) : 0;
        previous = thread;
        previous_is_kept =
            more && tid != GetCurrentThreadId() && pause->count < MOST_THREADS && !is_listed(pause, tid);
        if (previous_is_kept) {
            /* A thread that cannot be suspended is on its way out, and runs no more code here. */
            pause->threads[pause->count++] =
                (PausedThread){thread, tid, SuspendThread(thread) != (DWORD)-1, 0};
        }
    }
}

/* Wine lists a thread before its creator has launched it. If we hold the creator there, asking for the new
 * thread's context waits for ever. It has no TEB yet, and will start suspended. */
static bool has_started(HANDLE thread) {
    struct {
        NTSTATUS exit_status;
        void *teb;
        uint64_t rest[4];
    } basics;
    return NtQueryInformationThread(thread, ThreadBasicInformation, &basics, sizeof basics, NULL) < 0 ||
           basics.teb;
}

/* ExitProcess() takes this lock before it ends the other threads. Were it to end this one during a pause, the
 * exiting thread would stay suspended for good. NULL if some thread keeps the lock, which an exit does not.
 */
static CRITICAL_SECTION *hold_off_exit(void) {
    enum { PEB_LOCK_OFFSET = 0x38, MOST_TRIES = 200 };
    CRITICAL_SECTION *lock = *(CRITICAL_SECTION **)(TEB_FIELD(uint64_t, TEB_PEB) + PEB_LOCK_OFFSET);
    for (int attempt = 0; lock && attempt < MOST_TRIES; attempt++) {
        if (TryEnterCriticalSection(lock)) {
            return lock;
        }
        Sleep(1);
    }
    return NULL;
}

bool pause_begin(Pause *pause) {
    *pause = (Pause){.threads = VirtualAlloc(NULL, MOST_THREADS * sizeof(PausedThread),
                                             MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE)};
    if (!pause->threads) {
        return false;
    }
    pause->exit_lock = hold_off_exit();
    pause->began_ticks = clock_ticks();
    /* Suspending only asks; reading the context waits until the thread has stopped. Until then it can
     * start another, so the list is gone through until it holds nothing new. */
    size_t stopped = 0;
    for (suspend_unlisted(pause); stopped < pause->count; suspend_unlisted(pause)) {
        for (; stopped < pause->count; stopped++) {
            CONTEXT context;
            context.ContextFlags = CONTEXT_CONTROL;
            PausedThread *thread = &pause->threads[stopped];
            bool is_stopped =
                thread->is_held && has_started(thread->handle) && GetThreadContext(thread->handle, &context);
            thread->rip = is_stopped ? context.Rip : 0;
        }
    }
    return true;
}

void pause_move_thread(PausedThread *thread, uint64_t rip) {
    HANDLE handle = OpenThread(THREAD_SET_CONTEXT, FALSE, thread->tid);
    CONTEXT context;
    context.ContextFlags = CONTEXT_CONTROL | CONTEXT_EXCEPTION_REQUEST;
    /* A thread that is in the kernel for an exception will come back to where the exception says. */
    if (handle && GetThreadContext(thread->handle, &context) &&
        !(context.ContextFlags & CONTEXT_EXCEPTION_ACTIVE)) {
        context.ContextFlags = CONTEXT_CONTROL;
        context.Rip = rip;
        thread->rip = SetThreadContext(handle, &context) ? rip : thread->rip;
    }
    if (handle) {
        CloseHandle(handle);
    }
}

uint64_t pause_end(Pause *pause) {
    for (size_t i = 0; i < pause->count; i++) {
        if (pause->threads[i].is_held) {
            ResumeThread(pause->threads[i].handle);
        }
    }
    uint64_t length = clock_ticks() - pause->began_ticks;
    for (size_t i = 0; i < pause->count; i++) {
        CloseHandle(pause->threads[i].handle);
    }
    if (pause->exit_lock) {
        LeaveCriticalSection(pause->exit_lock);
    }
    VirtualFree(pause->threads, 0, MEM_RELEASE);
    return length;
}
