/* Handlers that recognise a fault by its address, as runtimes do, in instructions that a probe relocates. */
#include "scenario.h"

typedef int Load(const int *from, void *other);
Load load_first, load_second, trap_third;
extern Load *const unwound_loads[64];

typedef enum { RETRY, SKIP, PROPAGATE } Remedy;

static uintptr_t expected;
static Remedy remedy;
static int recognised, finalised;

static LONG handle(EXCEPTION_POINTERS *exception) {
    static const int good = 40;
    CONTEXT *context = exception->ContextRecord;
    if (context->Rip != expected || (uintptr_t)exception->ExceptionRecord->ExceptionAddress != expected) {
        say("a fault at a strange address");
        ExitProcess(9);
    }
    recognised++;
    if (remedy == RETRY) {
        context->Rcx = (uintptr_t)&good;
    } else if (remedy == SKIP) {
        context->Rip += exception->ExceptionRecord->ExceptionCode == EXCEPTION_BREAKPOINT ? 1 : 2;
        context->Rax = 50;
    }
    return remedy == PROPAGATE ? EXCEPTION_CONTINUE_SEARCH : EXCEPTION_CONTINUE_EXECUTION;
}

static LONG WINAPI vectored(EXCEPTION_POINTERS *exception) {
    return handle(exception);
}

PROBED int call_load(Load *load, uintptr_t offset, Remedy chosen) {
    static volatile uintptr_t hidden; /* so that the address appears nowhere in the code */
    hidden = offset;
    expected = (uintptr_t)load + hidden;
    remedy = chosen;
    /* An unwinder that took this for the return address would skip a frame. */
    void *caller = __builtin_return_address(0);
    int result = 0;
    __try {
        result = load(NULL, caller);
    } __finally {
        finalised++;
    }
    return result;
}

static void resume_in_every_way(void) {
    printf("%d ", call_load(load_first, 0, RETRY));
    printf("%d ", call_load(load_first, 0, SKIP));
    printf("%d ", call_load(load_second, 1, RETRY));
    printf("%d ", call_load(load_second, 1, SKIP));
    printf("%d\n", call_load(trap_third, 2, SKIP));
}

static void vectored_handler(void) {
    AddVectoredExceptionHandler(TRUE, vectored);
    resume_in_every_way();
}

static void frame_handler(void) {
    __try {
        printf("%d ", call_load(load_first, 0, RETRY));
        printf("%d\n", call_load(load_first, 0, SKIP));
    } __except (handle(GetExceptionInformation())) {
        abort();
    }
}

static void unwinding(void) {
    int caught = 0;
    AddVectoredExceptionHandler(TRUE, vectored);
    for (size_t i = 0; i < ARRAYSIZE(unwound_loads); i++) {
        __try {
            call_load(unwound_loads[i], 1, PROPAGATE);
        } __except (EXCEPTION_EXECUTE_HANDLER) {
            caught++;
        }
    }
    printf("%d recognised, %d finalised, %d caught\n", recognised, finalised, caught);
}

int main(int count, char **arguments) {
    const Scenario scenarios[] = {
        {"vectored", vectored_handler}, {"frame", frame_handler}, {"unwinding", unwinding}};
    return RUN_SCENARIO(scenarios, count, arguments);
}
