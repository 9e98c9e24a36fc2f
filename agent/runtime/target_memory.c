#include "agent/runtime/target_memory.h"

#include "agent/runtime/recording.h"

/* The reads of target_read.S lie between these two labels. */
extern const uint8_t stub_read_begin[], stub_read_end[];

static void *_Atomic registration;

/* Touching a guard page disarms it, and its owner is counting on the trap. */
static void rearm_guard_page(void *address) {
    DWORD last_error = TEB_FIELD(uint32_t, TEB_LAST_ERROR);
    MEMORY_BASIC_INFORMATION region;
    DWORD old = 0;
    if (VirtualQuery(address, &region, sizeof region)) {
        VirtualProtect(address, 1, region.Protect | PAGE_GUARD, &old);
    }
    TEB_FIELD(uint32_t, TEB_LAST_ERROR) = last_error;
}

bool read_fault_recover(EXCEPTION_POINTERS *exception) {
    static const uint64_t readable[2];
    const EXCEPTION_RECORD *record = exception->ExceptionRecord;
    bool is_fault = record->ExceptionCode == EXCEPTION_ACCESS_VIOLATION ||
                    record->ExceptionCode == EXCEPTION_IN_PAGE_ERROR ||
                    record->ExceptionCode == EXCEPTION_GUARD_PAGE;
    if (!is_fault || record->ExceptionInformation[0] == EXCEPTION_WRITE_FAULT) {
        return false;
    }
    if (record->ExceptionCode == EXCEPTION_GUARD_PAGE) {
        rearm_guard_page((void *)record->ExceptionInformation[1]);
    }
    exception->ContextRecord->Rdx = (uint64_t)readable;
    exception->ContextRecord->Rax = 0;
    return true;
}

static LONG WINAPI on_exception(EXCEPTION_POINTERS *exception) {
    uint64_t rip = exception->ContextRecord->Rip;
    bool is_reading = rip >= (uint64_t)stub_read_begin && rip < (uint64_t)stub_read_end;
    return is_reading && read_fault_recover(exception) ? EXCEPTION_CONTINUE_EXECUTION
                                                       : recording.upcalls.exception(exception);
}

static void replace_registration(void *new_registration) {
    void *old = atomic_exchange(&registration, new_registration);
    if (old) {
        RemoveVectoredExceptionHandler(old);
    }
}

bool fault_handler_put_first(void) {
    void *added = AddVectoredExceptionHandler(TRUE, on_exception);
    if (added) {
        replace_registration(added);
    }
    return added != NULL;
}

void fault_handler_remove(void) {
    replace_registration(NULL);
}
