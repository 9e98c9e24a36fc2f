#include "base/memory.h"
#include "base/process_platform.h"
#include "base/utf.h"

#include <windows.h>

#include <psapi.h>

enum { PIPE_CAPACITY = 1 << 20, WRITE_PIECE = 4096 };

/* The child inherits its three pipes and nothing else of ours. */
static bool create_process(Process *process, const ProcessOptions *options, HANDLE theirs[PIPE_COUNT]) {
    Text line = {0};
    for (size_t i = 0; options->arguments[i]; i++) {
        process_quote_argument(&line, str_from(options->arguments[i]));
    }
    wchar_t *command_line = utf16_from_utf8(text_str(&line));
    wchar_t *folder = options->folder ? utf16_from_utf8(str_from(options->folder)) : NULL;
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(NULL, 1, 0, &size);
    STARTUPINFOEXW startup = {.StartupInfo = {.cb = sizeof startup,
                                              .dwFlags = STARTF_USESTDHANDLES,
                                              .hStdInput = theirs[PIPE_IN],
                                              .hStdOutput = theirs[PIPE_OUT],
                                              .hStdError = theirs[PIPE_ERR]},
                              .lpAttributeList = memory_new(1, size)};
    PROCESS_INFORMATION created = {0};
    bool started = InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &size) &&
                   UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                             theirs, PIPE_COUNT * sizeof *theirs, NULL, NULL) &&
                   CreateProcessW(NULL, command_line, NULL, NULL, TRUE, EXTENDED_STARTUPINFO_PRESENT, NULL,
                                  folder, &startup.StartupInfo, &created);
    DWORD code = GetLastError();
    if (started) {
        CloseHandle(created.hThread);
        process->handle = (intptr_t)created.hProcess;
        process->id = created.dwProcessId;
    }
    DeleteProcThreadAttributeList(startup.lpAttributeList);
    free(startup.lpAttributeList);
    free(folder);
    free(command_line);
    text_free(&line);
    SetLastError(code);
    return started;
}

bool process_spawn(Process *process, const ProcessOptions *options, Error *error) {
    HANDLE theirs[PIPE_COUNT];
    int made = 0;
    for (HANDLE ends[2]; made < PIPE_COUNT && CreatePipe(&ends[0], &ends[1], NULL, PIPE_CAPACITY); made++) {
        process->pipes[made] = (intptr_t)ends[made == PIPE_IN];
        theirs[made] = ends[made != PIPE_IN];
        SetHandleInformation(theirs[made], HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    }
    bool started = (made == PIPE_COUNT && create_process(process, options, theirs)) ||
                   error_system(error, "cannot start %s", options->arguments[0]);
    for (int i = 0; i < made; i++) {
        CloseHandle(theirs[i]);
        if (!started) {
            pipe_close(process->pipes[i]);
        }
    }
    if (started) {
        SetNamedPipeHandleState((HANDLE)process->pipes[PIPE_IN], &(DWORD){PIPE_NOWAIT}, NULL, NULL);
    }
    return started;
}

bool process_has_ended(Process *process, unsigned wait_ms) {
    HANDLE handle = (HANDLE)process->handle;
    bool ended = WaitForSingleObject(handle, wait_ms) != WAIT_TIMEOUT;
    PROCESS_MEMORY_COUNTERS memory;
    if (GetProcessMemoryInfo(handle, &memory, sizeof memory)) { /* Wine forgets it when the process ends */
        process->result.peak_memory = MAX(process->result.peak_memory, memory.PeakWorkingSetSize);
    }
    DWORD code = 0;
    if (ended && GetExitCodeProcess(handle, &code)) {
        process->result.exit_code = code;
    }
    return ended;
}

void process_kill(Process *process) {
    TerminateProcess((HANDLE)process->handle, 1);
}

void process_release(Process *process) {
    CloseHandle((HANDLE)process->handle);
}

size_t pipe_read(intptr_t pipe, char *out, size_t capacity) {
    DWORD waiting = 0;
    DWORD got = 0;
    if (PeekNamedPipe((HANDLE)pipe, NULL, 0, NULL, &waiting, NULL) && waiting) {
        ReadFile((HANDLE)pipe, out, (DWORD)MIN(waiting, capacity), &got, NULL);
    }
    return got;
}

size_t pipe_write(intptr_t pipe, Str bytes) {
    DWORD sent = 0;
    return WriteFile((HANDLE)pipe, bytes.data, (DWORD)MIN(bytes.size, WRITE_PIECE), &sent, NULL) ? sent
                                                                                                 : bytes.size;
}

void pipe_close(intptr_t pipe) {
    CloseHandle((HANDLE)pipe);
}
