/* A program that tells what it was given at its start. Its first argument picks what. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

static const char *privilege_state(const char *name) {
    struct {
        DWORD count;
        LUID_AND_ATTRIBUTES items[64];
    } held = {0};
    HANDLE token = NULL;
    LUID wanted = {0};
    LookupPrivilegeValueA(NULL, name, &wanted);
    OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token);
    GetTokenInformation(token, TokenPrivileges, &held, sizeof held, &(DWORD){0});
    for (DWORD i = 0; i < held.count; i++) {
        if (held.items[i].Luid.LowPart == wanted.LowPart) {
            return held.items[i].Attributes & SE_PRIVILEGE_ENABLED ? "on" : "off";
        }
    }
    return "absent";
}

__declspec(dllexport) __attribute__((noinline)) int tell_rights(void) {
    DWORD group[SECURITY_MAX_SID_SIZE / sizeof(DWORD)];
    BOOL is_member = TRUE;
    CreateWellKnownSid(WinBuiltinAdministratorsSid, NULL, group, &(DWORD){sizeof group});
    CheckTokenMembership(NULL, group, &is_member);
    char input[64] = "", folder[MAX_PATH] = "";
    GetCurrentDirectoryA(sizeof folder, folder);
    printf("administrator %d, profile %s, traverse %s, opens itself %d\n", is_member,
           privilege_state("SeSystemProfilePrivilege"), privilege_state("SeChangeNotifyPrivilege"),
           OpenProcess(PROCESS_ALL_ACCESS, FALSE, GetCurrentProcessId()) != NULL);
    printf("input %s, variable %s, folder %s\n", fgets(input, sizeof input, stdin), getenv("LAUNCHED"),
           strrchr(folder, '\\') + 1);
    return fputs("to standard error\n", stderr) < 0;
}

static volatile LONG heard;

static BOOL WINAPI hear(DWORD kind) {
    heard = kind == CTRL_C_EVENT;
    return TRUE;
}

/* Windows delivers Ctrl+C by starting a thread at this routine. */
static const char *press_ctrl_c(void) {
    void *routine = (void *)GetProcAddress(GetModuleHandleA("kernel32.dll"), "CtrlRoutine");
    heard = 0;
    WaitForSingleObject(CreateThread(NULL, 0, routine, (void *)CTRL_C_EVENT, 0, NULL), INFINITE);
    return heard ? "heard" : "ignored";
}

__declspec(dllexport) __attribute__((noinline)) void end_recording(void) {
    Sleep(0);
}

/* A child does the pressing, once while it is recorded and once when the file `signal` has appeared. */
static int try_ctrl_c(int is_child) {
    if (!is_child) {
        char command[MAX_PATH + 32], self[MAX_PATH];
        STARTUPINFOA startup = {.cb = sizeof startup};
        PROCESS_INFORMATION child;
        GetModuleFileNameA(NULL, self, sizeof self);
        snprintf(command, sizeof command, "\"%s\" ctrl-c child", self);
        return !CreateProcessA(NULL, command, NULL, NULL, FALSE, 0, NULL, NULL, &startup, &child) ||
               WaitForSingleObject(child.hProcess, INFINITE);
    }
    SetConsoleCtrlHandler(hear, TRUE);
    const char *during = press_ctrl_c();
    end_recording();
    for (int i = 0; i < 12000 && GetFileAttributesA("signal") == INVALID_FILE_ATTRIBUTES; i++) {
        Sleep(10);
    }
    FILE *file = fopen("ctrl-c.txt", "w");
    fprintf(file, "%s, then %s", during, press_ctrl_c());
    fclose(file);
    return fclose(fopen("finished.txt", "w"));
}

int main(int count, char **words) {
    return count > 1 && strcmp(words[1], "ctrl-c") == 0 ? try_ctrl_c(count > 2) : tell_rights();
}
