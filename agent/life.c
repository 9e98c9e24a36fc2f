/* The agent's life: loaded once and never unloaded, it serves one recording at a time. Its own thread
 * waits for the recorder to finish or die, and then puts everything back. */
#include "agent/call/calibrate.h"
#include "agent/call/call.h"
#include "agent/call/moved_faults.h"
#include "agent/call/stack_walk.h"
#include "agent/patch/patcher.h"
#include "agent/patch/pause.h"
#include "agent/requests.h"
#include "agent/runtime/held_threads.h"
#include "agent/runtime/shield.h"
#include "agent/runtime/target_memory.h"
#include "agent/script/host.h"

#include <winternl.h>

enum { SERVICE_STACK_SIZE = 1 << 20 };
enum { TICK_MS = 100, HANDOVER_TRIES = 500, QUIET_TRIES = 300, TRY_MS = 10, THREAD_AM_I_LAST = 12 };

static atomic_bool is_in_use;
static uint32_t recordings_so_far;
static atomic_bool scripts_have_ended;
/* The program's main thread, until the service thread has started; otherwise 0. */
static _Atomic DWORD thread_to_hold;
static HANDLE _Atomic last_exited_thread;

static void close_handles(const AgentStart *start) {
    const HANDLE handles[] = {start->requested, start->answered, start->detach,
                              start->section,   start->recorder, start->changed};
    for (size_t i = 0; i < ARRAYSIZE(handles); i++) {
        CloseHandle(handles[i]);
    }
}

static void remember_exited_thread(HANDLE thread) {
    HANDLE earlier = atomic_exchange(&last_exited_thread, thread);
    if (earlier) {
        CloseHandle(earlier);
    }
}

static void run_end_handlers(void *unused) {
    (void)unused;
    script_host_end();
}

static void end_scripts(void) {
    if (requests_script_plan() && !atomic_exchange(&scripts_have_ended, true)) {
        shield_call(run_end_handlers, NULL);
    }
}

static bool agent_is_running_elsewhere(void) {
    Pause pause;
    if (!pause_begin(&pause)) {
        return true;
    }
    bool is_running = any_lane_is_busy();
    for (size_t i = 0; i < pause.count; i++) {
        is_running |= pause.threads[i].rip - (uint64_t)&__ImageBase < agent_image_size();
    }
    pause_end(&pause);
    return is_running;
}

static bool await_quiet(void) {
    for (int attempt = 0; attempt < QUIET_TRIES; attempt++) {
        if (!agent_is_running_elsewhere()) {
            return true;
        }
        Sleep(attempt < 10 ? 1 : TRY_MS);
    }
    return false;
}

/* No probe is in, and no thread is running the agent's code. */
static void forget_recording(void) {
    fault_handler_remove();
    moved_faults_stop();
    lanes_forget();
    held_threads_forget();
    stack_walk_forget();
    if (recording.ring) {
        UnmapViewOfFile(recording.ring);
    }
    is_in_use = false;
}

static void detach(void) {
    requests_stop();
    recording.id = 0; /* not before: as long as a patch is in, a thread may have to be resumed in its copy */
    bool is_quiet = await_quiet();
    end_scripts();
    request_detached();
    remember_exited_thread(NULL);
    if (!is_quiet) {
        return; /* some thread may yet touch the ring or a plan, so they stay, and the agent stays in use */
    }
    if (requests_script_plan()) {
        script_host_stop();
        VirtualFree(requests_script_plan(), 0, MEM_RELEASE);
    }
    patcher_free_plans();
    close_handles(&recording.start);
    forget_recording();
}

/* A process ends when its last thread does, with that thread's exit code; ours must not hold it open. */
static bool outlived_the_program(DWORD *exit_code) {
    ULONG is_last = 0;
    NtQueryInformationThread(GetCurrentThread(), (THREADINFOCLASS)THREAD_AM_I_LAST, &is_last, sizeof is_last,
                             NULL);
    if (is_last && last_exited_thread) {
        GetExitCodeThread(last_exited_thread, exit_code);
    }
    return is_last;
}

static DWORD serve(void) {
    enum { CHANGED = WAIT_OBJECT_0 + 2 };
    const HANDLE awaited[] = {recording.start.detach, recording.start.recorder, recording.start.changed};
    DWORD exit_code = 0;
    for (;;) {
        DWORD woken = WaitForMultipleObjects(ARRAYSIZE(awaited), awaited, FALSE, TICK_MS);
        if ((woken != WAIT_TIMEOUT && woken != CHANGED) || outlived_the_program(&exit_code)) {
            break;
        }
        if (woken == CHANGED) {
            request_change();
        }
        if (requests_script_plan()) {
            script_host_tick();
        }
    }
    detach();
    return exit_code;
}

static DWORD WINAPI service_main(void *unused) {
    (void)unused;
    lane_claim_for_agent();
    thread_to_hold = 0;
    return serve();
}

static void publish_service_thread(DWORD tid) {
    ((Mailbox *)recording.ring->mailbox)->service_tid = recording.service_tid = tid;
}

static bool is_in_native_program(uint64_t address) {
    const Plan *plan = patcher_plan_holding(address);
    return plan && address >= (uint64_t)plan->code + plan->natives_begin &&
           address < (uint64_t)plan->code + plan->natives_end;
}

static LONG on_exception(EXCEPTION_POINTERS *exception) {
    if (is_in_native_program(exception->ContextRecord->Rip) && read_fault_recover(exception)) {
        return EXCEPTION_CONTINUE_EXECUTION;
    }
    moved_fault_show_original(exception);
    request_thread_name(exception->ExceptionRecord);
    return script_host_exception(exception);
}

static void await_service_thread(void *unused) {
    enum { PEB_LOADER_LOCK = 0x110, MOST_TRIES = 2000 };
    (void)unused;
    const CRITICAL_SECTION *lock = *(CRITICAL_SECTION **)(TEB_FIELD(uint64_t, TEB_PEB) + PEB_LOADER_LOCK);
    if ((uintptr_t)lock->OwningThread == GetCurrentThreadId()) {
        return; /* a DllMain has handled an exception, and no thread can start yet */
    }
    for (int attempt = 0; thread_to_hold && attempt < MOST_TRIES; attempt++) {
        Sleep(1);
    }
    thread_to_hold = 0;
}

/* The main thread leaves the loader for the entry point through NtContinue(). It is held there until the
 * program's DLLs have been told of the service thread, so that this does not race with main(). */
static void on_resuming(CONTEXT *context) {
    moved_fault_resume(context);
    Lane *lane = thread_to_hold == TEB_FIELD(uint32_t, TEB_THREAD_ID) ? calls_suspend() : NULL;
    if (lane) {
        shield_call(await_service_thread, NULL);
        lane_set_busy(lane, false);
    }
}

static DWORD begin_recording(const AgentStart *start) {
    if (start->size != AGENT_START_SIZE) {
        return AGENT_ERROR_OTHER_VERSION;
    }
    if (!patcher_prepare()) {
        return AGENT_ERROR_UNSUPPORTED;
    }
    /* The last recorder may have only just gone. */
    for (int attempt = 0; atomic_exchange(&is_in_use, true); attempt++) {
        if (attempt == HANDOVER_TRIES) {
            return AGENT_ERROR_IN_USE;
        }
        Sleep(TRY_MS);
    }
    recording.upcalls = (Upcalls){.script_enter = script_host_enter,
                                  .script_leave = script_host_leave,
                                  .exception = on_exception,
                                  .resuming = on_resuming,
                                  .child_created = request_child};
    RingHeader *ring = recording.ring =
        MapViewOfFile(start->section, FILE_MAP_READ | FILE_MAP_WRITE, 0, 0, 0);
    if (!ring || !fault_handler_put_first() || !moved_faults_start()) {
        DWORD error = ring ? ERROR_NOT_ENOUGH_MEMORY : GetLastError();
        forget_recording();
        return error;
    }
    shield_prepare();
    scripts_have_ended = false;
    recording.service_tid = 0;
    recording.state = &ring->state;
    recording.start = *start;
    recording.uses_tsc = ring->uses_tsc;
    ring->address = (uint64_t)ring;
    *(Mailbox *)ring->mailbox = (Mailbox){.recording = ++recordings_so_far,
                                          .image_base = (uint64_t)&__ImageBase,
                                          .image_size = agent_image_size(),
                                          .enter_routine = (uint64_t)stub_enter,
                                          .forwarders_begin = (uint64_t)forwarders_begin,
                                          .forwarders_end = (uint64_t)forwarders_end,
                                          .leave_routine = (uint64_t)stub_leave,
                                          .watch_entry_routine = (uint64_t)stub_watch_entry,
                                          .watch_exit_routine = (uint64_t)stub_watch_exit,
                                          .hit_routine = (uint64_t)stub_hit,
                                          .count_routine = (uint64_t)stub_count,
                                          .read_routine = (uint64_t)target_read_unchecked,
                                          .read_text_routine = (uint64_t)target_read_text_unchecked,
                                          .unwind_handler = (uint64_t)call_unwind};
    recording.id = recordings_so_far;
    calibrate();
    return ERROR_SUCCESS;
}

static DWORD report_failure(AgentStart *start, DWORD error) {
    AgentStart handles = *start;
    start->error = error;
    SetEvent(handles.requested);
    if (error != AGENT_ERROR_OTHER_VERSION) {
        close_handles(&handles);
    }
    return error;
}

static void install_probes(void) {
    if (!requests_start()) {
        SetEvent(recording.start.detach);
    }
}

/* The loader may still be initialising the process, and lets no other thread run until it has. So nothing
 * here waits for the service thread. */
static DWORD start_on_main_thread(AgentStart *start) {
    DWORD tid = 0;
    HANDLE thread = CreateThread(NULL, SERVICE_STACK_SIZE, service_main, NULL,
                                 CREATE_SUSPENDED | STACK_SIZE_PARAM_IS_A_RESERVATION, &tid);
    if (!thread) {
        recording.id = 0;
        forget_recording();
        return report_failure(start, AGENT_ERROR_NO_THREAD);
    }
    publish_service_thread(tid);
    Lane *lane = calls_suspend();
    install_probes();
    thread_to_hold = GetCurrentThreadId();
    ResumeThread(thread);
    CloseHandle(thread);
    lane_set_busy(lane, false);
    return ERROR_SUCCESS;
}

__declspec(dllexport) DWORD WINAPI sonde_agent_start(AgentStart *start);

/* `start` is the recorder's again once it has had an answer or an error. */
DWORD WINAPI sonde_agent_start(AgentStart *start) {
    DWORD error = begin_recording(start);
    if (error) {
        return report_failure(start, error);
    }
    if (!start->has_own_thread) {
        return start_on_main_thread(start);
    }
    lane_claim_for_agent();
    publish_service_thread(GetCurrentThreadId());
    install_probes();
    return serve();
}

/* The recorder has made the agent an import of the program's (injector/process/agent_import.h). */
static void start_as_import(void) {
    uint8_t *base = (uint8_t *)GetModuleHandleW(NULL);
    const IMAGE_NT_HEADERS *headers = (const void *)(base + ((const IMAGE_DOS_HEADER *)base)->e_lfanew);
    DWORD table = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
    for (const IMAGE_IMPORT_DESCRIPTOR *dll = (const void *)(base + table);
         table && dll->Name && dll->FirstThunk; dll++) {
        AgentImport *import = (AgentImport *)(base + dll->FirstThunk - offsetof(AgentImport, imported));
        if (dll->FirstThunk >= headers->OptionalHeader.SizeOfImage &&
            import->imported[0] == (uint64_t)sonde_agent_start) {
            sonde_agent_start(&import->start);
        }
    }
}

static void on_thread_exit(void) {
    calls_abandon();
    Lane *lane = recording.id ? calls_suspend() : NULL;
    HANDLE thread = NULL;
    if (lane) {
        DuplicateHandle(GetCurrentProcess(), GetCurrentThread(), GetCurrentProcess(), &thread,
                        THREAD_QUERY_LIMITED_INFORMATION, FALSE, 0);
        remember_exited_thread(thread);
        lane_set_busy(lane, false);
    }
}

static void on_process_exit(void) {
    Lane *lane = recording.id ? calls_suspend() : NULL;
    if (lane) {
        end_scripts();
        lane_set_busy(lane, false);
    }
}

BOOL WINAPI DllMain(HINSTANCE module, DWORD reason, void *reserved);

BOOL WINAPI DllMain(HINSTANCE module, DWORD reason, void *reserved) {
    (void)module;
    bool is_static_import = reserved != NULL;
    if (reason == DLL_PROCESS_ATTACH && is_static_import) {
        start_as_import();
    } else if (reason == DLL_THREAD_DETACH) {
        on_thread_exit();
    } else if (reason == DLL_PROCESS_DETACH) {
        on_process_exit();
    }
    return TRUE;
}
