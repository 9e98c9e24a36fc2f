/* guard.h: runs a handler so that whatever it does wrong costs that handler alone.
 *
 * A handler runs on the thread's own stack if plenty is left, else on a spare one. It is stopped by a jump
 * out of it: from the exception handler after a bad pointer or a division by zero, and from a poll once it
 * has run too long or too deep. C scripts poll in every loop and function. Lua polls through a hook that
 * would slow it down, so the hook is set only when a handler is found running at two ticks in a row. */
#ifndef AGENT_SCRIPT_GUARD_H
#define AGENT_SCRIPT_GUARD_H

#include "agent/script/engine.h"
#include "agent/script/thread.h"

enum {
    SCRIPT_OWN_STACK = 192 << 10, /* how far above its stack_floor a handler starts */
    STACK_RESERVE = 64 << 10,     /* for the API, and for Windows to dispatch an exception */
    NEEDED_STACK = SCRIPT_OWN_STACK + STACK_RESERVE
};

/* The rare parts of script_guard_run(). */
bool script_guard_run_on_spare_stack(ScriptThread *thread, ScriptBody *body);
void script_guard_clean_up(ScriptThread *thread);

/* False if the body was stopped. A body can also fill in thread->fault and return. */
static ALWAYS_INLINE bool script_guard_run(ScriptThread *thread, ScriptBody *body) {
    thread->polled_ns = thread->spent_ns = 0;
    bool returned = false;
    uintptr_t here = (uintptr_t)&returned;
    if (LIKELY(here > __readgsqword(TEB_STACK_END) + NEEDED_STACK && here < __readgsqword(TEB_STACK_BASE) &&
               here >= __readgsqword(TEB_STACK_LIMIT))) {
        thread->stack_floor = here - SCRIPT_OWN_STACK;
        returned = guest_try(thread, NULL, (GuestBody *)body, &thread->jump, NULL);
    } else {
        returned = script_guard_run_on_spare_stack(thread, body);
    }
    if (UNLIKELY(!returned)) {
        script_guard_clean_up(thread);
    }
    return returned;
}

/* Stops the running handler. */
_Noreturn void script_guard_fail(ScriptThread *thread, FaultKind kind, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Call it now and then. It leaves out the time for which a thread was suspended or had no processor. */
bool script_guard_is_overdue(ScriptThread *thread);
const char *script_guard_overdue_message(const ScriptThread *thread);

LONG script_guard_exception(ScriptThread *thread, EXCEPTION_POINTERS *exception);
void script_guard_tick(ScriptThread *thread);

#endif
