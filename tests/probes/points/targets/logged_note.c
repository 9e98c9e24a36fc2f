#include "logged.h"

#include <stdio.h>
#include <windows.h>

enum { TRAP_FLAG = 0x100, DEEPEST = 32 };

void *_AddressOfReturnAddress(void);

bool is_quiet;

__attribute__((noinline)) void note(int line, double a, double b, double c) {
    if (!is_quiet) {
        printf("[%d,%.2f,%.2f,%.2f]\n", line, a, b, c);
    }
}

static volatile bool is_stepping;
static uintptr_t outer_return, outer_slot;
static int broken_steps, copied_steps;

static bool unwinds_to_outer(CONTEXT context) {
    for (int depth = 0; depth < DEEPEST && context.Rsp <= outer_slot; depth++) {
        DWORD64 base = 0, frame = 0;
        void *data = NULL;
        RUNTIME_FUNCTION *function = RtlLookupFunctionEntry(context.Rip, &base, NULL);
        if (function) {
            RtlVirtualUnwind(0, base, context.Rip, function, &context, &data, &frame, NULL);
        } else {
            context.Rip = *(const DWORD64 *)context.Rsp;
            context.Rsp += sizeof context.Rip;
        }
    }
    return context.Rip == outer_return && context.Rsp == outer_slot + sizeof context.Rip;
}

static LONG WINAPI on_step(EXCEPTION_POINTERS *exception) {
    CONTEXT *context = exception->ContextRecord;
    if (exception->ExceptionRecord->ExceptionCode != EXCEPTION_SINGLE_STEP) {
        return EXCEPTION_CONTINUE_SEARCH;
    }
    void *module = NULL;
    RtlPcToFileHeader((void *)context->Rip, &module);
    copied_steps += !module;
    broken_steps += !unwinds_to_outer(*context);
    context->EFlags = is_stepping ? context->EFlags | TRAP_FLAG : context->EFlags & ~(DWORD)TRAP_FLAG;
    return EXCEPTION_CONTINUE_EXECUTION;
}

/* The flag takes effect after the instruction that follows, by when the stack is as it was. */
__attribute__((naked, noinline)) static void start_stepping(void) {
    __asm__("pushfq; orq $0x100, (%rsp); popfq; ret");
}

__attribute__((noinline)) void step_through(void (*work)(void)) {
    outer_slot = (uintptr_t)_AddressOfReturnAddress();
    outer_return = *(const uintptr_t *)outer_slot;
    AddVectoredExceptionHandler(TRUE, on_step);
    is_quiet = true;
    work(); /* a probe's first hit sets things up through the system, which is not ours to step through */
    is_stepping = true;
    start_stepping();
    work();
    is_stepping = false;
    printf("%d broken\n", broken_steps);
    (void)fprintf(stderr, "%s\n", copied_steps ? "stepped through copies" : "no copies");
}
