/* Starting and opening processes. Stand-ins take the place of the calls in which Wine lets pass
 * what Windows refuses. */
#include "injector/process/launch.h"
#include "injector/process/processes.h"
#include "sampling/process/native.h"
#include "sampling/process/privileges.h"
#include "tests/injector/recordings.h"

#define LAUNCHED built_target("launched.exe")
#define REAL(module, name) ((__typeof__(name) *)native_function(GetModuleHandleA(module), #name))

enum { NEEDS_ELEVATION = 740 };

static struct {
    Rights rights;
    bool requires_elevation;
    bool desktop_is_others;
    int starts_with_token;
    enum { OWN_PROCESS, OTHERS_PROCESS, PROTECTED_PROCESS } target;
    const wchar_t *alias;
} pretended;
static Error error;

__typeof__(process_own_rights) __wrap_process_own_rights;

Rights __wrap_process_own_rights(void) {
    return pretended.rights;
}

__typeof__(process_of_desktop) __wrap_process_of_desktop;

uint32_t __wrap_process_of_desktop(void) {
    return GetCurrentProcessId();
}

static BOOL equal_sid(PSID one, PSID other) {
    return !pretended.desktop_is_others && REAL("advapi32", EqualSid)(one, other);
}

/* Wine ignores the token, and has no limit. */
static BOOL create_process_with_token(HANDLE token, DWORD logon, LPCWSTR path, LPWSTR line, DWORD flags,
                                      void *environment, LPCWSTR folder, void *startup, void *process) {
    TOKEN_TYPE type = TokenImpersonation;
    assert_true(GetTokenInformation(token, TokenType, &type, sizeof type, &(DWORD){0}));
    assert_int_equal(type, TokenPrimary);
    assert_in_range(wcslen(line), 1, 1023);
    assert_true(flags & CREATE_SUSPENDED);
    pretended.starts_with_token++;
    return REAL("advapi32", CreateProcessWithTokenW)(token, logon, path, line, flags, environment, folder,
                                                     startup, process);
}

static bool is_on_in(HANDLE process, const wchar_t *privilege) {
    PRIVILEGE_SET wanted = {.PrivilegeCount = 1, .Control = PRIVILEGE_SET_ALL_NECESSARY};
    HANDLE token;
    BOOL is_on = FALSE;
    assert_true(LookupPrivilegeValueW(NULL, privilege, &wanted.Privilege[0].Luid));
    assert_true(OpenProcessToken(process, TOKEN_QUERY, &token));
    assert_true(PrivilegeCheck(token, &wanted, &is_on));
    CloseHandle(token);
    return is_on;
}

static bool debug_privilege_is_on(void) {
    return is_on_in(GetCurrentProcess(), L"SeDebugPrivilege");
}

static HANDLE open_process(DWORD access, BOOL inherits, DWORD pid) {
    if (pretended.target == PROTECTED_PROCESS ||
        (pretended.target == OTHERS_PROCESS && !debug_privilege_is_on())) {
        SetLastError(ERROR_ACCESS_DENIED);
        return NULL;
    }
    return REAL("kernel32", OpenProcess)(access, inherits, pid);
}

static HANDLE create_file(LPCWSTR path, DWORD access, DWORD sharing, void *security, DWORD disposition,
                          DWORD flags, HANDLE model) {
    if (pretended.alias && wcsstr(path, pretended.alias) && !(flags & FILE_FLAG_OPEN_REPARSE_POINT)) {
        SetLastError(ERROR_CANT_ACCESS_FILE);
        return INVALID_HANDLE_VALUE;
    }
    return REAL("kernel32", CreateFileW)(path, access, sharing, security, disposition, flags, model);
}

static BOOL create_process_as_user(HANDLE token, LPCWSTR path, LPWSTR line, void *process_security,
                                   void *thread_security, BOOL inherits, DWORD flags, void *environment,
                                   LPCWSTR folder, void *startup, void *process) {
    if (pretended.requires_elevation) {
        SetLastError(NEEDS_ELEVATION);
        return FALSE;
    }
    return REAL("advapi32", CreateProcessAsUserW)(token, path, line, process_security, thread_security,
                                                  inherits, flags, environment, folder, startup, process);
}

/* This program's calls to those functions go through these entries of its import table. */
extern void *__imp_OpenProcess, *__imp_CreateFileW, *__imp_CreateProcessAsUserW, *__imp_EqualSid,
    *__imp_CreateProcessWithTokenW;

static void stand_in(void **entry, void *function) {
    assert_true(VirtualProtect((void *)entry, sizeof *entry, PAGE_READWRITE, &(DWORD){0}));
    *entry = function;
}

/* Shells differ in which privileges they leave on. */
static void start_without(const wchar_t *privilege) {
    TOKEN_PRIVILEGES off = {.PrivilegeCount = 1};
    HANDLE token;
    assert_true(LookupPrivilegeValueW(NULL, privilege, &off.Privileges[0].Luid));
    assert_true(OpenProcessToken(GetCurrentProcess(), TOKEN_ADJUST_PRIVILEGES, &token));
    SetLastError(ERROR_SUCCESS);
    bool is_held =
        AdjustTokenPrivileges(token, FALSE, &off, 0, NULL, NULL) && GetLastError() == ERROR_SUCCESS;
    CloseHandle(token);
    if (!is_held) {
        skip_because("it takes an administrator");
    }
}

static int set_up(void **state) {
    (void)state;
    stand_in(&__imp_OpenProcess, open_process);
    stand_in(&__imp_CreateFileW, create_file);
    stand_in(&__imp_CreateProcessAsUserW, create_process_as_user);
    stand_in(&__imp_EqualSid, equal_sid);
    stand_in(&__imp_CreateProcessWithTokenW, create_process_with_token);
    memset(&pretended, 0, sizeof pretended);
    pretended.rights = RIGHTS_ELEVATED;
    error = (Error){0};
    return 0;
}

static void the_debug_privilege_is_enabled_only_when_attaching_needs_it(void **state) {
    (void)state;
    start_without(L"SeDebugPrivilege");
    bool is_limited = true;
    assert_true(CloseHandle(process_open(GetCurrentProcessId(), &is_limited, &error)));
    assert_false(debug_privilege_is_on());
    pretended.target = OTHERS_PROCESS;
    assert_true(CloseHandle(process_open(GetCurrentProcessId(), &is_limited, &error)));
    assert_false(is_limited);

    pretended.target = PROTECTED_PROCESS;
    assert_null(process_open(GetCurrentProcessId(), &is_limited, &error));
    assert_contains(error.message, "even from administrators");
    assert_lacks(error.message, "elevated prompt");
}

static void an_elevated_program_inherits_no_privilege_that_sonde_enabled(void **state) {
    (void)state;
    const wchar_t *privilege = L"SeSystemProfilePrivilege";
    start_without(privilege);
    assert_int_equal(privilege_enable(privilege), ERROR_SUCCESS);
    PROCESS_INFORMATION started;
    assert_true(launch_suspended(LAUNCHED, "launched", true, &started, &error));
    bool is_inherited = is_on_in(started.hProcess, privilege);
    TerminateProcess(started.hProcess, 0);
    assert_false(is_inherited);
    assert_true(is_on_in(GetCurrentProcess(), privilege));
}

static void a_program_that_requires_elevation_names_the_flag(void **state) {
    (void)state;
    pretended.requires_elevation = true;
    assert_false(launch_suspended(LAUNCHED, "launched", false, &(PROCESS_INFORMATION){0}, &error));
    assert_contains(error.message, "requires administrator rights. Add --elevated");
    assert_contains(expect_status(SONDE("record", "--elevated", "--pid", "4"), 2).err, "needs -- PROGRAM");
}

static bool starts(const char *command_line, bool keeps_elevation) {
    PROCESS_INFORMATION started;
    return launch_suspended(LAUNCHED, command_line, keeps_elevation, &started, &error) &&
           TerminateProcess(started.hProcess, 0);
}

static void a_prompt_of_another_account_starts_the_program_as_the_desktops_user(void **state) {
    (void)state;
    assert_true(starts("launched", false));
    pretended.desktop_is_others = true;
    assert_true(starts("launched", true));
    assert_int_equal(pretended.starts_with_token, 0);
    pretended.target = OTHERS_PROCESS;
    assert_true(starts(formatted("%-1023s", "launched"), false));
    assert_int_equal(pretended.starts_with_token, 1);
    assert_false(starts(formatted("%-1024s", "launched"), false));
    assert_contains(error.message, "more than 1023 characters");
}

static void a_store_alias_is_run_although_it_cannot_be_read(void **state) {
    (void)state;
    Arena arena = {0};
    const char *path = scratch_write("alias.exe", "");
    assert_null(launch_find_program(&arena, path, &error));
    pretended.alias = L"alias.exe";
    assert_non_null(launch_find_program(&arena, path, &error));
    arena_free(&arena);
}

static void a_program_and_its_children_hear_ctrl_c_again_after_the_recording(void **state) {
    (void)state;
    SetConsoleCtrlHandler(NULL, FALSE); /* in case whatever runs the tests ignores it */
    fresh_signal();
    RECORD_PROBES("--children", "--stop-on", "launched!end_recording", "--", LAUNCHED, "ctrl-c");
    give_signal();
    await_finished_file();
    Text heard = {0};
    assert_true(file_read_text(scratch_path("ctrl-c.txt"), &heard, NULL));
    assert_string_equal(heard.data, "ignored, then heard");
    text_free(&heard);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_debug_privilege_is_enabled_only_when_attaching_needs_it, set_up),
        cmocka_unit_test_setup(an_elevated_program_inherits_no_privilege_that_sonde_enabled, set_up),
        cmocka_unit_test_setup(a_program_that_requires_elevation_names_the_flag, set_up),
        cmocka_unit_test_setup(a_prompt_of_another_account_starts_the_program_as_the_desktops_user, set_up),
        cmocka_unit_test_setup(a_store_alias_is_run_although_it_cannot_be_read, set_up),
        cmocka_unit_test_setup(a_program_and_its_children_hear_ctrl_c_again_after_the_recording, set_up),
    };
    return RUN_TESTS(tests, count, arguments);
}
