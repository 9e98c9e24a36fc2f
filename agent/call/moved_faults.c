/* While a fault is being handled, the copy's address travels in the context's LastExceptionFromRip. Nothing
 * is restored from that field, and so faults can nest and move between threads with no state kept here. */
#include "agent/call/moved_faults.h"

#include "agent/patch/patcher.h"
#include "probes/shared/call_state.h"

static void *continue_handler, *last_handler;

/* 0 unless a relocated instruction begins at `copy`. */
static uint64_t original_of(uint64_t copy) {
    const Plan *plan = patcher_plan_holding(copy);
    const MovedInstruction *moved =
        plan ? moved_find(plan->to_original, plan->moved_count, copy - (uint64_t)plan->code) : NULL;
    return moved ? plan->module_base + moved->to : 0;
}

static bool is_where_it_faulted(const CONTEXT *context) {
    return context->Rip && original_of(context->LastExceptionFromRip) == context->Rip;
}

void moved_fault_show_original(EXCEPTION_POINTERS *exception) {
    CONTEXT *context = exception->ContextRecord;
    /* A thread that steps through its own code goes through the thunk too, and must find its way out. */
    uint64_t original =
        exception->ExceptionRecord->ExceptionCode == EXCEPTION_SINGLE_STEP ? 0 : original_of(context->Rip);
    if (original) {
        exception->ExceptionRecord->ExceptionAddress = (void *)original;
        context->LastExceptionFromRip = context->Rip;
        context->Rip = original;
    }
}

void moved_fault_resume(CONTEXT *context) {
    uint64_t rip = 0;
    uint64_t copy = 0;
    /* The program may have passed any pointer to NtContinue(). */
    if (!target_read(&rip, (uint64_t)context + offsetof(CONTEXT, Rip), sizeof rip) ||
        !target_read(&copy, (uint64_t)context + offsetof(CONTEXT, LastExceptionFromRip), sizeof copy)) {
        return;
    }
    /* At a function's entry, only the thread that faulted there is sent to the copy. Any other is making a
     * new call, which the probe has to see. */
    if (rip && original_of(copy) == rip) {
        context->Rip = copy;
        context->LastExceptionFromRip = 0;
        return;
    }
    const Plan *plan = patcher_plan_displacing(rip);
    const MovedInstruction *moved =
        plan ? moved_find(plan->to_copy, plan->moved_count, rip - plan->module_base) : NULL;
    if (moved) {
        context->Rip = (uint64_t)plan->code + moved->to;
    }
}

static LONG WINAPI on_continue(EXCEPTION_POINTERS *exception) {
    moved_fault_resume(exception->ContextRecord);
    return EXCEPTION_CONTINUE_SEARCH;
}

/* An optional `add rsp` or `lea rsp`, pops, and a return or a jump. It errs on the side of yes. */
static bool reads_as_epilog(uint64_t address) {
    uint8_t code[3] = {0};
    while (target_read(code, address, sizeof code) &&
           ((code[0] & 0xF8) == 0x58 || (code[0] & 0xF0) == 0x40)) {
        if ((code[0] & 0xF8) == 0x48 && (code[1] == 0x8D || code[2] == 0xC4)) {
            return true;
        }
        address++;
    }
    static const uint8_t endings[] = {0xC2, 0xC3, 0xE9, 0xEB, 0xF2, 0xF3};
    bool ends = code[0] == 0xFF && (code[1] & 0x38) == 0x20;
    for (size_t i = 0; i < sizeof endings; i++) {
        ends |= code[0] == endings[i];
    }
    return ends;
}

/* The search for a frame's handler comes next, and the unwinder will read the code at the address to see if
 * it is an epilog. Where a patch's bytes would mislead it, it has to start from the copy. */
static LONG WINAPI before_frame_handlers(EXCEPTION_POINTERS *exception) {
    CONTEXT *context = exception->ContextRecord;
    if (is_where_it_faulted(context) && reads_as_epilog(context->Rip)) {
        uint64_t base = 0;
        const RUNTIME_FUNCTION *function = RtlLookupFunctionEntry(context->Rip, &base, NULL);
        if (function && base + function->BeginAddress != context->Rip) {
            context->Rip = context->LastExceptionFromRip;
        }
    }
    return EXCEPTION_CONTINUE_SEARCH;
}

bool moved_faults_start(void) {
    continue_handler = AddVectoredContinueHandler(FALSE, on_continue);
    last_handler = AddVectoredExceptionHandler(FALSE, before_frame_handlers);
    return continue_handler && last_handler;
}

void moved_faults_stop(void) {
    if (continue_handler) {
        RemoveVectoredContinueHandler(continue_handler);
    }
    if (last_handler) {
        RemoveVectoredExceptionHandler(last_handler);
    }
    continue_handler = last_handler = NULL;
}
