#include "agent/script/guard.h"

#include "base/units.h"
#include "scripts/guest/numbers.h"

#include <malloc.h>

enum { SPARE_STACK_SIZE = NEEDED_STACK + STACK_RESERVE, DEAF_TICKS = 30 };
#define PROBED_LIMIT_NS NS_PER_SECOND
#define UNPROBED_LIMIT_NS (3 * NS_PER_SECOND)
#define STEP_NS ((uint64_t)20 * NS_PER_MS)

static void arm_guard_page(void *page) {
    MEMORY_BASIC_INFORMATION about;
    DWORD before = 0;
    if (VirtualQuery(page, &about, sizeof about)) {
        VirtualProtect(page, 1, about.Protect | PAGE_GUARD, &before);
    }
}

/* Below the thread's own stack if there is room, so that lowering the recorded limit takes it in. The
 * recorded base has to stay: the agent finds its own state by it. */
static uint8_t *allocate_spare_stack(void) {
    uintptr_t bottom = __readgsqword(TEB_STACK_END);
    uint8_t *stack = NULL;
    for (uintptr_t distance = 2 * SPARE_STACK_SIZE; !stack && distance < bottom; distance += distance / 4) {
        uintptr_t address = (bottom - distance) & ~(uintptr_t)0xFFFF;
        stack = VirtualAlloc((void *)address, SPARE_STACK_SIZE, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    }
    stack = stack ? stack : script_pages_allocate(SPARE_STACK_SIZE);
    if (stack) {
        arm_guard_page(stack + STACK_RESERVE);
    }
    return stack;
}

/* Windows probes a large frame page by page from the stack's recorded limit, and may refuse to resume after
 * an exception outside the recorded range. */
bool script_guard_run_on_spare_stack(ScriptThread *thread, ScriptBody *body) {
    thread->spare_stack = thread->spare_stack ? thread->spare_stack : allocate_spare_stack();
    if (!thread->spare_stack) {
        thread->fault = (ScriptFault){.kind = FAULT_ERROR, .message = "Windows gave no memory for a stack"};
        return true;
    }
    uintptr_t bottom = (uintptr_t)thread->spare_stack, top = bottom + SPARE_STACK_SIZE;
    uintptr_t limit = __readgsqword(TEB_STACK_LIMIT);
    thread->stack_floor = top - SCRIPT_OWN_STACK;
    __writegsqword(TEB_STACK_LIMIT, MIN(limit, bottom));
    bool returned = guest_try(thread, NULL, (GuestBody *)body, &thread->jump, (void *)top);
    __writegsqword(TEB_STACK_LIMIT, limit);
    return returned;
}

void script_guard_clean_up(ScriptThread *thread) {
    if (thread->fault.tripped_guard) {
        arm_guard_page(thread->fault.tripped_guard);
    }
    if (thread->fault.overflowed_stack) {
        _resetstkoflw();
    }
}

static uint32_t line_at(ScriptThread *thread, uintptr_t instruction, uintptr_t stack) {
    return thread->engine->line_at ? thread->engine->line_at(thread, instruction, stack) : 0;
}

void script_guard_fail(ScriptThread *thread, FaultKind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    guest_vformat(thread->fault.message, sizeof thread->fault.message, format, arguments);
    va_end(arguments);
    thread->fault.kind = kind;
    thread->fault.line = line_at(thread, 0, (uintptr_t)&arguments);
    guest_throw(&thread->jump);
}

static uint64_t thread_cpu_ns(void) {
    enum { NS_PER_UNIT = 100 };
    uint64_t created = 0, ended = 0, kernel = 0, user = 0;
    GetThreadTimes(GetCurrentThread(), (FILETIME *)&created, (FILETIME *)&ended, (FILETIME *)&kernel,
                   (FILETIME *)&user);
    return (kernel + user) * NS_PER_UNIT;
}

/* Only processor time counts. Reading it takes a system call, so that is done once in every step of elapsed
 * time, and most handlers end before the first. */
bool script_guard_is_overdue(ScriptThread *thread) {
    uint64_t now = agent_now_ns();
    thread->polled_ns = thread->polled_ns ? thread->polled_ns : now;
    if (now > thread->polled_ns + STEP_NS) {
        uint64_t cpu_ns = thread_cpu_ns();
        thread->spent_ns += thread->spent_ns ? cpu_ns - thread->cpu_ns : STEP_NS;
        thread->cpu_ns = cpu_ns;
        thread->polled_ns = now;
    }
    return thread->spent_ns > (uint64_t)(thread->call ? PROBED_LIMIT_NS : UNPROBED_LIMIT_NS);
}

const char *script_guard_overdue_message(const ScriptThread *thread) {
    return thread->call ? "still running after 1 second, so it was stopped"
                        : "still running after 3 seconds, so it was stopped";
}

static void resume_outside_handler(ScriptThread *thread, CONTEXT *context) {
    context->Rip = (uintptr_t)guest_throw;
    context->Rcx = (uintptr_t)&thread->jump;
}

static void describe_exception(const EXCEPTION_RECORD *record, ScriptFault *fault) {
    const char *what = NULL;
    switch (record->ExceptionCode) {
    case EXCEPTION_GUARD_PAGE:
        fault->tripped_guard = (void *)record->ExceptionInformation[1];
        what = "touched a guard page, through a bad pointer or by using too much stack";
        break;
    case EXCEPTION_ACCESS_VIOLATION:
    case EXCEPTION_IN_PAGE_ERROR:
        guest_format(fault->message, sizeof fault->message, "bad pointer: cannot %s address %p",
                     record->ExceptionInformation[0] == EXCEPTION_READ_FAULT    ? "read"
                     : record->ExceptionInformation[0] == EXCEPTION_WRITE_FAULT ? "write to"
                                                                                : "call",
                     (void *)record->ExceptionInformation[1]);
        return;
    case EXCEPTION_STACK_OVERFLOW:
        fault->overflowed_stack = true;
        what = "stack overflow";
        break;
    case EXCEPTION_INT_DIVIDE_BY_ZERO:
        what = "division by zero";
        break;
    case EXCEPTION_INT_OVERFLOW:
        what = "overflow in a division";
        break;
    default:
        guest_format(fault->message, sizeof fault->message, "exception 0x%08lx", record->ExceptionCode);
        return;
    }
    guest_format(fault->message, sizeof fault->message, "%s", what);
}

LONG script_guard_exception(ScriptThread *thread, EXCEPTION_POINTERS *exception) {
    const EXCEPTION_RECORD *record = exception->ExceptionRecord;
    CONTEXT *context = exception->ContextRecord;
    /* Those of lesser severity are signals, such as a debugger's messages. */
    bool is_fault = record->ExceptionCode >> 31 && !(record->ExceptionFlags & EXCEPTION_NONCONTINUABLE);
    if (!is_fault) {
        return EXCEPTION_CONTINUE_SEARCH;
    }
    thread->fault.kind = FAULT_ERROR;
    thread->fault.line = line_at(thread, context->Rip, context->Rsp);
    describe_exception(record, &thread->fault);
    resume_outside_handler(thread, context);
    return EXCEPTION_CONTINUE_EXECUTION;
}

static bool is_agent_code(uintptr_t address) {
    extern IMAGE_DOS_HEADER __ImageBase;
    const IMAGE_NT_HEADERS *headers = (const void *)((const char *)&__ImageBase + __ImageBase.e_lfanew);
    return address - (uintptr_t)&__ImageBase < headers->OptionalHeader.SizeOfImage;
}

/* With the thread suspended. Lua calls no hook from inside its library, where a pattern can match for ever.
 */
static void interrupt_interpreter(ScriptThread *thread, CONTEXT *context) {
    if (!thread->hooked) {
        thread->engine->start_polling(thread);
    } else if (thread->stuck_ticks >= DEAF_TICKS && is_agent_code(context->Rip)) {
        thread->fault = (ScriptFault){.kind = FAULT_COSTLY,
                                      .line = thread->engine->current_line(thread),
                                      .message = "a library function did not return, so it was stopped"};
        resume_outside_handler(thread, context);
        if (!SetThreadContext(thread->handle, context)) {
            thread->fault.kind = FAULT_NONE;
        }
    }
}

void script_guard_tick(ScriptThread *thread) {
    uint32_t runs = thread->runs, polls = thread->polls;
    bool same_run = thread->running && runs == thread->runs_at_tick;
    thread->stuck_ticks = same_run && polls == thread->polls_at_tick ? thread->stuck_ticks + 1 : 0;
    thread->runs_at_tick = runs;
    thread->polls_at_tick = polls;
    if (!thread->stuck_ticks || !thread->lua || !thread->call || !thread->handle) {
        return;
    }
    DWORD suspensions = SuspendThread(thread->handle);
    if (suspensions == (DWORD)-1) {
        return;
    }
    CONTEXT context = {.ContextFlags = CONTEXT_CONTROL};
    context.ContextFlags |= CONTEXT_INTEGER;
    if (suspensions) {
        thread->stuck_ticks--;
    } else if (GetThreadContext(thread->handle, &context) && thread->runs == runs && thread->lua) {
        interrupt_interpreter(thread, &context);
    }
    ResumeThread(thread->handle);
}
