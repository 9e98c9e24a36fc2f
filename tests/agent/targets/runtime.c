/* What the runtimes of managed languages do: they stop their own threads, and replace code that they
 * generated.
 */
#include "scenario.h"

#include <stddef.h>

enum { WORKERS = 3, KEYS = 64, PAUSES = 150 };

static volatile LONG should_end;
static volatile int last_key;

PROBED void touch(int key) {
    last_key = key;
}

static void touch_all(void) {
    for (int key = 0; key < KEYS; key++) {
        touch(key);
    }
}

static DWORD WINAPI work(void *unused) {
    (void)unused;
    while (!should_end) {
        touch_all();
    }
    return 0;
}

static void hold(HANDLE thread) {
    CONTEXT context = {.ContextFlags = CONTEXT_CONTROL};
    SuspendThread(thread);
    GetThreadContext(thread, &context);
}

/* If a handler here waited for one that is suspended, the pause would never end. */
static void stop_the_world(void) {
    HANDLE workers[WORKERS];
    for (size_t i = 0; i < WORKERS; i++) {
        workers[i] = start_thread(work, NULL);
    }
    for (int pause = 0; pause < PAUSES; pause++) {
        Sleep(1);
        for (size_t i = 0; i < WORKERS; i++) {
            hold(workers[i]);
        }
        touch_all();
        for (size_t i = 0; i < WORKERS; i++) {
            ResumeThread(workers[i]);
        }
    }
    should_end = 1;
    for (size_t i = 0; i < WORKERS; i++) {
        join_thread(workers[i]);
    }
    say("done");
}

/* Its handler sets flags[0], and runs until flags[1] is set. */
PROBED void handled_slowly(volatile LONG *flags) {
    flags[0] = 2;
}

static DWORD WINAPI call_handled_slowly(void *flags) {
    handled_slowly(flags);
    return 0;
}

/* Keeps a thread suspended for 1.5 seconds of one handler's run, in many short pauses. */
static void many_pauses(void) {
    static volatile LONG flags[2];
    HANDLE thread = start_thread(call_handled_slowly, (void *)flags);
    while (!flags[0]) {
        Sleep(1);
    }
    for (int pause = 0; pause < 70; pause++) {
        hold(thread);
        Sleep(22);
        ResumeThread(thread);
        Sleep(1);
    }
    flags[1] = 1;
    join_thread(thread);
    say("done");
}

PROBED int called_from_generated(void) {
    SIDE_EFFECT();
    return 1;
}

typedef struct {
    uint8_t code[16];
    uint8_t unwind_info[8];
    RUNTIME_FUNCTION function;
} Generated;

static void generate(Generated *place, uint8_t frame_size) {
    /* sub rsp, FRAME; call rcx; nop; add rsp, FRAME; ret */
    *place = (Generated){{0x48, 0x83, 0xEC, frame_size, 0xFF, 0xD1, 0x90, 0x48, 0x83, 0xC4, frame_size, 0xC3},
                         {1, 4, 1, 0, 4, (uint8_t)((frame_size / 8 - 1) << 4 | 2)},
                         {0, sizeof place->code, offsetof(Generated, unwind_info)}};
    FlushInstructionCache(GetCurrentProcess(), place, sizeof *place);
    RtlAddFunctionTable(&place->function, 1, (uintptr_t)place);
}

#define call_generated(place, callee) ((int (*)(int (*)(void)))(void *)(place))(callee)

PROBED int run_generated(Generated *place, uint8_t frame_size) {
    generate(place, frame_size);
    int result = call_generated(place, called_from_generated);
    RtlDeleteFunctionTable(&place->function);
    return result;
}

static void replace_code(void) {
    Generated *place = VirtualAlloc(NULL, sizeof *place, MEM_RESERVE | MEM_COMMIT, PAGE_EXECUTE_READWRITE);
    int sum = 0;
    for (uint8_t frame_size = 0x28; frame_size <= 0x78; frame_size += 0x10) {
        sum += run_generated(place, frame_size);
    }
    printf("%d\n", sum);
}

PROBED void given_pointer(const int *pointer) {
    last_key = pointer != NULL;
}

static int pass_bad_pointer(void) {
    const int *volatile nowhere = (const int *)0x7000DEAD0000;
    given_pointer(nowhere);
    return 1;
}

static LONG WINAPI decline(EXCEPTION_POINTERS *exception) {
    (void)exception;
    return EXCEPTION_CONTINUE_SEARCH;
}

/* Spends its time in Windows' locks for the exception handlers and for the tables of generated code. */
static DWORD WINAPI take_windows_locks(void *unused) {
    (void)unused;
    static Generated unused_code = {
        .function = {0, sizeof unused_code.code, offsetof(Generated, unwind_info)}};
    while (!should_end) {
        RtlAddFunctionTable(&unused_code.function, 1, (uintptr_t)&unused_code);
        RtlDeleteFunctionTable(&unused_code.function);
        RemoveVectoredExceptionHandler(AddVectoredExceptionHandler(FALSE, decline));
    }
    return 0;
}

/* In each pause, new generated code calls a function with a pointer that leads nowhere. */
static void collect_from_generated_code(void) {
    Generated *places =
        VirtualAlloc(NULL, PAUSES * sizeof *places, MEM_RESERVE | MEM_COMMIT, PAGE_EXECUTE_READWRITE);
    HANDLE worker = start_thread(take_windows_locks, NULL);
    int sum = 0;
    for (Generated *place = places; place < places + PAUSES; place++) {
        generate(place, 0x28);
        Sleep(1);
        hold(worker);
        sum += call_generated(place, pass_bad_pointer);
        ResumeThread(worker);
    }
    should_end = 1;
    join_thread(worker);
    printf("%d\n", sum + call_generated(places, pass_bad_pointer));
}

int main(int count, char **arguments) {
    const Scenario scenarios[] = {{"stop-the-world", stop_the_world},
                                  {"many-pauses", many_pauses},
                                  {"replace-code", replace_code},
                                  {"collect", collect_from_generated_code}};
    return RUN_SCENARIO(scenarios, count, arguments);
}
