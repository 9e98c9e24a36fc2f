#include "sampling/user/thread_state.h"

#include "base/file.h"
#include "base/system.h"
#include "base/units.h"
#include "sampling/process/native.h"
#include "symbols/pe/pe.h"
#include "trace/store/wait_reasons.h"

#include <x86intrin.h>

enum { SYSTEM_THREAD_INFORMATION_CLASS = 40, STUB_SIZE = 32, X86_STUB_SIZE = 16 };
enum { STATE_RUNNING = 2, STATE_TERMINATED = 4, STATE_WAITING = 5 };

/* SYSTEM_THREAD_INFORMATION */
typedef struct {
    int64_t kernel_time, user_time, create_time;
    uint32_t wait_time;
    uint64_t start_address, pid, tid;
    int32_t priority, base_priority;
    uint32_t context_switches, state, wait_reason;
} SystemThread;
_Static_assert(sizeof(SystemThread) == 80, "Windows checks the length");

bool thread_state_query(HANDLE thread, ThreadState *state) {
    SystemThread info;
    if (native()->query_thread(thread, SYSTEM_THREAD_INFORMATION_CLASS, &info, sizeof info, NULL) < 0) {
        return false;
    }
    state->activity = info.state == STATE_RUNNING      ? THREAD_IS_RUNNING
                      : info.state == STATE_WAITING    ? THREAD_IS_WAITING
                      : info.state == STATE_TERMINATED ? THREAD_HAS_ENDED
                                                       : THREAD_IS_READY;
    state->context_switches = info.context_switches;
    state->reason = wait_reason_name(info.wait_reason);
    return true;
}

/* A thread's cycles are those of the time-stamp counter, whose rate does not change. It is 0 where they are
 * not counted. */
static double ns_per_cycle;

/* The clock is read between two counts, and again if the thread was interrupted there. */
static void read_both_clocks(int64_t *time_ns, uint64_t *cycles) {
    uint64_t closest = UINT64_MAX;
    for (int attempt = 0; attempt < 8; attempt++) {
        uint64_t before = __rdtsc();
        int64_t now_ns = system_now_ns();
        uint64_t apart = __rdtsc() - before;
        if (apart < closest) {
            closest = apart;
            *time_ns = now_ns;
            *cycles = before + apart / 2;
        }
    }
}

static BOOL CALLBACK measure_cycle(INIT_ONCE *once, void *parameter, void **context) {
    (void)once;
    (void)parameter;
    (void)context;
    int64_t from_ns = 0, to_ns = 0;
    uint64_t from = 0, to = 0;
    if (!native()->wine_version) {
        read_both_clocks(&from_ns, &from);
        while (to_ns - from_ns < NS_PER_MS) {
            read_both_clocks(&to_ns, &to);
        }
        ns_per_cycle = (double)(to_ns - from_ns) / (double)(to - from);
    }
    return TRUE;
}

bool thread_cpu_query(HANDLE thread, ThreadCpu *cpu) {
    enum { NS_PER_UNIT = 100, STEP_NS = 10 * NS_PER_MS };
    static INIT_ONCE measured = INIT_ONCE_STATIC_INIT;
    InitOnceExecuteOnce(&measured, measure_cycle, NULL, NULL);
    uint64_t cycles, created, ended, kernel, user;
    if (ns_per_cycle > 0 && QueryThreadCycleTime(thread, &cycles)) {
        int64_t charged_ns = (int64_t)((double)cycles * ns_per_cycle);
        *cpu = (ThreadCpu){.least_ns = charged_ns, .most_ns = charged_ns};
        return true;
    }
    if (!GetThreadTimes(thread, (FILETIME *)&created, (FILETIME *)&ended, (FILETIME *)&kernel,
                        (FILETIME *)&user) ||
        ended != 0) {
        return false;
    }
    /* Each of the two times is rounded down. At least two thirds of what a hold costs is kernel time. */
    int64_t least_ns = (int64_t)(kernel + user) * NS_PER_UNIT;
    *cpu = (ThreadCpu){least_ns, least_ns + (kernel ? 2 * STEP_NS : STEP_NS), STEP_NS,
                       ((int64_t)user - (int64_t)kernel / 2) * NS_PER_UNIT};
    return true;
}

typedef struct {
    const char *name;
    WaitingCall call;
    uint32_t offsets[2]; /* in its 64-bit DLL and its 32-bit one; 0 if that has no such export */
} Stub;

static Stub ntdll_stubs[] = {
    {"NtWaitForSingleObject", {.reason = "UserRequest"}, {0}},
    {"NtWaitForMultipleObjects", {.reason = "UserRequest"}, {0}},
    {"NtSignalAndWaitForSingleObject", {.reason = "UserRequest"}, {0}},
    {"NtDelayExecution", {.reason = "DelayExecution"}, {0}},
    {"NtWaitForAlertByThreadId", {.reason = "WrAlertByThreadId"}, {0}},
    {"NtWaitForKeyedEvent", {.reason = "WrKeyedEvent"}, {0}},
    {"NtReleaseKeyedEvent", {.reason = "WrKeyedEvent"}, {0}},
    {"NtRemoveIoCompletion", {.reason = "WrQueue"}, {0}},
    {"NtRemoveIoCompletionEx", {.reason = "WrQueue"}, {0}},
    {"NtWaitForWorkViaWorkerFactory", {.reason = "WrQueue"}, {0}},
    {"NtWaitForDebugEvent", {.reason = "Executive"}, {0}},
    {"NtAlpcSendWaitReceivePort", {.reason = "WrLpcReply"}, {0}},
    {"NtReadFile", {"Executive", .may_work = true}, {0}},
    {"NtWriteFile", {"Executive", .may_work = true}, {0}},
    {"NtFlushBuffersFile", {"Executive", .may_work = true}, {0}},
    {"NtLockFile", {"Executive", .may_work = true}, {0}},
    {"NtDeviceIoControlFile", {"Executive", .may_work = true}, {0}},
    {"NtFsControlFile", {"Executive", .may_work = true}, {0}},
    {"LdrInitializeThunk", {.yields = true}, {0}},
    {"RtlUserThreadStart", {.yields = true}, {0}},
    {"NtContinue", {.yields = true}, {0}},
    {"NtCreateThreadEx", {.yields = true}, {0}},
    {"NtResumeThread", {.yields = true}, {0}},
    {"NtQueryInformationThread", {.yields = true}, {0}},
    {"NtTerminateThread", {.yields = true}, {0}},
    {"NtCreateEvent", {.yields = true}, {0}},
    {"NtCreateMutant", {.yields = true}, {0}},
    {"NtCreateSemaphore", {.yields = true}, {0}},
    {"NtDuplicateObject", {.yields = true}, {0}},
    {"NtClose", {.yields = true}, {0}},
    {"NtResetEvent", {.yields = true}, {0}},
    {"NtSetEvent", {.yields = true}, {0}},
    {"NtReleaseMutant", {.yields = true}, {0}},
    {"NtReleaseSemaphore", {.yields = true}, {0}},
    {"NtSetIoCompletion", {.yields = true}, {0}},
    {"NtAlertThreadByThreadId", {.yields = true}, {0}},
};

static Stub win32u_stubs[] = {
    {"NtUserGetMessage", {.reason = "WrUserRequest"}, {0}},
    {"NtUserWaitMessage", {.reason = "WrUserRequest"}, {0}},
    {"NtUserMsgWaitForMultipleObjectsEx", {.reason = "UserRequest"}, {0}},
    {"NtUserWaitForInputIdle", {.reason = "UserRequest"}, {0}},
    {"NtUserMessageCall", {"WrUserRequest", .may_work = true}, {0}},
};

typedef struct {
    const char *path_end;
    Stub *stubs;
    size_t count;
    INIT_ONCE located[2];
} StubLibrary;

typedef struct {
    const StubLibrary *library;
    const LiveImage *image;
} StubSearch;

static BOOL CALLBACK locate_stubs(INIT_ONCE *once, void *parameter, void **context) {
    (void)once;
    (void)context;
    const StubSearch *search = parameter;
    ByteSpan file = {0};
    PeImage image;
    bool is_open =
        file_map(search->image->identity.path, &file, NULL) && pe_open(&image, file, PE_LAYOUT_FILE, NULL);
    for (size_t i = 0; is_open && i < search->library->count; i++) {
        Stub *stub = &search->library->stubs[i];
        PeExport found;
        stub->offsets[search->image->is_32_bit] =
            pe_find_export(&image, str_from(stub->name), &found) ? found.rva : 0;
    }
    file_unmap(&file);
    return TRUE;
}

WaitingCall thread_waiting_call(CodeMap *code, uint64_t rip, int64_t time_ns) {
    static StubLibrary libraries[] = {
        {.path_end = "\\ntdll.dll", ntdll_stubs, COUNT_OF(ntdll_stubs)},
        {.path_end = "\\win32u.dll", win32u_stubs, COUNT_OF(win32u_stubs)},
    };
    const CodeRegion *region = code_map_find(code, rip, time_ns);
    for (size_t i = 0; region && i < COUNT_OF(libraries); i++) {
        StubLibrary *library = &libraries[i];
        if (!str_ends_with_nocase(str_from(region->image.identity.path), str_from(library->path_end))) {
            continue;
        }
        bool is_32_bit = region->image.is_32_bit;
        InitOnceExecuteOnce(&library->located[is_32_bit], locate_stubs,
                            &(StubSearch){library, &region->image}, NULL);
        for (const Stub *stub = library->stubs; stub < library->stubs + library->count; stub++) {
            uint32_t offset = stub->offsets[is_32_bit];
            if (offset && rip - region->base - offset < (is_32_bit ? X86_STUB_SIZE : STUB_SIZE)) {
                return stub->call;
            }
        }
    }
    return (WaitingCall){0};
}
