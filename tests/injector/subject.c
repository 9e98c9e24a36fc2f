/* The program that the tests of `record` run. Its first argument chooses what it does. */
#include "probes/shared/ring.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#define SEPARATE __attribute__((noinline, disable_tail_calls))

#ifdef REBUILT
volatile int only_in_the_rebuild = 1;
#endif

static volatile unsigned sink;

static double now_ms(void) {
    LARGE_INTEGER counter;
    LARGE_INTEGER frequency;
    QueryPerformanceCounter(&counter);
    QueryPerformanceFrequency(&frequency);
    return (double)counter.QuadPart * 1000 / (double)frequency.QuadPart;
}

static void announce(const char *text) {
    puts(text);
    fflush(stdout);
}

static bool exists(const char *path) {
    return GetFileAttributesA(path) != INVALID_FILE_ATTRIBUTES;
}

SEPARATE int step(int index) {
    return (int)(sink += index);
}

static int branches;

/* Each call is numbered in order of start, and is told its caller's number. */
SEPARATE int branch(int height, int number, int parent) {
    for (int lower = 1; lower <= 2 && lower <= height; lower++) {
        branch(height - lower, ++branches, number);
    }
    return (int)(sink = parent) * 0;
}

SEPARATE int rare(int index) {
    return (int)(sink ^= index);
}

SEPARATE int frame(int index, int sleep_ms) {
    if (sleep_ms) {
        Sleep(sleep_ms);
    }
    return step(index) + 1;
}

#define SPINNER(name, factor)                                                                                \
    SEPARATE void name(void) {                                                                               \
        for (int i = 0; i < 3000000; i++) {                                                                  \
            sink = sink * (factor) + 1;                                                                      \
        }                                                                                                    \
    }
SPINNER(spin_0, 3)
SPINNER(spin_1, 5)
SPINNER(spin_2, 7)

SEPARATE void dispatch(int kind) {
    static void (*const spinners[])(void) = {spin_0, spin_1, spin_2};
    spinners[kind]();
}

SEPARATE int doomed(const char *how, int index) {
    if (strcmp(how, "crash") == 0) {
        *(volatile int *)(uintptr_t)sink = index;
    }
    TerminateProcess(GetCurrentProcess(), 77);
    return index;
}

static LONG WINAPI die_quietly(EXCEPTION_POINTERS *exception) {
    TerminateProcess(GetCurrentProcess(), exception->ExceptionRecord->ExceptionCode);
    return EXCEPTION_EXECUTE_HANDLER;
}

static int echo(char **words) {
    char line[100] = "";
    char folder[MAX_PATH];
    GetCurrentDirectoryA(sizeof folder, folder);
    for (; *words; words++) {
        printf("[%s]", *words);
    }
    printf("\nread %sin %s\n", fgets(line, sizeof line, stdin), folder);
    fputs("to standard error\n", stderr);
    return 42;
}

static int die(const char *how) {
    SetUnhandledExceptionFilter(die_quietly);
    for (int i = 0; i < 1000; i++) {
        step(i);
    }
    sink = 8;
    return doomed(how, 1234);
}

static int spin_in_turn(void) {
    for (double end = now_ms() + 1500; now_ms() < end;) {
        for (int kind = 0; kind < 3; kind++) {
            dispatch(kind);
        }
    }
    return 0;
}

static int many_calls(int count) {
    for (int i = 0; i < count; i++) {
        frame(i, i == count - 7 ? 300 : 0);
    }
    printf("made %d calls\n", count + (rare(1) & 0));
    return 0;
}

/* Runs frames until a file appears. Frame `hitch` takes long. */
static int run_until(const char *path, int hitch) {
    FILE *file = fopen("pid.txt", "w");
    fprintf(file, "%lu", GetCurrentProcessId());
    fclose(file);
    for (int i = 0; !exists(path) && i < 60000; i++) {
        frame(i, i == hitch ? 700 : 1);
        if (i == 20) {
            announce("running");
        }
    }
    announce("finished");
    return 0;
}

static int use_plugin(void) {
    for (int round = 0; round < 2; round++) {
        HMODULE plugin = LoadLibraryA("subject_plugin.dll");
        int (*work)(int) = (int (*)(int))(void *)GetProcAddress(plugin, "plugin_work");
        for (int i = 0; i < 5; i++) {
            work(i);
        }
        FreeLibrary(plugin);
    }
    return 0;
}

/* Starts itself with these arguments, and does not wait. */
static int launch(const char *arguments) {
    char line[2 * MAX_PATH] = "\"";
    GetModuleFileNameA(NULL, line + 1, MAX_PATH);
    snprintf(line + strlen(line), MAX_PATH, "\" %s", arguments);
    STARTUPINFOA startup = {.cb = sizeof startup};
    PROCESS_INFORMATION child;
    return !CreateProcessA(NULL, line, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &child);
}

static RingHeader *find_ring(void) {
    MEMORY_BASIC_INFORMATION region;
    for (char *at = NULL; VirtualQuery(at, &region, sizeof region); at += region.RegionSize) {
        if (region.Type == MEM_MAPPED && region.Protect == PAGE_READWRITE &&
            region.RegionSize > sizeof(RingHeader) && ((RingHeader *)at)->address == (uint64_t)at) {
            return (RingHeader *)at;
        }
    }
    return NULL;
}

/* A wild write lands in Sonde's ring. No probed call follows, so only the recorder meets the damage. */
static int scribble(int seed) {
    RingHeader *ring = find_ring();
    for (int i = 0; i < 5000; i++) {
        step(i);
    }
    uint64_t *words = (uint64_t *)(ring + 1);
    size_t count = (ring->heap_used - sizeof *ring) / sizeof *words;
    srand(seed);
    for (size_t i = 0; i < count; i += 1 + rand() % 3) {
        words[i] =
            rand() % 2 ? (uint64_t)(words + rand() % (count / 8) * 8) : (uint64_t)rand() << rand() % 50;
    }
    Sleep(300);
    announce("scribbled");
    return TerminateProcess(GetCurrentProcess(), 0);
}

static DWORD WINAPI outlive_main(void *unused) {
    (void)unused;
    Sleep(100);
    return 9 + (step(1) & 0);
}

static void mark_finished(void) {
    fclose(fopen("finished.txt", "w"));
}

int main(int count, char **words) {
    const char *mode = count > 1 ? words[1] : "";
    const char *argument = count > 2 ? words[2] : "0";
    atexit(mark_finished);
    if (strcmp(mode, "exit-thread") == 0) {
        CreateThread(NULL, 0, outlive_main, NULL, 0, NULL);
        ExitThread(0);
    }
    return strcmp(mode, "echo") == 0       ? echo(words + 2)
           : strcmp(mode, "die") == 0      ? die(argument)
           : strcmp(mode, "spin") == 0     ? spin_in_turn()
           : strcmp(mode, "calls") == 0    ? many_calls(atoi(argument))
           : strcmp(mode, "tree") == 0     ? branch(atoi(argument), ++branches, 0)
           : strcmp(mode, "until") == 0    ? run_until(argument, count > 3 ? atoi(words[3]) : -1)
           : strcmp(mode, "plugin") == 0   ? use_plugin()
           : strcmp(mode, "launch") == 0   ? launch(argument)
           : strcmp(mode, "scribble") == 0 ? scribble(atoi(argument))
                                           : 2;
}
