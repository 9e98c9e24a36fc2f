/* A 32-bit program with a frame of every shape. Each function has one caller, or two, which the tests know.
 *   narrow work MILLISECONDS      on two threads, while a third sleeps
 *   narrow start COMMAND          runs it and waits
 *   narrow launch COMMAND         runs it and ends */
#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

static volatile unsigned sink;

/* Short, so that many samples fall in prologs and epilogs. */
static inline __attribute__((always_inline)) unsigned stir(unsigned value) {
    for (int i = 0; i < 3; i++) {
        sink = value = value * sink + 7;
    }
    return value;
}

APART unsigned __fastcall in_registers(unsigned a, unsigned b, unsigned c) {
    return stir(a + b) + c;
}

APART unsigned __stdcall takes_its_arguments(unsigned a, unsigned b, unsigned c, unsigned d, unsigned e,
                                             unsigned f) {
    unsigned first = in_registers(a, b, c);
    return first + in_registers(d, e, f) + a * b + c * d + e * f;
}

static unsigned(__stdcall *volatile by_pointer)(unsigned, unsigned, unsigned, unsigned, unsigned,
                                                unsigned) = takes_its_arguments;

/* Leaves return addresses where the next function has its locals. */
APART unsigned litter(unsigned depth) {
    static unsigned (*volatile again)(unsigned) = litter;
    return depth ? again(depth - 1) + sink : 0;
}

/* Every way through it passes a callee whose effect on the stack is unknown. */
APART unsigned between_pointers(unsigned a) {
    volatile unsigned unused[12];
    unused[0] = by_pointer(a, 1, 2, 3, 4, 5);
    unused[0] = by_pointer(a, 5, 4, 3, 2, 1);
    return by_pointer(unused[0], a, a, a, a, a) + 1;
}

APART unsigned fills(volatile char *bytes, size_t size) {
    for (size_t i = 0; i < size; i += size / 8) {
        bytes[i] = (char)sink;
    }
    return (unsigned)bytes[0];
}

APART unsigned allocates(unsigned size) {
    return fills(alloca(size), size) + 1;
}

APART unsigned aligns(unsigned a) {
    _Alignas(64) char bytes[64];
    return fills(bytes, sizeof bytes) + a;
}

APART unsigned has_large_frame(unsigned a) {
    char bytes[9000];
    return fills(bytes, sizeof bytes) + a;
}

APART unsigned adds_up(int count, ...) {
    va_list rest;
    unsigned sum = 0;
    va_start(rest, count);
    while (count-- > 0) {
        sum += stir(va_arg(rest, unsigned));
    }
    va_end(rest);
    return sum;
}

APART unsigned recurses(unsigned depth) {
    sink = depth ? recurses(depth - 1) : adds_up(5, 1, 2, 3, 4, 5);
    return sink + depth;
}

APART int compares(const void *a, const void *b) {
    return (int)stir(*(const unsigned *)a ^ *(const unsigned *)b) % 3 - 1;
}

APART unsigned sorts(unsigned a) {
    unsigned numbers[] = {a, 3, 1};
    qsort(numbers, 3, sizeof *numbers, compares);
    return numbers[0];
}

APART unsigned chooses(unsigned turn) {
    static unsigned (*volatile indirectly)(unsigned) = between_pointers;
    switch (turn % 6) {
    case 0:
        return litter(8) + indirectly(turn);
    case 1:
        return allocates(64 + turn % 64) + 1;
    case 2:
        return aligns(turn) + 2;
    case 3:
        return has_large_frame(turn) + 3;
    case 4:
        return recurses(turn % 4) + 4;
    default:
        return sorts(turn) + 5;
    }
}

APART void works(unsigned turns) {
    for (unsigned turn = 0; turn < turns; turn++) {
        sink = chooses(turn);
    }
}

APART DWORD WINAPI never_returns(void *unused) {
    (void)unused;
    for (;;) {
        works(1000);
    }
}

static LONG WINAPI ignore_exception(EXCEPTION_POINTERS *exception) {
    (void)exception;
    return EXCEPTION_CONTINUE_EXECUTION;
}

APART DWORD WINAPI sleeps(void *unused) {
    (void)unused;
    Sleep(INFINITE);
    return 0;
}

/* As debuggers expect it. The exception's record stays on the stack, below what sleeping needs. */
APART void names_its_thread(void) {
    enum { SET_THREAD_NAME = 0x406D1388, NAME_TYPE = 0x1000 };
    volatile char room[2048];
    room[0] = 0;
    const ULONG_PTR name[] = {NAME_TYPE, (ULONG_PTR) "sleeper", (ULONG_PTR)-1, (ULONG_PTR)room[0]};
    AddVectoredExceptionHandler(1, ignore_exception);
    RaiseException(SET_THREAD_NAME, 0, 4, name);
}

APART DWORD WINAPI rests(void *unused) {
    names_its_thread();
    return sleeps(unused) + 1;
}

static int start(char *command, DWORD wait_ms) {
    STARTUPINFOA startup = {.cb = sizeof startup};
    PROCESS_INFORMATION child;
    if (!CreateProcessA(NULL, command, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &child)) {
        return 1;
    }
    WaitForSingleObject(child.hProcess, wait_ms);
    return 0;
}

static unsigned long long cpu_ms(void) {
    unsigned long long times[4] = {0};
    GetThreadTimes(GetCurrentThread(), (FILETIME *)&times[0], (FILETIME *)&times[1], (FILETIME *)&times[2],
                   (FILETIME *)&times[3]);
    return times[3] / 10000;
}

int main(int count, char **words) {
    if (count != 3) {
        return 2;
    }
    if (strcmp(words[1], "work") != 0) {
        return start(words[2], strcmp(words[1], "start") == 0 ? INFINITE : 0);
    }
    CreateThread(NULL, 0, rests, NULL, 0, NULL);
    CreateThread(NULL, 0, never_returns, NULL, 0, NULL);
    (void)puts("working");
    (void)fflush(stdout);
    while (cpu_ms() < strtoul(words[2], NULL, 10)) {
        works(200000);
    }
    (void)puts("done");
    return 0;
}
