/* A DLL that subject.exe loads late. It makes one call of its own while it is being loaded. */
#include <windows.h>

static volatile int total;

__declspec(dllexport) __attribute__((noinline)) int plugin_work(int amount) {
    return total += amount * 3;
}

BOOL WINAPI DllMain(HINSTANCE module, DWORD reason, void *reserved) {
    (void)module;
    (void)reserved;
    if (reason == DLL_PROCESS_ATTACH) {
        plugin_work(100);
    }
    return TRUE;
}
