#include "agent/requests.h"

#include "agent/call/calibrate.h"
#include "agent/call/call.h"
#include "agent/call/stack_walk.h"
#include "agent/patch/patcher.h"
#include "agent/runtime/held_threads.h"
#include "agent/runtime/shield.h"
#include "agent/script/c/engine.h"
#include "agent/script/host.h"
#include "agent/script/lua/engine.h"

#include <winternl.h>

/* Long enough to fetch a PDB, yet a stuck recorder cannot stop the program for good. */
enum { ANSWER_TIMEOUT_MS = 60000, DLL_LOADED = 1 };

typedef struct {
    ULONG flags;
    const UNICODE_STRING *path, *name;
    void *base;
    ULONG size;
} DllNotice;

typedef void(NTAPI *DllCallback)(ULONG reason, const DllNotice *notice, void *context);
typedef NTSTATUS(NTAPI *RegisterDllCallback)(ULONG flags, DllCallback callback, void *context, void **cookie);
typedef NTSTATUS(NTAPI *UnregisterDllCallback)(void *cookie);

/* Guards the mailbox and the patcher. Its holder never takes the loader's lock. */
static SRWLOCK lock = SRWLOCK_INIT;
static bool is_open;
static void *dll_cookie;
static BOOLEAN(NTAPI *process_is_ending)(void);
static void *script_plan;

static Mailbox *mailbox(void) {
    return (Mailbox *)recording.ring->mailbox;
}

static uint32_t post(RequestKind kind) {
    mailbox()->kind = kind;
    uint32_t number = ++mailbox()->asked;
    SetEvent(recording.start.requested);
    return number;
}

static bool ask(RequestKind kind, DWORD timeout_ms) {
    const HANDLE awaited[] = {recording.start.answered, recording.start.recorder, recording.start.detach};
    uint32_t number = post(kind);
    while (mailbox()->answered != number) {
        if (WaitForMultipleObjects(ARRAYSIZE(awaited), awaited, FALSE, timeout_ms) != WAIT_OBJECT_0) {
            return false;
        }
    }
    return true;
}

/* A call that is timed at its exits is under way, or some thread may be about to open one. */
static bool exits_are_needed(const Pause *pause) {
    bool is_needed = calls_await_exit();
    for (size_t i = 0; i < pause->count; i++) {
        uint64_t rip = pause->threads[i].rip;
        is_needed |= rip - (uint64_t)&__ImageBase < agent_image_size() || patcher_plan_holding(rip);
    }
    return is_needed;
}

/* Does what the last answer says. */
static void install(void) {
    Plan *plans = mailbox()->plans;
    for (const Plan *plan = plans; plan; plan = plan->next) {
        for (size_t i = 0; i < plan->action_count; i++) {
            if (plan->actions[i].kind == ACTION_SCRIPT) {
                script_host_prepare(plan->actions[i].code);
            }
        }
    }
    PatchSwitch *switches = mailbox()->switches;
    patcher_switch(switches, mailbox()->switch_count);
    mailbox()->switches = NULL;
    mailbox()->switch_count = 0;
    if (switches) {
        VirtualFree(switches, 0, MEM_RELEASE);
    }
    mailbox()->pause_ns = patcher_install(plans, exits_are_needed);
    ask(REQUEST_INSTALLED, ANSWER_TIMEOUT_MS);
}

static void report_dll(bool is_loaded, uint64_t base) {
    AcquireSRWLockExclusive(&lock);
    mailbox()->module_base = base;
    if (!is_loaded) {
        patcher_forget_module(base);
    }
    patcher_release_unloaded(lanes_need_code);
    if (is_open && ask(is_loaded ? REQUEST_MODULE : REQUEST_UNLOADED, ANSWER_TIMEOUT_MS) &&
        (mailbox()->plans || mailbox()->switches)) {
        install();
    }
    ReleaseSRWLockExclusive(&lock);
}

/* Runs under the loader's lock, before any code of a new DLL has. */
static void NTAPI on_dll(ULONG reason, const DllNotice *notice, void *context) {
    (void)context;
    DWORD last_error = TEB_FIELD(uint32_t, TEB_LAST_ERROR);
    Lane *lane = calls_suspend();
    if (reason == DLL_LOADED && !lane) {
        return; /* a script's own load */
    }
    /* At the end the other threads are gone, and one may have died holding the lock. */
    if (!process_is_ending || !process_is_ending()) {
        report_dll(reason == DLL_LOADED, (uint64_t)notice->base);
    }
    if (reason != DLL_LOADED) {
        stack_walk_forget();
    }
    if (lane) {
        lane_set_busy(lane, false);
    }
    TEB_FIELD(uint32_t, TEB_LAST_ERROR) = last_error;
}

static void *ntdll_function(const char *name) {
    return (void *)GetProcAddress(GetModuleHandleW(L"ntdll.dll"), name);
}

static bool ask_alone(RequestKind kind, DWORD timeout_ms) {
    AcquireSRWLockExclusive(&lock);
    bool answered = ask(kind, timeout_ms);
    ReleaseSRWLockExclusive(&lock);
    return answered;
}

static void start_scripts(void *plan) {
    static const ScriptEngines engines = {
        {[LANGUAGE_LUA] = &script_lua_engine, [LANGUAGE_C] = &script_c_engine}};
    script_host_start(plan, mailbox()->script_plan_size, &engines);
}

bool requests_start(void) {
    /* Scripts start before any probe can call them, and outside the lock, since they may load a DLL. */
    script_plan = NULL;
    if (!ask_alone(REQUEST_SCRIPTS, INFINITE)) {
        return false;
    }
    if (mailbox()->script_plan) {
        shield_call(start_scripts, mailbox()->script_plan);
        script_plan = mailbox()->script_plan;
    }
    calibrate();
    process_is_ending = (BOOLEAN(NTAPI *)(void))ntdll_function("RtlDllShutdownInProgress");
    /* Watch first and list after, so that no DLL falls between the two. */
    RegisterDllCallback register_callback = (RegisterDllCallback)ntdll_function("LdrRegisterDllNotification");
    if (!register_callback || register_callback(0, on_dll, NULL, &dll_cookie) < 0) {
        return false;
    }
    AcquireSRWLockExclusive(&lock);
    is_open = ask(REQUEST_START, INFINITE);
    if (is_open) {
        calibrate();
        install();
    }
    ReleaseSRWLockExclusive(&lock);
    return is_open;
}

void *requests_script_plan(void) {
    return script_plan;
}

void request_change(void) {
    AcquireSRWLockExclusive(&lock);
    if (is_open && ask(REQUEST_CHANGE, ANSWER_TIMEOUT_MS)) {
        install();
    }
    ReleaseSRWLockExclusive(&lock);
}

/* For a probe. If the program has suspended the lock's holder, the request is counted as lost instead. */
static bool lock_in_probe(void) {
    enum { MOST_TRIES = 20 };
    for (int attempt = 0; threads_held; attempt++) {
        if (TryAcquireSRWLockExclusive(&lock)) {
            return true;
        }
        if (attempt == MOST_TRIES) {
            recording.ring->lost_events++;
            return false;
        }
        Sleep(1);
    }
    AcquireSRWLockExclusive(&lock);
    return true;
}

void request_child(uint32_t pid, uint32_t tid) {
    if (!lock_in_probe()) {
        return;
    }
    if (is_open) {
        mailbox()->pid = pid;
        mailbox()->tid = tid;
        ask(REQUEST_CHILD, ANSWER_TIMEOUT_MS);
    }
    ReleaseSRWLockExclusive(&lock);
}

void request_thread_name(const EXCEPTION_RECORD *exception) {
    uint32_t tid = exception_named_thread(exception, TEB_FIELD(uint32_t, TEB_THREAD_ID));
    DWORD last_error = TEB_FIELD(uint32_t, TEB_LAST_ERROR);
    Lane *lane = tid && recording.id ? calls_suspend() : NULL;
    if (!lane) {
        return;
    }
    if (lock_in_probe()) {
        if (is_open) {
            mailbox()->tid = tid;
            mailbox()->name_address = exception->ExceptionInformation[1];
            ask(REQUEST_THREAD_NAME, ANSWER_TIMEOUT_MS);
        }
        ReleaseSRWLockExclusive(&lock);
    }
    lane_set_busy(lane, false);
    TEB_FIELD(uint32_t, TEB_LAST_ERROR) = last_error;
}

void requests_stop(void) {
    AcquireSRWLockExclusive(&lock);
    is_open = false;
    patcher_restore();
    ReleaseSRWLockExclusive(&lock);
    if (dll_cookie) {
        ((UnregisterDllCallback)ntdll_function("LdrUnregisterDllNotification"))(dll_cookie);
        dll_cookie = NULL;
    }
}

void request_detached(void) {
    post(REQUEST_DETACHED);
}
