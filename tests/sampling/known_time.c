/* A program that measures its own time, for the sampler's figures to be set beside. Its first argument picks
 * what it does, and it prints one number: the truth. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>
#include <x86intrin.h>

#define KEEP __attribute__((noinline, disable_tail_calls))

static volatile unsigned sink;
static double ticks_per_ms, measured_ms;

static double now_ms(void) {
    LARGE_INTEGER now, frequency;
    QueryPerformanceCounter(&now);
    QueryPerformanceFrequency(&frequency);
    return 1e3 * (double)now.QuadPart / (double)frequency.QuadPart;
}

/* A unit is about a microsecond. */
KEEP static void work(int units) {
    unsigned state = sink;
    for (int i = 0; i < units * 750; i++) {
        state = state * 1664525 + (state >> 7);
    }
    sink = state;
}

KEEP static void quarter(uint64_t until) {
    while (__rdtsc() < until) {
        sink++;
    }
}

KEEP static void rest(uint64_t until) {
    while (__rdtsc() < until) {
        sink--;
    }
}

/* Follows the clock that the sampler's timer follows. Returns the percentage of time in quarter(). */
static double repeat(double period_ms) {
    double start_ms = now_ms(), ticks[2] = {0};
    uint64_t start = __rdtsc();
    Sleep(100);
    ticks_per_ms = (double)(__rdtsc() - start) / (now_ms() - start_ms);
    for (double at_ms = now_ms(); at_ms < start_ms + 3100; at_ms = now_ms()) {
        double phase_ms = at_ms - period_ms * (double)(int64_t)(at_ms / period_ms);
        int is_quarter = phase_ms < period_ms / 4;
        uint64_t from = __rdtsc();
        uint64_t until =
            from + (uint64_t)(((is_quarter ? period_ms / 4 : period_ms) - phase_ms) * ticks_per_ms);
        (is_quarter ? quarter : rest)(until);
        ticks[is_quarter] += (double)(__rdtsc() - from);
    }
    return 100 * ticks[1] / (ticks[0] + ticks[1]);
}

KEEP static void timed_work(int units) {
    double start_ms = now_ms();
    work(units);
    measured_ms += now_ms() - start_ms;
}

static void describe_thread(const wchar_t *name) {
    HRESULT(WINAPI * describe)(HANDLE, const wchar_t *) =
        (void *)GetProcAddress(GetModuleHandleW(L"kernel32.dll"), "SetThreadDescription");
    describe(GetCurrentThread(), name);
}

static DWORD WINAPI brief_worker(void *units) {
    describe_thread(L"brief");
    timed_work((int)(intptr_t)units);
    return 0;
}

static DWORD WINAPI worker(void *units) {
    work((int)(intptr_t)units);
    return 0;
}

/* Returns the CPU time that the system charged the process. */
static double crowd(int threads, int units) {
    HANDLE handles[MAXIMUM_WAIT_OBJECTS];
    for (int i = 0; i < threads; i++) {
        handles[i] = CreateThread(NULL, 0, worker, (void *)(intptr_t)(units / threads), 0, NULL);
    }
    WaitForMultipleObjects((DWORD)threads, handles, TRUE, INFINITE);
    uint64_t created, ended, kernel, user;
    GetProcessTimes(GetCurrentProcess(), (FILETIME *)&created, (FILETIME *)&ended, (FILETIME *)&kernel,
                    (FILETIME *)&user);
    return (double)(kernel + user) / 1e4;
}

enum { SET_THREAD_NAME = 0x406D1388 };

static LONG WINAPI swallow(EXCEPTION_POINTERS *exception) {
    return exception->ExceptionRecord->ExceptionCode == SET_THREAD_NAME ? EXCEPTION_CONTINUE_EXECUTION
                                                                        : EXCEPTION_CONTINUE_SEARCH;
}

static DWORD WINAPI name_and_sleep(void *name) {
    RaiseException(SET_THREAD_NAME, 0, 3, (ULONG_PTR[]){0x1000, (ULONG_PTR)name, (DWORD)-1});
    Sleep(800);
    return 0;
}

static DWORD WINAPI name_and_leave(void *unused) {
    char name[] = "made up";
    RaiseException(SET_THREAD_NAME, 0, 3, (ULONG_PTR[]){0x1000, (ULONG_PTR)name, GetCurrentThreadId()});
    return unused != NULL;
}

static void run_thread(LPTHREAD_START_ROUTINE routine, const void *argument) {
    HANDLE thread = CreateThread(NULL, 0, routine, (void *)argument, 0, NULL);
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
}

int main(int count, char **words) {
    const char *mode = count > 1 ? words[1] : "";
    int size = count > 2 ? atoi(words[2]) : 0, times = count > 3 ? atoi(words[3]) : 0;
    if (strcmp(mode, "periodic") == 0) {
        measured_ms = repeat(size / 1e3);
    } else if (strcmp(mode, "crowd") == 0) {
        measured_ms = crowd(times, size);
    } else if (strcmp(mode, "names") == 0) {
        AddVectoredExceptionHandler(FALSE, swallow);
        run_thread(name_and_sleep, "constant");
        run_thread(name_and_leave, NULL);
    }
    for (int i = 0; i < times; i++) {
        if (strcmp(mode, "brief") == 0) {
            run_thread(brief_worker, (void *)(intptr_t)size);
        } else if (strcmp(mode, "bursts") == 0) {
            Sleep(10);
            timed_work(size);
        } else if (strcmp(mode, "steady") == 0) {
            timed_work(size);
        }
    }
    printf("%f\n", measured_ms);
    return 0;
}
