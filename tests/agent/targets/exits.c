/* The ways out of a function other than a plain return. */
#include "scenario.h"

#include <setjmp.h>

static volatile int finalised, zero;

PROBED void thrower(int round) {
    if (round % 2) {
        RaiseException(0xE0001234, 0, 0, NULL);
    }
    *(volatile int *)(intptr_t)zero = 1;
}

PROBED void passer(int round) {
    __try {
        thrower(round);
    } __finally {
        finalised++;
    }
}

PROBED void afterwards(void) {
    SIDE_EFFECT();
}

PROBED unsigned catcher(int round) {
    volatile unsigned code = 0;
    __try {
        passer(round);
    } __except (code = GetExceptionCode(), EXCEPTION_EXECUTE_HANDLER) {
    }
    afterwards();
    return code;
}

/* Its very first instruction faults, and so does so in the relocated copy. */
PROBED int first_load(const volatile int *pointer) {
    return *pointer + 1000;
}

PROBED int guarded_load(const int *pointer) {
    __try {
        return first_load(pointer);
    } __except (EXCEPTION_EXECUTE_HANDLER) {
        return -1;
    }
}

static void structured(void) {
    unsigned sum = 0;
    for (int round = 0; round < 1000; round++) {
        sum += catcher(round);
    }
    printf("sum %u, finalised %d, load %d\n", sum, finalised, guarded_load((const int *)(intptr_t)zero));
}

int watched_call(int (*callee)(int), int argument);
int watched_jump(int (*callee)(int), int argument);

PROBED int nap(int round) {
    if (round == 2) {
        RaiseException(0xE0001234, 0, 0, NULL);
    }
    Sleep(20);
    return round;
}

static void watched(void) {
    for (volatile int round = 0; round < 4; round++) {
        __try {
            printf("%d\n", watched_call(nap, round));
        } __except (EXCEPTION_EXECUTE_HANDLER) {
            puts("caught");
        }
    }
    printf("%d\n", watched_jump(nap, 7));
}

static jmp_buf landing;
static void *bare_landing[5];

PROBED void jump_third(int unwinding) {
    if (unwinding > 0) {
        longjmp(landing, 1);
    } else if (unwinding == 0) {
        __builtin_longjmp(bare_landing, 1); /* tells nobody */
    }
}

PROBED void jump_second(int unwinding) {
    jump_third(unwinding);
}

PROBED void jump_first(int unwinding) {
    jump_second(unwinding);
}

PROBED static intptr_t stack_position(void) {
    SIDE_EFFECT();
    return (intptr_t)__builtin_frame_address(0);
}

/* Both return where their stack stood, which must not creep. */
PROBED intptr_t land(void) {
    if (!setjmp(landing)) {
        jump_first(1);
    }
    return stack_position();
}

PROBED intptr_t land_bare(void) {
    if (!__builtin_setjmp(bare_landing)) {
        jump_first(zero);
    }
    return stack_position();
}

static void jump_often(intptr_t (*jump)(void)) {
    intptr_t first = jump();
    int steady = 1;
    for (int round = 1; round < 100000; round++) {
        steady += jump() == first;
    }
    afterwards();
    printf("%d steady\n", steady);
}

static void long_jumps(void) {
    jump_often(land);
}

static void bare_long_jumps(void) {
    jump_often(land_bare);
}

__attribute__((noinline)) int64_t tail_callee(int64_t value) {
    SIDE_EFFECT();
    return value * 1000 + 1;
}

__attribute__((noinline)) int64_t tail_caller(int64_t value) {
    __attribute__((musttail)) return tail_callee(value + 41);
}

static void tail_call(void) {
    printf("%lld\n", tail_caller(zero + 1));
}

int64_t pong(int64_t left, int64_t sum, int c, int d, int64_t step);

__attribute__((noinline)) int64_t ping(int64_t left, int64_t sum, int c, int d, int64_t step) {
    if (!left) {
        return sum + step;
    }
    __attribute__((musttail)) return pong(left - 1, sum + step, c, d, step + 1);
}

__attribute__((noinline)) int64_t pong(int64_t left, int64_t sum, int c, int d, int64_t step) {
    SIDE_EFFECT();
    __attribute__((musttail)) return ping(left, sum ^ left, d, c, step);
}

static void mutual_tail_calls(void) {
    printf("%lld\n", ping(5000000 + zero, 0, 1, 2, 3));
}

PROBED int descend(int depth, void (*at_bottom)(void)) {
    if (depth == 1) {
        at_bottom();
        return 1;
    }
    int below = descend(depth - 1, at_bottom);
    SIDE_EFFECT();
    return below + 1;
}

/* So that the optimiser makes no copy of it for each callback. */
static int (*volatile descend_unseen)(int, void (*)(void)) = descend;

static void pause_briefly(void) {
    Sleep(100);
}

static LONG WINAPI die_quietly(EXCEPTION_POINTERS *exception) {
    TerminateProcess(GetCurrentProcess(), exception->ExceptionRecord->ExceptionCode);
    return EXCEPTION_CONTINUE_SEARCH;
}

static void crash(void) {
    SetUnhandledExceptionFilter(die_quietly);
    say("crashing");
    *(volatile int *)(intptr_t)zero = 1;
}

static void recursion(void) {
    printf("%d\n", descend_unseen(5000, pause_briefly));
}

static void crash_when_deep(void) {
    printf("%d\n", descend_unseen(5000, crash));
}

PROBED void end_thread(DWORD code) {
    ExitThread(code);
}

static DWORD WINAPI end_mid_call(void *code) {
    afterwards();
    end_thread((DWORD)(uintptr_t)code);
    return 0;
}

static void thread_exits(void) {
    DWORD sum = 0;
    for (uintptr_t i = 0; i < 300; i++) {
        sum += join_thread(start_thread(end_mid_call, (void *)i));
    }
    printf("%lu\n", sum);
}

PROBED void wait_for_ever(HANDLE started) {
    SetEvent(started);
    Sleep(INFINITE);
}

static DWORD WINAPI wait_to_be_terminated(void *started) {
    wait_for_ever(started);
    return 0;
}

/* Each but the last may leave its stack to the next. */
static void terminated_threads(void) {
    HANDLE started = CreateEventW(NULL, FALSE, FALSE, NULL);
    for (int i = 0; i < 4; i++) {
        HANDLE thread = start_thread(wait_to_be_terminated, started);
        WaitForSingleObject(started, INFINITE);
        TerminateThread(thread, 1);
        printf("%lu\n", join_thread(thread));
        afterwards();
    }
}

int main(int count, char **arguments) {
    const Scenario scenarios[] = {{"structured", structured},     {"watched", watched},
                                  {"long-jumps", long_jumps},     {"bare-long-jumps", bare_long_jumps},
                                  {"tail-call", tail_call},       {"mutual-tail-calls", mutual_tail_calls},
                                  {"recursion", recursion},       {"crash-when-deep", crash_when_deep},
                                  {"thread-exits", thread_exits}, {"terminated-threads", terminated_threads}};
    return RUN_SCENARIO(scenarios, count, arguments);
}
