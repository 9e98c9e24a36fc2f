#include "sampling/user/resume_guard.h"

#include "base/memory.h"
#include "base/system.h"
#include "base/utf.h"
#include "sampling/process/native.h"

#include <stdatomic.h>

typedef struct {
    uint32_t recorder_pid;
    _Atomic uint64_t
        holds[RESUME_GUARD_SLOTS]; /* a thread's id, and above it the suspensions that are not ours */
} SharedState;

struct ResumeGuard {
    HANDLE section, process;
    SharedState *shared;
};

static bool create_shared_state(ResumeGuard *guard, const char *name) {
    wchar_t *wide_name = utf16_from_utf8(str_from(name));
    guard->section =
        CreateFileMappingW(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, 0, sizeof(SharedState), wide_name);
    if (guard->section && GetLastError() != ERROR_ALREADY_EXISTS) {
        guard->shared = MapViewOfFile(guard->section, FILE_MAP_WRITE, 0, 0, 0);
    }
    free(wide_name);
    if (guard->shared) {
        guard->shared->recorder_pid = GetCurrentProcessId();
    }
    return guard->shared != NULL;
}

/* It has no console and, where allowed, no job, so that what ends the recorder does not end it too. */
static bool start_process(ResumeGuard *guard, Arena *arena, const char *name) {
    const char *program = system_program_path(arena);
    wchar_t *wide_program = utf16_from_utf8(str_from(program));
    wchar_t *command =
        utf16_from_utf8(str_from(arena_printf(arena, "\"%s\" " RESUME_GUARD_FLAG " %s", program, name)));
    const DWORD job_flags[] = {CREATE_BREAKAWAY_FROM_JOB, 0};
    for (size_t i = 0; i < COUNT_OF(job_flags) && !guard->process; i++) {
        STARTUPINFOW startup = {.cb = sizeof startup, .dwFlags = STARTF_USESTDHANDLES};
        PROCESS_INFORMATION started;
        if (CreateProcessW(wide_program, command, NULL, NULL, FALSE,
                           DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP | job_flags[i], NULL, NULL, &startup,
                           &started)) {
            CloseHandle(started.hThread);
            guard->process = started.hProcess;
        }
    }
    free(wide_program);
    free(command);
    return guard->process != NULL;
}

ResumeGuard *resume_guard_start(Error *error) {
    ResumeGuard *guard = NEW(ResumeGuard);
    Arena arena = {0};
    const char *name = arena_printf(&arena, "Local\\sonde-guard-%lu-%llx", GetCurrentProcessId(),
                                    (unsigned long long)system_now_ns());
    /* The two handles given to the guard keep the section's name and the recorder's id valid for it. */
    if (!create_shared_state(guard, name) || !start_process(guard, &arena, name) ||
        !native_duplicate(guard->section, guard->process) ||
        !native_duplicate(GetCurrentProcess(), guard->process)) {
        error_system(error, "cannot start the process that guards sampled threads");
        resume_guard_stop(guard);
        guard = NULL;
    }
    arena_free(&arena);
    return guard;
}

void resume_guard_note(ResumeGuard *guard, size_t slot, uint32_t tid, uint32_t other_suspensions) {
    if (guard) {
        guard->shared->holds[slot] = (uint64_t)other_suspensions << 32 | tid;
    }
}

void resume_guard_stop(ResumeGuard *guard) {
    if (!guard) {
        return;
    }
    if (guard->process) {
        TerminateProcess(guard->process, 0);
    }
    if (guard->shared) {
        UnmapViewOfFile(guard->shared);
    }
    native_close(guard->process);
    native_close(guard->section);
    free(guard);
}

/* The recorder may have died just before suspending or just after resuming, so the count decides. */
static void release(uint32_t tid, uint32_t other_suspensions) {
    HANDLE thread = OpenThread(THREAD_SUSPEND_RESUME, FALSE, tid);
    DWORD suspensions = thread ? SuspendThread(thread) : (DWORD)-1;
    if (suspensions != (DWORD)-1) {
        ResumeThread(thread);
        if (suspensions > other_suspensions) {
            ResumeThread(thread);
        }
    }
    native_close(thread);
}

int resume_guard_serve(const char *name) {
    wchar_t *wide_name = utf16_from_utf8(str_from(name));
    HANDLE section = OpenFileMappingW(FILE_MAP_READ, FALSE, wide_name);
    free(wide_name);
    SharedState *shared = section ? MapViewOfFile(section, FILE_MAP_READ, 0, 0, sizeof *shared) : NULL;
    HANDLE recorder = shared ? OpenProcess(SYNCHRONIZE, FALSE, shared->recorder_pid) : NULL;
    if (!recorder || WaitForSingleObject(recorder, INFINITE) != WAIT_OBJECT_0) {
        return 1;
    }
    for (size_t slot = 0; slot < RESUME_GUARD_SLOTS; slot++) {
        uint64_t hold = shared->holds[slot];
        if (hold != 0) {
            release((uint32_t)hold, (uint32_t)(hold >> 32));
        }
    }
    return 0;
}
