/* Programs that run until their test tells them to end, to be attached to meanwhile. */
#include "scenario.h"

enum { WORKERS = 8 };

static volatile LONG ending, wrong_answers;
static volatile int global = 5;

PROBED unsigned work(unsigned value) {
    SIDE_EFFECT();
    return value * 3 + (unsigned)global;
}

PROBED unsigned work_with_frame(unsigned value) {
    unsigned *block = malloc(16 + value % 5000);
    *(volatile unsigned *)block = work(value);
    unsigned result = *block;
    free(block);
    return result;
}

static DWORD WINAPI check_work(void *number) {
    unsigned value = (unsigned)(uintptr_t)number;
    if (work_with_frame(value) != value * 3 + 5) {
        InterlockedIncrement(&wrong_answers);
    }
    return 0;
}

static void load_and_free(void) {
    HMODULE plugin = LoadLibraryA("harm_plugin.dll");
    int (*plugin_work)(int) = (int (*)(int))(void *)GetProcAddress(plugin, "plugin_work");
    if (!plugin_work || plugin_work(2) != 7) {
        InterlockedIncrement(&wrong_answers);
    }
    FreeLibrary(plugin);
}

static DWORD WINAPI churn(void *number) {
    for (uintptr_t round = (uintptr_t)number; !ending; round++) {
        for (uintptr_t i = 0; i < 2000; i++) {
            check_work((void *)(round + i));
        }
        if (round % 4 == 0) {
            load_and_free();
        } else if (round % 4 == 2) {
            join_thread(start_thread(check_work, (void *)round));
        }
        Sleep(1); /* the recorder needs a processor too */
    }
    return 0;
}

static void busy(void) {
    HANDLE workers[WORKERS];
    for (uintptr_t i = 0; i < WORKERS; i++) {
        workers[i] = start_thread(churn, (void *)i);
    }
    say("ready");
    await_event("end");
    ending = 1;
    for (size_t i = 0; i < WORKERS; i++) {
        join_thread(workers[i]);
    }
    printf("%ld wrong\n", wrong_answers);
}

PROBED int blocked(int value) {
    say("blocked");
    await_event("release");
    return value + global;
}

static void blocking(void) {
    say("ready");
    await_event("go");
    printf("returned %d\n", blocked((int)work(10)));
    say("released");
    await_event("end");
    printf("worked %u\n", work(1));
}

/* Leaves no room for code within reach of the program's own. */
static void crowded(void) {
    const uintptr_t granule = 0x10000, reach = 0x90000000, home = (uintptr_t)GetModuleHandleW(NULL);
    MEMORY_BASIC_INFORMATION region;
    for (uintptr_t at = home > reach ? home - reach : granule;
         at < home + reach && VirtualQuery((void *)at, &region, sizeof region);) {
        uintptr_t end = min((uintptr_t)region.BaseAddress + region.RegionSize, home + reach);
        /* What is reported as one free region cannot always be reserved in one piece. */
        while (region.State == MEM_FREE && !VirtualAlloc((void *)at, end - at, MEM_RESERVE, PAGE_NOACCESS) &&
               end - at > granule) {
            end = at + (end - at) / 2;
        }
        at = (end + granule - 1) / granule * granule;
    }
    say("ready");
    HANDLE end = named_event("end", GetCurrentProcessId());
    for (int round = 0; round < 600000 && WaitForSingleObject(end, 1) == WAIT_TIMEOUT; round++) {
        check_work(NULL);
    }
    printf("%ld wrong\n", wrong_answers);
}

int main(int count, char **arguments) {
    const Scenario scenarios[] = {{"busy", busy}, {"blocking", blocking}, {"crowded", crowded}};
    return RUN_SCENARIO(scenarios, count, arguments);
}
