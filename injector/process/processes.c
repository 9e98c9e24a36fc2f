#include "injector/process/processes.h"

#include "base/console.h"
#include "base/path.h"
#include "base/suggest.h"
#include "base/utf.h"
#include "probes/language/spec.h"
#include "sampling/process/modules.h"
#include "sampling/process/native.h"
#include "sampling/process/privileges.h"

#include <tlhelp32.h>
#include <winternl.h>

enum { LONGEST_PATH = 32768, POLL_MS = 20 };
#define WATCH_RIGHTS (PROCESS_QUERY_LIMITED_INFORMATION | SYNCHRONIZE)
#define PROBE_RIGHTS                                                                                         \
    (WATCH_RIGHTS | PROCESS_QUERY_INFORMATION | PROCESS_VM_READ | PROCESS_VM_WRITE | PROCESS_VM_OPERATION |  \
     PROCESS_CREATE_THREAD | PROCESS_DUP_HANDLE | PROCESS_TERMINATE)

static const char *arena_utf16(Arena *arena, const wchar_t *text, size_t length) {
    Text converted = {0};
    utf8_from_utf16(&converted, span_of(text, length * sizeof *text));
    const char *kept = arena_str(arena, text_str(&converted));
    text_free(&converted);
    return kept;
}

void processes_list(Arena *arena, ProcessList *list) {
    HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
    if (snapshot == INVALID_HANDLE_VALUE) {
        return;
    }
    PROCESSENTRY32W entry = {.dwSize = sizeof entry};
    for (BOOL more = Process32FirstW(snapshot, &entry); more; more = Process32NextW(snapshot, &entry)) {
        vector_push(list, (ProcessEntry){entry.th32ProcessID, entry.th32ParentProcessID,
                                         arena_utf16(arena, entry.szExeFile, wcslen(entry.szExeFile))});
    }
    CloseHandle(snapshot);
}

static void list_match(Arena *arena, const ProcessEntry *entry, Text *out) {
    HANDLE process = OpenProcess(PROCESS_QUERY_INFORMATION | PROCESS_VM_READ, FALSE, entry->pid);
    const char *command_line = process ? process_facts(process, arena).command_line : "";
    text_printf(out, "\n  --pid %-7u ", entry->pid);
    console_escape(out, str_slice(str_from(*command_line ? command_line : entry->name), 0, 120));
    native_close(process);
}

/* Returns how many there are, and sets the error unless that is one. */
static size_t match_processes(const char *name, uint32_t *pid, Error *error) {
    Arena arena = {0};
    ProcessList all = {0};
    Text matches = {0};
    size_t count = 0;
    Str wanted = path_name(str_from(name));
    Suggestions nearest = suggest_for(wanted);
    processes_list(&arena, &all);
    for (const ProcessEntry *entry = all.items; entry < all.items + all.count; entry++) {
        suggest_offer(&nearest, str_from(entry->name));
        if (entry->pid != GetCurrentProcessId() && probe_module_matches(wanted, str_from(entry->name))) {
            *pid = entry->pid;
            count++;
            list_match(&arena, entry, &matches);
        }
    }
    if (count == 0) {
        error_set(error, "no process is named `%s`%s\nStart it first, or add --wait.", name,
                  suggest_phrase(&nearest));
    } else if (count > 1) {
        error_set(error, "%zu processes are named `%s`. Choose one:%s", count, name, text_cstr(&matches));
    }
    text_free(&matches);
    vector_free(&all);
    arena_free(&arena);
    return count;
}

uint32_t process_find(const char *name, HANDLE give_up, Error *error) {
    uint32_t pid = 0;
    size_t count = match_processes(name, &pid, error);
    if (count == 0 && give_up) {
        console_say("waiting for %s to start; Ctrl+C gives up.", name);
        while (count == 0 && WaitForSingleObject(give_up, POLL_MS) == WAIT_TIMEOUT) {
            count = match_processes(name, &pid, error);
        }
        if (count == 0) {
            error_set(error, "stopped before %s had started; nothing was recorded.", name);
        }
    }
    return count == 1 ? pid : 0;
}

HANDLE process_open(uint32_t pid, bool *is_limited, Error *error) {
    HANDLE process = OpenProcess(PROBE_RIGHTS, FALSE, pid);
    bool is_denied = !process && GetLastError() == ERROR_ACCESS_DENIED;
    /* It stays on, since the process's threads are opened as they come. */
    if (is_denied && privilege_enable(DEBUG_PRIVILEGE) == ERROR_SUCCESS) {
        console_say("using the administrator's debug privilege to open process %u.", pid);
        process = OpenProcess(PROBE_RIGHTS, FALSE, pid);
        is_denied = !process;
    }
    *is_limited = is_denied;
    process = is_denied ? OpenProcess(WATCH_RIGHTS, FALSE, pid) : process;
    if (!process && is_denied) {
        error_set(error, "Windows denies access to process %u. %s", pid, process_access_advice());
    } else if (!process || WaitForSingleObject(process, 0) == WAIT_OBJECT_0) {
        error_set(error, "no process has the id %u. `tasklist` shows the running ones, or use --name EXE.",
                  pid);
        native_close(process);
        process = NULL;
    }
    return process;
}

bool process_await_loader(HANDLE process) {
    /* A thread added any earlier would initialise the process in the main thread's place. */
    enum { YOUNG_MS = 100, MOST_TRIES = 100 };
    FILETIME times[4];
    FILETIME now;
    uint64_t created = 0;
    uint64_t current = 0;
    GetSystemTimeAsFileTime(&now);
    if (GetProcessTimes(process, &times[0], &times[1], &times[2], &times[3])) {
        memcpy(&created, &times[0], sizeof created);
        memcpy(&current, &now, sizeof current);
    }
    if (current - created < (uint64_t)YOUNG_MS * 10000) {
        Sleep(YOUNG_MS - (DWORD)((current - created) / 10000));
    }
    for (int attempt = 0; attempt < MOST_TRIES && !modules_loader_lists(process).has_program; attempt++) {
        Sleep(POLL_MS);
    }
    return modules_loader_lists(process).has_program;
}

static const char *read_command_line(HANDLE process, const PEB *peb, Arena *arena) {
    uint64_t parameters = 0;
    UNICODE_STRING line;
    if (!native_read(process, (uint64_t)peb + offsetof(PEB, ProcessParameters), &parameters,
                     sizeof parameters) ||
        !native_read(process, parameters + offsetof(RTL_USER_PROCESS_PARAMETERS, CommandLine), &line,
                     sizeof line)) {
        return "";
    }
    wchar_t *text = arena_alloc(arena, line.Length, 1);
    return native_read(process, (uint64_t)line.Buffer, text, line.Length)
               ? arena_utf16(arena, text, line.Length / sizeof *text)
               : "";
}

ProcessFacts process_facts(HANDLE process, Arena *arena) {
    ProcessFacts facts = {.pid = GetProcessId(process), .command_line = ""};
    wchar_t *path = NEW_ARRAY(wchar_t, LONGEST_PATH);
    DWORD length = LONGEST_PATH;
    facts.path =
        QueryFullProcessImageNameW(process, 0, path, &length) ? arena_utf16(arena, path, length) : "";
    facts.name =
        *facts.path ? path_name(str_from(facts.path)).data : arena_printf(arena, "process %u", facts.pid);
    free(path);
    PROCESS_BASIC_INFORMATION basic;
    if (native()->query_process(process, ProcessBasicInformation, &basic, sizeof basic, NULL) >= 0) {
        facts.parent_pid = (uint32_t)basic.InheritedFromUniqueProcessId;
        facts.command_line = read_command_line(process, basic.PebBaseAddress, arena);
    }
    return facts;
}

Rights process_own_rights(void) {
    HANDLE token = NULL;
    TOKEN_ELEVATION_TYPE type = TokenElevationTypeDefault;
    TOKEN_ELEVATION elevation = {0};
    DWORD size = 0;
    /* Wine calls every process elevated, and none can do more than its Unix user. */
    if (!native()->wine_version && OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token)) {
        GetTokenInformation(token, TokenElevationType, &type, sizeof type, &size);
        GetTokenInformation(token, TokenElevation, &elevation, sizeof elevation, &size);
        CloseHandle(token);
    }
    return type == TokenElevationTypeFull ? RIGHTS_ELEVATED
           : elevation.TokenIsElevated    ? RIGHTS_ALWAYS_ADMIN
                                          : RIGHTS_ORDINARY;
}

uint32_t process_of_desktop(void) {
    /* Loaded only here, so that no other command waits for it. */
    HMODULE user = LoadLibraryExW(L"user32.dll", NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
    __typeof__(GetShellWindow) *shell_window = native_function(user, "GetShellWindow");
    __typeof__(GetWindowThreadProcessId) *owner_of = native_function(user, "GetWindowThreadProcessId");
    DWORD pid = 0;
    if (user) {
        owner_of(shell_window(), &pid);
    }
    return pid;
}

const char *process_access_advice(void) {
    return privilege_enable(DEBUG_PRIVILEGE) == ERROR_SUCCESS
               ? "Windows or security software protects it even from administrators. --system samples it "
                 "with the "
                 "rest of the machine."
           : process_own_rights() == RIGHTS_ORDINARY
               ? "It is another user's, or elevated. Run Sonde from an elevated prompt."
               : "This account lacks the right \"Debug programs\". Run Sonde as the user who runs the "
                 "process.";
}
