#include "injector/process/ordinary_rights.h"

#include "base/memory.h"
#include "sampling/process/native.h"

enum { MOST_PRIVILEGES = 64, ACL_SIZE = 512 };

typedef union {
    SID sid;
    uint8_t room[SECURITY_MAX_SID_SIZE];
} SidRoom;

static PSID well_known(WELL_KNOWN_SID_TYPE which, SidRoom *room) {
    CreateWellKnownSid(which, NULL, room, &(DWORD){sizeof *room});
    return room;
}

/* Those that an administrator has at a prompt that is not elevated. */
static bool is_ordinary(LUID privilege) {
    static const wchar_t *const names[] = {L"SeChangeNotifyPrivilege", L"SeIncreaseWorkingSetPrivilege",
                                           L"SeShutdownPrivilege", L"SeTimeZonePrivilege",
                                           L"SeUndockPrivilege"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        LUID ordinary;
        if (LookupPrivilegeValueW(NULL, names[i], &ordinary) &&
            !memcmp(&ordinary, &privilege, sizeof ordinary)) {
            return true;
        }
    }
    return false;
}

/* LUA_TOKEN asks for the filtering that Windows does at a logon. Its documents do not say what that takes
 * away, so the administrators' group and the privileges are named too. */
static HANDLE restrict_token(HANDLE own) {
    struct {
        DWORD count;
        LUID_AND_ATTRIBUTES items[MOST_PRIVILEGES];
    } held; /* TOKEN_PRIVILEGES */
    if (!GetTokenInformation(own, TokenPrivileges, &held, sizeof held, &(DWORD){0})) {
        return NULL;
    }
    LUID_AND_ATTRIBUTES dropped[MOST_PRIVILEGES];
    DWORD count = 0;
    for (DWORD i = 0; i < held.count; i++) {
        if (!is_ordinary(held.items[i].Luid)) {
            dropped[count++] = (LUID_AND_ATTRIBUTES){held.items[i].Luid, 0};
        }
    }
    SID_AND_ATTRIBUTES administrators = {well_known(WinBuiltinAdministratorsSid, &(SidRoom){0}), 0};
    HANDLE token = NULL;
    return CreateRestrictedToken(own, LUA_TOKEN, 1, &administrators, count, dropped, 0, NULL, &token) ? token
                                                                                                      : NULL;
}

/* What an elevated process creates belongs to the administrators. Without these the program could not open
 * its own process, token or pipes. */
static bool give_to_user(HANDLE token) {
    struct {
        TOKEN_USER user;
        SidRoom room;
    } found;
    union {
        ACL list;
        DWORD room[ACL_SIZE / sizeof(DWORD)];
    } access;
    SECURITY_DESCRIPTOR security;
    if (!GetTokenInformation(token, TokenUser, &found, sizeof found, &(DWORD){0})) {
        return false;
    }
    PSID user = found.user.User.Sid;
    /* Wine lacks this one, and lets any owner create objects. */
    if (!SetTokenInformation(token, TokenOwner, &(TOKEN_OWNER){user}, sizeof(TOKEN_OWNER)) &&
        !native()->wine_version) {
        return false;
    }
    return InitializeAcl(&access.list, sizeof access, ACL_REVISION) &&
           AddAccessAllowedAce(&access.list, ACL_REVISION, GENERIC_ALL, user) &&
           AddAccessAllowedAce(&access.list, ACL_REVISION, GENERIC_ALL,
                               well_known(WinLocalSystemSid, &(SidRoom){0})) &&
           SetTokenInformation(token, TokenDefaultDacl, &(TOKEN_DEFAULT_DACL){&access.list},
                               sizeof(TOKEN_DEFAULT_DACL)) &&
           InitializeSecurityDescriptor(&security, SECURITY_DESCRIPTOR_REVISION) &&
           SetSecurityDescriptorDacl(&security, TRUE, &access.list, FALSE) &&
           SetKernelObjectSecurity(token, DACL_SECURITY_INFORMATION, &security);
}

static bool lower_integrity(HANDLE token) {
    TOKEN_MANDATORY_LABEL medium = {{well_known(WinMediumLabelSid, &(SidRoom){0}), SE_GROUP_INTEGRITY}};
    return SetTokenInformation(token, TokenIntegrityLevel, &medium,
                               (DWORD)sizeof medium + GetLengthSid(medium.Label.Sid));
}

HANDLE ordinary_token(void) {
    const DWORD rights =
        TOKEN_QUERY | TOKEN_DUPLICATE | TOKEN_ASSIGN_PRIMARY | TOKEN_ADJUST_DEFAULT | WRITE_DAC;
    HANDLE own = NULL;
    HANDLE token = OpenProcessToken(GetCurrentProcess(), rights, &own) ? restrict_token(own) : NULL;
    bool is_ready = token && give_to_user(token) && lower_integrity(token);
    DWORD cause = GetLastError();
    native_close(own);
    native_close(is_ready ? NULL : token);
    SetLastError(cause);
    return is_ready ? token : NULL;
}
