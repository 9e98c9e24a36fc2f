/* A statically linked DLL that works as it is initialised. */
#include "scenario.h"

static DWORD attach_thread, wait_result;
static volatile LONG threads_seen;

PROBED void library_step(const char *where) {
    __asm__ volatile("" : : "r"(where) : "memory");
}

__attribute__((constructor)) static void construct(void) {
    library_step("constructor");
}

BOOL WINAPI DllMain(HINSTANCE module, DWORD reason, void *reserved) {
    (void)module, (void)reserved;
    if (reason == DLL_PROCESS_ATTACH) {
        attach_thread = GetCurrentThreadId();
        wait_result = SleepEx(1, TRUE); /* which would run a call that was queued to this thread */
    } else if (reason == DLL_THREAD_ATTACH) {
        Sleep(30);
        InterlockedIncrement(&threads_seen);
    }
    library_step(reason == DLL_PROCESS_ATTACH   ? "attach"
                 : reason == DLL_PROCESS_DETACH ? "detach"
                                                : "thread");
    return TRUE;
}

__declspec(dllexport) void library_report(void) {
    printf("same thread %d, wait %lu\n", attach_thread == GetCurrentThreadId(), wait_result);
    LONG before = threads_seen;
    Sleep(100);
    printf("%ld threads started since\n", threads_seen - before);
}
