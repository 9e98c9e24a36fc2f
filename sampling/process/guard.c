#include "sampling/process/guard.h"

#include "base/memory.h"
#include "base/system.h"
#include "base/utf.h"
#include "sampling/process/native.h"

enum { END_TIMEOUT_MS = 2000 };

typedef struct {
    uint32_t recorder_pid;
    uint64_t notes[];
} SharedState;

struct Guard {
    HANDLE section, process;
    SharedState *shared;
    bool keeps_handle;
};

static bool create_shared_state(Guard *guard, const char *name, size_t notes_size) {
    wchar_t *wide_name = utf16_from_utf8(str_from(name));
    guard->section = CreateFileMappingW(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, 0,
                                        (DWORD)(sizeof(SharedState) + notes_size), wide_name);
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
static bool start_process(Guard *guard, Arena *arena, const char *flag, const char *name) {
    const char *program = system_program_path(arena);
    wchar_t *wide_program = utf16_from_utf8(str_from(program));
    wchar_t *command = utf16_from_utf8(str_from(arena_printf(arena, "\"%s\" %s %s", program, flag, name)));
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

Guard *guard_start(const char *flag, size_t notes_size, HANDLE kept) {
    Guard *guard = NEW(Guard);
    guard->keeps_handle = kept != NULL;
    Arena arena = {0};
    const char *name = arena_printf(&arena, "Local\\sonde-guard-%lu-%llx", GetCurrentProcessId(),
                                    (unsigned long long)system_now_ns());
    /* The first two handles given to the guard keep the section's name and the recorder's id valid for it. */
    bool started = create_shared_state(guard, name, notes_size) && start_process(guard, &arena, flag, name) &&
                   native_duplicate(guard->section, guard->process) &&
                   native_duplicate(GetCurrentProcess(), guard->process) &&
                   (!kept || native_duplicate(kept, guard->process));
    DWORD cause = GetLastError();
    if (!started) {
        guard_stop(guard);
    }
    arena_free(&arena);
    SetLastError(cause);
    return started ? guard : NULL;
}

void *guard_notes(const Guard *guard) {
    return guard->shared->notes;
}

void guard_stop(Guard *guard) {
    if (!guard) {
        return;
    }
    /* Its handles close only once it has ended. */
    if (guard->process && TerminateProcess(guard->process, 0) && guard->keeps_handle) {
        WaitForSingleObject(guard->process, END_TIMEOUT_MS);
    }
    if (guard->shared) {
        UnmapViewOfFile(guard->shared);
    }
    native_close(guard->process);
    native_close(guard->section);
    free(guard);
}

const void *guard_await_recorder(const char *name) {
    wchar_t *wide_name = utf16_from_utf8(str_from(name));
    HANDLE section = OpenFileMappingW(FILE_MAP_READ, FALSE, wide_name);
    free(wide_name);
    const SharedState *shared = section ? MapViewOfFile(section, FILE_MAP_READ, 0, 0, 0) : NULL;
    HANDLE recorder = shared ? OpenProcess(SYNCHRONIZE, FALSE, shared->recorder_pid) : NULL;
    return recorder && WaitForSingleObject(recorder, INFINITE) == WAIT_OBJECT_0 ? shared->notes : NULL;
}
