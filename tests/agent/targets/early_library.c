/* A statically linked DLL that works as it is initialised. */
#include "scenario.h"

static DWORD attach_thread, wait_result;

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
    }
    library_step(reason == DLL_PROCESS_ATTACH   ? "attach"
                 : reason == DLL_PROCESS_DETACH ? "detach"
                                                : "thread");
    return TRUE;
}

__declspec(dllexport) void library_report(void) {
    printf("same thread %d, wait %lu\n", attach_thread == GetCurrentThreadId(), wait_result);
}
