/* Built twice, with different values of FACTOR, for the same base address. */
#include "scenario.h"

static volatile int loads;

__declspec(dllexport) PROBED int plugin_work(int value) {
    SIDE_EFFECT();
    return value * FACTOR + loads;
}

__declspec(dllexport) PROBED void plugin_spin(void) {
    for (ULONGLONG until = GetTickCount64() + 300; GetTickCount64() < until;) {
        for (volatile int turn = 0; turn < 100000; turn++) {
        }
    }
}

PROBED void plugin_starting(void) {
    loads++;
}

BOOL WINAPI DllMain(HINSTANCE module, DWORD reason, void *reserved) {
    (void)module, (void)reserved;
    if (reason == DLL_PROCESS_ATTACH) {
        plugin_starting();
    }
    return TRUE;
}
