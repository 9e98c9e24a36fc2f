/* The program that the sampling tests and benchmark record. Its first argument picks what it does. */
#include "turns.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#define KEEP __attribute__((noinline, disable_tail_calls))

static volatile unsigned sink;
static DWORD nap_ms = 60;

/* Work rather than time, so that a loaded machine takes as many samples. A unit is about a millisecond.
 * Each user has its own `step`, so that the linker folds none of them. */
static inline __attribute__((always_inline)) void spin(int units, unsigned step) {
    unsigned state = sink;
    for (int i = 0; i < units * 750000; i++) {
        state = state * 1664525 + (state >> 7) + step;
    }
    sink = state;
}

KEEP static void spin_red(void) {
    spin(20, 1);
}

KEEP static void spin_green(void) {
    spin(20, 2);
}

KEEP static void spin_blue(void) {
    spin(20, 3);
}

__declspec(dllexport) KEEP void paint(int colour) {
    static void (*const volatile spins[])(void) = {spin_red, spin_green, spin_blue};
    spins[colour]();
}

__declspec(dllexport) KEEP void nap(void) {
    Sleep(nap_ms);
}

KEEP unsigned tiny(unsigned number) {
    volatile unsigned room[8] = {number};
    return room[0] + sink;
}

KEEP static void call_often(void) {
    for (unsigned i = 0; i < 10000000; i++) {
        sink = tiny(i);
    }
}

KEEP static void descend(int depth) {
    if (depth > 0) {
        descend(depth - 1);
    } else {
        spin(300, 4);
    }
    sink++;
}

static DWORD WINAPI sleep_for_ever(void *started) {
    SetEvent(started);
    Sleep(INFINITE);
    return 0;
}

static void start_sleepers(int count) {
    HANDLE started = CreateEventW(NULL, FALSE, FALSE, NULL);
    for (int i = 0; i < count; i++) {
        CreateThread(NULL, 0, sleep_for_ever, started, 0, NULL);
        WaitForSingleObject(started, INFINITE);
    }
}

static DWORD WINAPI named_worker(void *unused) {
    HRESULT(WINAPI * describe)(HANDLE, const wchar_t *) =
        (void *)GetProcAddress(GetModuleHandleW(L"kernel32.dll"), "SetThreadDescription");
    describe(GetCurrentThread(), L"Gr\u00fcn worker");
    spin(300, 5);
    return unused != NULL;
}

static void run_threads(void) {
    start_sleepers(3);
    WaitForSingleObject(CreateThread(NULL, 0, named_worker, NULL, 0, NULL), INFINITE);
    Sleep(300);
}

static void WINAPI fiber_body(void *home) {
    spin(300, 6);
    SwitchToFiber(home);
}

static void run_plugin(const char *path) {
    HMODULE plugin = LoadLibraryA(path);
    void (*work)(void) = (void *)GetProcAddress(plugin, "plugin_work");
    for (int i = 0; i < 2000; i++) {
        work();
    }
    FreeLibrary(plugin);
}

/* Counts its turns of work in a section that whoever started it has made. */
static void count_turns(const char *section_name, int sleepers) {
    Turns *turns =
        MapViewOfFile(OpenFileMappingA(FILE_MAP_WRITE, FALSE, section_name), FILE_MAP_WRITE, 0, 0, 0);
    start_sleepers(sleepers);
    turns->tid = GetCurrentThreadId();
    puts("ready");
    fflush(stdout);
    for (unsigned state = 1; !turns->stop; turns->count++) {
        for (int i = 0; i < 1000; i++) {
            state = state * 1664525 + (state >> 7);
        }
        sink = state;
    }
}

__declspec(dllexport) KEEP int main(int count, char **words) {
    const char *mode = count > 1 ? words[1] : "";
    if (strcmp(mode, "colours") == 0) {
        for (int i = 0; i < 45; i++) {
            paint(i % 3);
        }
    } else if (strcmp(mode, "naps") == 0) {
        nap_ms = count > 2 ? (DWORD)atoi(words[2]) : nap_ms;
        for (int i = 0; i < 15; i++) {
            nap();
        }
    } else if (strcmp(mode, "hot") == 0) {
        call_often();
    } else if (strcmp(mode, "deep") == 0) {
        descend(atoi(words[2]));
    } else if (strcmp(mode, "threads") == 0) {
        run_threads();
    } else if (strcmp(mode, "stuck") == 0) {
        start_sleepers(2);
        nap_ms = 500;
        nap();
        Sleep(60000);
    } else if (strcmp(mode, "fiber") == 0) {
        SwitchToFiber(CreateFiber(0, fiber_body, ConvertThreadToFiber(NULL)));
    } else if (strcmp(mode, "plugins") == 0) {
        run_plugin(words[2]);
        run_plugin(words[3]);
    } else if (strcmp(mode, "turns") == 0) {
        count_turns(words[2], atoi(words[3]));
    } else {
        Sleep(20);
    }
    puts("done");
    return 0;
}
