#include "sampling/process/privileges.h"

#include "base/vector.h"

static VECTOR(LUID) enabled;

static DWORD adjust(LUID privilege, bool on, bool *has_changed) {
    HANDLE token;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_ADJUST_PRIVILEGES | TOKEN_QUERY, &token)) {
        return GetLastError();
    }
    TOKEN_PRIVILEGES wanted = {1, {{privilege, on ? SE_PRIVILEGE_ENABLED : 0}}};
    TOKEN_PRIVILEGES before = {0};
    DWORD size = 0;
    /* AdjustTokenPrivileges() succeeds even when it grants nothing: only the last error tells. */
    SetLastError(ERROR_SUCCESS);
    AdjustTokenPrivileges(token, FALSE, &wanted, sizeof before, &before, &size);
    DWORD result = GetLastError();
    CloseHandle(token);
    *has_changed =
        before.PrivilegeCount > 0 && !(before.Privileges[0].Attributes & SE_PRIVILEGE_ENABLED) == on;
    return result;
}

DWORD privilege_enable(const wchar_t *name) {
    LUID privilege;
    bool has_changed = false;
    DWORD result = LookupPrivilegeValueW(NULL, name, &privilege) ? adjust(privilege, true, &has_changed)
                                                                 : GetLastError();
    if (has_changed) {
        vector_push(&enabled, privilege);
    }
    return result;
}

void privileges_switch(bool on) {
    DWORD last_error = GetLastError();
    for (size_t i = 0; i < enabled.count; i++) {
        adjust(enabled.items[i], on, &(bool){false});
    }
    SetLastError(last_error);
}
