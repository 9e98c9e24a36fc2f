#include "injector/process/ctrl_c.h"

#include "base/memory.h"
#include "sampling/process/native.h"

#include <winternl.h>

/* In RTL_USER_PROCESS_PARAMETERS. SetConsoleCtrlHandler() changes that bit, but only in the calling process.
 */
enum { CONSOLE_FLAGS_OFFSET = 0x18, GROUP_ID_OFFSET = 0x408, IGNORES_CTRL_C = 1 };
enum { MOST_PROCESSES = 4096 };

typedef struct {
    uint64_t parameters;
    uint32_t flags, group_id;
} ConsoleState;

/* Zeroed if it cannot be read. */
static ConsoleState console_state(HANDLE process) {
    PROCESS_BASIC_INFORMATION basic;
    ConsoleState state;
    bool is_read =
        native()->query_process(process, ProcessBasicInformation, &basic, sizeof basic, NULL) >= 0 &&
        native_read(process, (uint64_t)basic.PebBaseAddress + offsetof(PEB, ProcessParameters),
                    &state.parameters, sizeof state.parameters) &&
        native_read(process, state.parameters + CONSOLE_FLAGS_OFFSET, &state.flags, sizeof state.flags) &&
        native_read(process, state.parameters + GROUP_ID_OFFSET, &state.group_id, sizeof state.group_id);
    return is_read ? state : (ConsoleState){0};
}

static void restore(uint32_t pid, uint32_t program_pid) {
    HANDLE process = OpenProcess(
        PROCESS_QUERY_INFORMATION | PROCESS_VM_READ | PROCESS_VM_WRITE | PROCESS_VM_OPERATION, FALSE, pid);
    ConsoleState state = process ? console_state(process) : (ConsoleState){0};
    /* One in another group has the mark from the program. Wine 8 keeps no group ids. */
    if (state.flags & IGNORES_CTRL_C && (state.group_id == program_pid || state.group_id == 0)) {
        state.flags &= ~(uint32_t)IGNORES_CTRL_C;
        WriteProcessMemory(process, (void *)(state.parameters + CONSOLE_FLAGS_OFFSET), &state.flags,
                           sizeof state.flags, NULL);
    }
    native_close(process);
}

void ctrl_c_restore(HANDLE job, uint32_t program_pid) {
    /* Where Sonde has the mark itself, as under `start /b`, the program would have had it anyway. */
    if (console_state(GetCurrentProcess()).flags & IGNORES_CTRL_C) {
        return;
    }
    size_t size = sizeof(JOBOBJECT_BASIC_PROCESS_ID_LIST) + MOST_PROCESSES * sizeof(ULONG_PTR);
    JOBOBJECT_BASIC_PROCESS_ID_LIST *list = memory_new(size, 1);
    QueryInformationJobObject(job, JobObjectBasicProcessIdList, list, (DWORD)size, NULL);
    const ULONG_PTR *pids = list->ProcessIdList;
    for (DWORD i = 0; i < list->NumberOfProcessIdsInList; i++) {
        restore((uint32_t)pids[i], program_pid);
    }
    free(list);
}
