/* Finds the thread and the handler, runs the handler under guard, and counts its faults. */
#include "agent/script/host.h"

#include "agent/script/guard.h"
#include "agent/script/results.h"
#include "agent/script/store.h"
#include "scripts/guest/numbers.h"

enum { MOST_FAULTS = 10, MOST_COSTLY_FAULTS = 2 };

static const ScriptEngines *engines;
static const ScriptPlan *plan;
static const PlanScript *scripts;
static const PlanHandler *handlers;
static _Atomic bool active;
static bool watches_exceptions;
/* End and exception handlers see the target's types and globals through a binding that has run. */
static const ScriptBinding *first_bindings[SCRIPT_MOST_SCRIPTS];

static const ScriptEngine *engine_of(uint32_t script) {
    return engines->by_language[scripts[script].language];
}

static void discard(ScriptThread *thread, uint32_t script) {
    if (engine_of(script)->discard) {
        engine_of(script)->discard(thread, script);
    }
}

static COLD void report_fault(ScriptThread *thread) {
    ScriptFault *fault = &thread->fault;
    HandlerRecord *record = &script_handler_records[thread->handler];
    const PlanHandler *handler = &handlers[thread->handler];
    uint64_t faults = atomic_fetch_add((_Atomic uint64_t *)&record->faults, 1) + 1;
    if (faults == 1 && fault->has_place) {
        guest_format(record->first_fault, sizeof record->first_fault, "%s", fault->message);
    } else if (faults == 1) {
        guest_format(record->first_fault, sizeof record->first_fault, "%s:%u: %s",
                     blob_text(plan, scripts[handler->script].file),
                     fault->line ? fault->line : handler->line, fault->message);
    }
    if (faults >= (fault->kind == FAULT_COSTLY ? MOST_COSTLY_FAULTS : MOST_FAULTS)) {
        record->switched_off = true;
    }
    *fault = (ScriptFault){0};
}

static ALWAYS_INLINE void run_handler(ScriptThread *thread, int32_t handler, const ScriptBinding *binding,
                                      const ScriptCall *call) {
    /* script_host_end() clears `active` and then looks at `running`. */
    thread->running = true;
    atomic_signal_fence(memory_order_seq_cst);
    if (active || !call) {
        thread->runs++;
        thread->handler = handler;
        thread->script = binding->script;
        thread->binding = binding;
        thread->call = call;
        thread->engine = engine_of(binding->script);
        if (!script_guard_run(thread, thread->engine->run)) {
            discard(thread, binding->script);
        }
        if (thread->fault.kind != FAULT_NONE) {
            report_fault(thread);
        }
    }
    thread->running = false;
}

static void discard_all(ScriptThread *thread) {
    for (uint32_t script = 0; script < BLOB_COUNT(plan->scripts, PlanScript); script++) {
        discard(thread, script);
    }
}

static NOINLINE ScriptThread *adopt_thread(void) {
    bool inherited = false;
    ScriptThread *thread = script_thread_adopt(&inherited);
    if (!thread) {
        script_results_lose_call();
    } else if (inherited) {
        discard_all(thread);
    }
    return thread;
}

/* NULL if no handler may run on this thread now. */
static inline ScriptThread *idle_thread(void) {
    if (!active) {
        return NULL;
    }
    ScriptThread *thread = script_thread_current();
    thread = thread ? thread : adopt_thread();
    return thread && !thread->running ? thread : NULL;
}

static ALWAYS_INLINE void run_probed(int32_t handler, const ScriptBinding *binding, const ScriptCall *call) {
    ScriptThread *thread = handler == SCRIPT_NO_HANDLER ? NULL : idle_thread();
    if (thread && !script_handler_records[handler].switched_off) {
        run_handler(thread, handler, binding, call);
    }
}

void script_host_enter(const void *binding, const ScriptCall *call) {
    const ScriptBinding *bound = binding;
    if (!first_bindings[bound->script]) {
        first_bindings[bound->script] = bound;
    }
    if (bound->uses_saved) {
        memset(call->carried, 0, C_SAVED_SLOTS * sizeof *call->carried);
    }
    run_probed(bound->enter, bound, call);
}

void script_host_leave(const void *binding, const ScriptCall *call) {
    const ScriptBinding *bound = binding;
    run_probed(bound->leave, bound, call);
}

static void run_unprobed(ScriptThread *thread, ScriptMoment moment, const ScriptCall *call) {
    for (int32_t i = 0; i < (int32_t)BLOB_COUNT(plan->handlers, PlanHandler); i++) {
        if (handlers[i].moment != moment || script_handler_records[i].switched_off) {
            continue;
        }
        const ScriptBinding *own = blob_at(plan, scripts[handlers[i].script].binding);
        const ScriptBinding *probed = first_bindings[handlers[i].script];
        const ScriptEngine *engine = engine_of(handlers[i].script);
        bool own_has_code = engine->has_code && engine->has_code(own, i);
        run_handler(thread, i, probed && !own_has_code ? probed : own, call);
    }
}

static void run_begin_handlers(ScriptThread *thread) {
    run_unprobed(thread, MOMENT_BEGIN, NULL);
}

static void run_end_handlers(ScriptThread *thread) {
    run_unprobed(thread, MOMENT_END, NULL);
}

static void prepare(const ScriptBinding *binding) {
    if (engine_of(binding->script)->prepare) {
        engine_of(binding->script)->prepare(binding);
    }
}

void script_host_prepare(const void *binding) {
    if (active) {
        prepare(binding);
    }
}

void script_host_start(const void *blob, size_t size, const ScriptEngines *all_engines) {
    engines = all_engines;
    if (size < sizeof *plan || !script_results_start(blob)) {
        return;
    }
    plan = blob;
    scripts = blob_at(plan, plan->scripts);
    handlers = blob_at(plan, plan->handlers);
    watches_exceptions = false;
    for (size_t i = 0; i < BLOB_COUNT(plan->handlers, PlanHandler); i++) {
        watches_exceptions |= handlers[i].moment == MOMENT_EXCEPTION;
    }
    for (size_t i = 0; i < COUNT_OF(engines->by_language); i++) {
        engines->by_language[i]->start(plan);
    }
    for (size_t i = 0; i < BLOB_COUNT(plan->scripts, PlanScript); i++) {
        prepare(blob_at(plan, scripts[i].binding));
    }
    script_store_open();
    script_thread_with_first(run_begin_handlers);
    active = true;
}

void script_host_tick(void) {
    for (ScriptThread *thread = script_thread_newest(); thread; thread = thread->older) {
        script_guard_tick(thread);
    }
}

void script_host_end(void) {
    if (atomic_exchange(&active, false)) {
        FlushProcessWriteBuffers();
        script_thread_with_first(run_end_handlers);
    }
}

void script_host_stop(void) {
    active = false;
    for (ScriptThread *thread = script_thread_newest(); thread; thread = thread->older) {
        discard_all(thread);
    }
    script_threads_free();
    script_store_close();
    for (size_t i = 0; i < COUNT_OF(engines->by_language); i++) {
        if (engines->by_language[i]->stop) {
            engines->by_language[i]->stop();
        }
    }
    script_results_stop();
    memset((void *)first_bindings, 0, sizeof first_bindings);
}

/* An exception is shown to scripts as a call with its code, its address, its record and its context. */
static void run_exception_handlers(void *pointers) {
    const EXCEPTION_POINTERS *exception = pointers;
    const EXCEPTION_RECORD *record = exception->ExceptionRecord;
    uint64_t carried[SCRIPT_CARRIED_SLOTS] = {0};
    CallState state = {.registers = {record->ExceptionCode, (uintptr_t)record->ExceptionAddress,
                                     (uintptr_t)record, (uintptr_t)exception->ContextRecord},
                       .tid = script_thread_id(),
                       .last_error = GetLastError()};
    ScriptThread *thread = idle_thread();
    if (thread) {
        thread->exception = exception->ContextRecord;
        run_unprobed(thread, MOMENT_EXCEPTION, &(ScriptCall){&state, carried});
        thread->exception = NULL;
    }
}

LONG script_host_exception(EXCEPTION_POINTERS *exception) {
    ScriptThread *thread = script_thread_current();
    if (thread && thread->running) {
        return script_guard_exception(thread, exception);
    }
    if (active && watches_exceptions) {
        agent_run_as_handler(run_exception_handlers, exception);
    }
    return EXCEPTION_CONTINUE_SEARCH;
}
