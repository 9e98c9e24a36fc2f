#include "injector/process/desktop_user.h"

#include "base/memory.h"
#include "injector/process/processes.h"
#include "sampling/process/native.h"
#include "sampling/process/privileges.h"

typedef struct {
    TOKEN_USER user;
    uint8_t sid[SECURITY_MAX_SID_SIZE];
} Account;

static bool account_of(HANDLE token, Account *account) {
    return GetTokenInformation(token, TokenUser, account, sizeof *account, &(DWORD){0});
}

static HANDLE token_of(HANDLE process) {
    HANDLE token = NULL;
    return process && OpenProcessToken(process, TOKEN_QUERY | TOKEN_DUPLICATE, &token) ? token : NULL;
}

HANDLE desktop_token_of_other_account(void) {
    const DWORD rights =
        TOKEN_QUERY | TOKEN_DUPLICATE | TOKEN_ASSIGN_PRIMARY | TOKEN_ADJUST_DEFAULT | TOKEN_ADJUST_SESSIONID;
    uint32_t pid = process_of_desktop();
    HANDLE shell = pid ? OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, pid) : NULL;
    if (pid && !shell && privilege_enable(DEBUG_PRIVILEGE) == ERROR_SUCCESS) {
        shell = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, pid);
    }
    HANDLE theirs = token_of(shell), own = token_of(GetCurrentProcess()), copy = NULL;
    Account their_account, own_account;
    bool is_copied = theirs && own && account_of(theirs, &their_account) && account_of(own, &own_account) &&
                     !EqualSid(their_account.user.User.Sid, own_account.user.User.Sid) &&
                     DuplicateTokenEx(theirs, rights, NULL, SecurityImpersonation, TokenPrimary, &copy);
    native_close(own);
    native_close(theirs);
    native_close(shell);
    return is_copied ? copy : NULL;
}

bool desktop_create_process(HANDLE token, const wchar_t *program, wchar_t *command_line, DWORD flags,
                            STARTUPINFOW *startup, PROCESS_INFORMATION *process) {
    enum { LONGEST_PATH = 32768 };
    /* A console's handles work only in its own processes. For NULL, the program gets its new console's. */
    HANDLE *streams[] = {&startup->hStdInput, &startup->hStdOutput, &startup->hStdError};
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        *streams[i] = GetConsoleMode(*streams[i], &(DWORD){0}) ? NULL : *streams[i];
    }
    if (!startup->hStdInput && !startup->hStdOutput && !startup->hStdError) {
        startup->dwFlags &= ~(DWORD)STARTF_USESTDHANDLES;
    }
    wchar_t *folder = NEW_ARRAY(wchar_t, LONGEST_PATH);
    GetCurrentDirectoryW(LONGEST_PATH, folder);
    bool started =
        CreateProcessWithTokenW(token, 0, program, command_line, flags, NULL, folder, startup, process);
    DWORD cause = GetLastError();
    free(folder);
    SetLastError(cause);
    return started;
}
