/* Stacks that pass through probes, as Windows' own unwinder and a sampler see them. */
#include "scenario.h"

#include <stdbool.h>

typedef int Inner(void);
typedef int Stepped(Inner *inner);
Stepped stepped_pushes, stepped_frame_pointer, stepped_early_branch, stepped_relocated_call, stepped_watched,
    stepped_forwarded;
int call_stepping(Stepped *callee, Inner *inner, bool trap);
extern const char stepping_return[];
extern uint64_t stepping_rsp;

enum { TRAP_FLAG = 0x100, MOST_FRAMES = 32 };

static int generated_steps, broken_steps;

static bool reaches_caller(CONTEXT context) {
    for (int depth = 0; depth < MOST_FRAMES && context.Rsp < stepping_rsp; depth++) {
        DWORD64 base, establisher;
        void *handler_data;
        RUNTIME_FUNCTION *function = RtlLookupFunctionEntry(context.Rip, &base, NULL);
        if (function) {
            RtlVirtualUnwind(UNW_FLAG_NHANDLER, base, context.Rip, function, &context, &handler_data,
                             &establisher, NULL);
        } else if (depth == 0) {
            context.Rip = *(const DWORD64 *)context.Rsp;
            context.Rsp += 8;
        } else {
            return false;
        }
    }
    const DWORD64 kept[] = {context.Rbx, context.Rbp, context.Rsi, context.Rdi,
                            context.R12, context.R13, context.R14, context.R15};
    for (size_t i = 0; i < 8; i++) {
        if (kept[i] != 0x1001 + i) {
            return false;
        }
    }
    return context.Rip == (uintptr_t)stepping_return && context.Rsp == stepping_rsp;
}

static LONG WINAPI on_step(EXCEPTION_POINTERS *exception) {
    CONTEXT *context = exception->ContextRecord;
    if (exception->ExceptionRecord->ExceptionCode != EXCEPTION_SINGLE_STEP) {
        return EXCEPTION_CONTINUE_SEARCH;
    }
    if (context->Rip == (uintptr_t)stepping_return) {
        context->EFlags &= ~(DWORD)TRAP_FLAG;
        return EXCEPTION_CONTINUE_EXECUTION;
    }
    void *module = NULL;
    RtlPcToFileHeader((void *)context->Rip, &module);
    generated_steps += !module;
    if (!reaches_caller(*context)) {
        broken_steps++;
        printf("broken at %p+0x%llX\n", module, context->Rip - (uintptr_t)module);
    }
    context->EFlags |= TRAP_FLAG;
    return EXCEPTION_CONTINUE_EXECUTION;
}

PROBED int stepped_leaf(void) {
    SIDE_EFFECT();
    return 41;
}

static void single_step(void) {
    Stepped *const callees[] = {stepped_pushes,         stepped_frame_pointer, stepped_early_branch,
                                stepped_relocated_call, stepped_watched,       stepped_forwarded};
    AddVectoredExceptionHandler(TRUE, on_step);
    for (size_t i = 0; i < ARRAYSIZE(callees); i++) {
        /* A thread's first call sets things up through the system, which is not ours to step through. */
        printf("%d\n", call_stepping(callees[i], stepped_leaf, false));
        printf("%d\n", call_stepping(callees[i], stepped_leaf, true));
    }
    printf("%d broken\n", broken_steps);
    FILE *count = fopen("generated-steps.txt", "w");
    fprintf(count, "%d", generated_steps);
    fclose(count);
}

static uint32_t agent_steps[1 << 16];
static size_t agent_step_count;

/* Notes each instruction of the agent's. Stepping stops where the agent calls Windows. */
static LONG WINAPI on_watched_step(EXCEPTION_POINTERS *exception) {
    CONTEXT *context = exception->ContextRecord;
    if (exception->ExceptionRecord->ExceptionCode != EXCEPTION_SINGLE_STEP) {
        return EXCEPTION_CONTINUE_SEARCH;
    }
    void *module = NULL;
    RtlPcToFileHeader((void *)context->Rip, &module);
    bool in_agent = module && module == GetModuleHandleA("sonde-agent.dll");
    if (in_agent && agent_step_count < ARRAYSIZE(agent_steps)) {
        agent_steps[agent_step_count++] = (uint32_t)(context->Rip - (uintptr_t)module);
    }
    bool in_windows = module && !in_agent && module != GetModuleHandleA(NULL);
    bool goes_on = !in_windows && context->Rip != (uintptr_t)stepping_return;
    context->EFlags = goes_on ? context->EFlags | TRAP_FLAG : context->EFlags & ~(DWORD)TRAP_FLAG;
    return EXCEPTION_CONTINUE_EXECUTION;
}

static int resume_stepping(void) {
    __asm__ volatile("pushfq; orq %0, (%%rsp); popfq" : : "i"(TRAP_FLAG) : "memory", "cc");
    return 1;
}

static int take_long(void) {
    Sleep(100);
    return 1;
}

/* Steps through 8 usual calls: not among the first, and neither the shortest nor the longest so far. */
static void usual_calls(void) {
    AddVectoredExceptionHandler(TRUE, on_watched_step);
    int sum = call_stepping(stepped_pushes, take_long, false);
    for (int i = 0; i < 100; i++) {
        sum += call_stepping(stepped_pushes, stepped_leaf, false);
    }
    for (int i = 0; i < 8; i++) {
        sum += call_stepping(stepped_pushes, resume_stepping, true);
    }
    printf("%d\n", sum);
    FILE *steps = fopen("agent-steps.bin", "wb");
    fwrite(agent_steps, sizeof *agent_steps, agent_step_count, steps);
    fclose(steps);
}

PROBED int spin(void) {
    for (ULONGLONG until = GetTickCount64() + 600; GetTickCount64() < until;) {
        for (volatile int turn = 0; turn < 100000; turn++) {
        }
    }
    return 1;
}

PROBED int under_watched(void) {
    return stepped_forwarded(spin) + 1;
}

PROBED int under_relocated(void) {
    return stepped_watched(under_watched) + 1;
}

PROBED int above_spin(void) {
    return stepped_relocated_call(under_relocated) + 1;
}

static void busy(void) {
    printf("%d\n", above_spin());
}

int main(int count, char **arguments) {
    const Scenario scenarios[] = {{"single-step", single_step}, {"usual-calls", usual_calls}, {"busy", busy}};
    return RUN_SCENARIO(scenarios, count, arguments);
}
