/* A program that is told what to do while its probes change. An order is the file `order`, which it deletes
 * once its reply is in the file `reply`. Its argument is a number of threads that keep probed functions busy.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

enum { MOST_WORKERS = 8, PATIENCE_MS = 600000 };

int watched_call(int (*callee)(int), int argument);

static volatile LONG ending, wrong_answers, is_holding, is_spinning;
static volatile unsigned spins;
static volatile int global = 5;

__attribute__((noinline)) int work(int value) {
    return value * 3 + global;
}

__attribute__((noinline)) int work_twice(int value) {
    return work(value) + work(value + 1);
}

__attribute__((noinline)) int counted(int first, int second) {
    return first + second + global;
}

__attribute__((noinline)) int count_too(int value) {
    return value - global;
}

static inline __attribute__((always_inline)) int scaled(int value) {
    return value * global;
}

/* The tests probe three lines, from this one on. */
enum { FIRST_LINE = __LINE__ + 5 };
__attribute__((noinline)) int add_up(int turns) {
    int sum = 0;
#pragma clang loop unroll(disable)
    for (int turn = 0; turn < turns; turn++) {
        sum += scaled(turn);
        sum -= work(turn);
        sum += global;
    }
    return sum;
}

/* It is so short that all of it moves, and it never leaves by itself. */
enum { SPINNING_LINE = __LINE__ + 4 };
static DWORD WINAPI spin(void *unused) {
    (void)unused;
    while (is_spinning) {
        spins++;
    }
    return 0;
}

__attribute__((noinline)) int hold(int value) {
    for (is_holding = 1; is_holding;) {
        Sleep(1);
    }
    return value;
}

static DWORD WINAPI keep_busy(void *unused) {
    (void)unused;
    while (!ending) {
        for (int i = 0; i < 5000; i++) {
            if (work_twice(i) != i * 6 + 13 || watched_call(work, i) != i * 3 + 1005 || add_up(4) != 12) {
                InterlockedIncrement(&wrong_answers);
            }
        }
        Sleep(1); /* the recorder needs a processor too */
    }
    return 0;
}

static DWORD WINAPI hold_in_watched_call(void *unused) {
    (void)unused;
    return (DWORD)watched_call(hold, global);
}

static long long hash_of_code(void) {
    const unsigned char *base = (const unsigned char *)GetModuleHandleW(NULL);
    const IMAGE_NT_HEADERS *headers = (const void *)(base + ((const IMAGE_DOS_HEADER *)base)->e_lfanew);
    unsigned hash = 0;
    for (DWORD i = 0; i < headers->OptionalHeader.SizeOfCode; i++) {
        hash = hash * 31 + base[headers->OptionalHeader.BaseOfCode + i];
    }
    return hash;
}

static long long private_bytes(void) {
    long long total = 0;
    MEMORY_BASIC_INFORMATION region;
    for (char *at = NULL; VirtualQuery(at, &region, sizeof region); at += region.RegionSize) {
        total += region.State == MEM_COMMIT && region.Type == MEM_PRIVATE ? (long long)region.RegionSize : 0;
    }
    return total;
}

static long long use_plugin(int calls) {
    HMODULE plugin = LoadLibraryA("subject_plugin.dll");
    int (*plugin_work)(int) = (int (*)(int))(void *)GetProcAddress(plugin, "plugin_work");
    for (int i = 0; i < calls; i++) {
        plugin_work(i);
    }
    return FreeLibrary(plugin);
}

static long long obey(const char *order, int number) {
    static HANDLE holder;
    long long reply = 0;
    if (strcmp(order, "call") == 0) {
        for (int i = 0; i < number; i++) {
            reply += counted(i, i * 2) + count_too(i);
        }
    } else if (strcmp(order, "add") == 0) {
        reply = add_up(number);
    } else if (strcmp(order, "line") == 0) {
        reply = number ? SPINNING_LINE : FIRST_LINE;
    } else if (strcmp(order, "spin") == 0) {
        if (!InterlockedExchange(&is_spinning, 1)) {
            CreateThread(NULL, 0, spin, NULL, 0, NULL);
        }
        for (unsigned before = spins; spins - before < (unsigned)number;) {
            Sleep(1);
        }
    } else if (strcmp(order, "hold") == 0) {
        for (holder = CreateThread(NULL, 0, hold_in_watched_call, NULL, 0, NULL); !is_holding;) {
            Sleep(1);
        }
    } else if (strcmp(order, "release") == 0) {
        is_holding = 0;
        WaitForSingleObject(holder, INFINITE);
    }
    ending = strcmp(order, "end") == 0;
    return strcmp(order, "code") == 0     ? hash_of_code()
           : strcmp(order, "memory") == 0 ? private_bytes()
           : strcmp(order, "plugin") == 0 ? use_plugin(number)
           : ending                       ? wrong_answers
                                          : reply;
}

int main(int count, char **arguments) {
    for (int i = 0; count > 1 && i < min(atoi(arguments[1]), MOST_WORKERS); i++) {
        CreateThread(NULL, 0, keep_busy, NULL, 0, NULL);
    }
    for (ULONGLONG started = GetTickCount64(); !ending && GetTickCount64() - started < PATIENCE_MS;
         Sleep(2)) {
        FILE *file = fopen("order", "r");
        char order[16] = "";
        int number = 0;
        if (file && fscanf(file, "%15s %d", order, &number) > 0) {
            FILE *reply = fopen("reply", "w");
            fprintf(reply, "%lld", obey(order, number));
            fclose(reply);
        }
        if (file) {
            fclose(file);
            remove("order");
        }
    }
    return 0;
}
