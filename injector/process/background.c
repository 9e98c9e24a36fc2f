#include "injector/process/background.h"

#include "base/console.h"
#include "base/file.h"
#include "base/path.h"
#include "base/system.h"
#include "base/units.h"
#include "base/utf.h"
#include "injector/process/tickets.h"
#include "sampling/process/native.h"

#include <stdio.h>

#define TRACE_VARIABLE "SONDE_BACKGROUND_TRACE"

enum { POLL_MS = 200 };

static const char *ticket_folder(Arena *arena) {
    return path_join(arena, str_from(system_temporary_folder(arena)), STR("sonde-background"));
}

static const char *ticket_path(Arena *arena, uint32_t pid, const char *extension) {
    return path_join(arena, str_from(ticket_folder(arena)),
                     str_from(arena_printf(arena, "%u%s", pid, extension)));
}

static HANDLE named_event(const char *purpose, uint32_t pid, bool create) {
    char name[64];
    snprintf(name, sizeof name, "Local\\sonde-%s-%u", purpose, pid);
    return create ? CreateEventA(NULL, TRUE, FALSE, name) : OpenEventA(EVENT_MODIFY_STATE, FALSE, name);
}

static HANDLE open_log(const char *path, BOOL inheritable) {
    wchar_t *wide = file_wide_path(path);
    HANDLE log = CreateFileW(wide, GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                             &(SECURITY_ATTRIBUTES){sizeof(SECURITY_ATTRIBUTES), NULL, inheritable},
                             CREATE_ALWAYS, 0, NULL);
    free(wide);
    return log;
}

static void pass_on_log(uint32_t pid) {
    Arena arena = {0};
    Text log = {0};
    file_read_text_lossy(ticket_path(&arena, pid, ".log"), &log, NULL);
    console_printf(CONSOLE_ERR, "%s", text_cstr(&log));
    text_free(&log);
    arena_free(&arena);
}

static void remove_ticket(uint32_t pid) {
    Arena arena = {0};
    file_remove(ticket_path(&arena, pid, ".log"));
    file_remove(ticket_path(&arena, pid, ".trace"));
    arena_free(&arena);
}

/* A caller that reads a pipe waits until every writer has closed it, so pipes are not handed on. */
static HANDLE stream_for_program(DWORD which, const char *output_path, HANDLE *output) {
    HANDLE own = GetStdHandle(which);
    bool is_file = GetFileType(own) == FILE_TYPE_DISK;
    SetHandleInformation(own, HANDLE_FLAG_INHERIT, is_file ? HANDLE_FLAG_INHERIT : 0);
    if (!is_file && output_path && !*output) {
        *output = open_log(output_path, TRUE);
    }
    return is_file ? own : output_path ? *output : NULL;
}

static bool start_second(const char *trace_path, const char *output_path, PROCESS_INFORMATION *second,
                         bool *uses_output) {
    Arena arena = {0};
    HANDLE output = NULL;
    STARTUPINFOW startup = {.cb = sizeof startup, .dwFlags = STARTF_USESTDHANDLES};
    startup.hStdInput = stream_for_program(STD_INPUT_HANDLE, NULL, &output);
    startup.hStdOutput = stream_for_program(STD_OUTPUT_HANDLE, output_path, &output);
    startup.hStdError = stream_for_program(STD_ERROR_HANDLE, output_path, &output);
    wchar_t *program = utf16_from_utf8(str_from(system_program_path(&arena)));
    wchar_t *trace = utf16_from_utf8(str_from(trace_path));
    wchar_t *line = memory_copy(GetCommandLineW(), (wcslen(GetCommandLineW()) + 1) * sizeof *line);
    bool started = SetEnvironmentVariableW(L"" TRACE_VARIABLE, trace) &&
                   CreateProcessW(program, line, NULL, NULL, TRUE,
                                  CREATE_SUSPENDED | CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP, NULL, NULL,
                                  &startup, second);
    *uses_output = output != NULL;
    native_close(output);
    free(line);
    free(trace);
    free(program);
    arena_free(&arena);
    return started;
}

/* True if it is recording; false if it has ended. */
static bool await_start(const PROCESS_INFORMATION *second) {
    const HANDLE awaited[] = {named_event("started", second->dwProcessId, true), second->hProcess};
    ResumeThread(second->hThread);
    DWORD woken = WAIT_TIMEOUT;
    while (woken == WAIT_TIMEOUT) {
        woken = WaitForMultipleObjects(COUNT_OF(awaited), awaited, FALSE, POLL_MS);
        console_progress("starting the recording");
    }
    native_close(awaited[0]);
    return woken == WAIT_OBJECT_0;
}

bool background_start(const char *trace_path, bool starts_program, int *status, Error *error) {
    Arena arena = {0};
    const char *output_path = starts_program ? arena_printf(&arena, "%s.output.txt", trace_path) : NULL;
    const char *full_path = file_absolute_path(&arena, trace_path);
    PROCESS_INFORMATION second;
    bool uses_output = false;
    if (!folder_create(ticket_folder(&arena), error) ||
        !(start_second(trace_path, output_path, &second, &uses_output) ||
          error_system(error, "cannot start the recorder"))) {
        arena_free(&arena);
        return false;
    }
    file_write_all(ticket_path(&arena, second.dwProcessId, ".trace"), full_path, strlen(full_path), NULL);
    DWORD exit_code = 0;
    bool is_recording = await_start(&second);
    pass_on_log(second.dwProcessId);
    if (is_recording) {
        console_say("recording to %s in the background%s%s. End it with: sonde stop", trace_path,
                    uses_output ? "; the program's output goes to " : "", uses_output ? output_path : "");
    } else {
        GetExitCodeProcess(second.hProcess, &exit_code);
        remove_ticket(second.dwProcessId);
    }
    if (uses_output && exit_code && !file_info(output_path).size) {
        file_remove(output_path);
    }
    *status = (int)exit_code;
    CloseHandle(second.hThread);
    CloseHandle(second.hProcess);
    arena_free(&arena);
    return true;
}

const char *background_adopt(Arena *arena) {
    const char *trace_path = system_variable(arena, TRACE_VARIABLE);
    if (trace_path) {
        SetEnvironmentVariableW(L"" TRACE_VARIABLE, NULL);
        console_divert_errors(open_log(ticket_path(arena, GetCurrentProcessId(), ".log"), FALSE));
    }
    return trace_path;
}

HANDLE background_stop_event(void) {
    return named_event("stop", GetCurrentProcessId(), true);
}

void background_report_started(void) {
    HANDLE started = named_event("started", GetCurrentProcessId(), false);
    if (started) {
        SetEvent(started);
        CloseHandle(started);
    }
}

void background_list(Arena *arena, BackgroundRecordings *recordings) {
    Tickets tickets = tickets_in(arena, ticket_folder(arena));
    for (const Ticket *ticket = tickets.items; ticket < tickets.items + tickets.count; ticket++) {
        if (ticket->trace_path) {
            HANDLE stop = named_event("stop", ticket->pid, false);
            vector_push(recordings, (BackgroundRecording){ticket->pid, ticket->trace_path, stop != NULL});
            native_close(stop);
        }
    }
}

void background_finish(const BackgroundRecording *recording) {
    /* The process is opened first: while its event exists, its id cannot be another's. */
    HANDLE recorder = OpenProcess(SYNCHRONIZE, FALSE, recording->pid);
    HANDLE stop = named_event("stop", recording->pid, false);
    if (stop && SetEvent(stop)) {
        while (WaitForSingleObject(recorder, POLL_MS) == WAIT_TIMEOUT) {
            console_progress("writing %s", recording->trace_path);
        }
    }
    native_close(stop);
    native_close(recorder);
    pass_on_log(recording->pid);
    remove_ticket(recording->pid);
}
