/* What the trials of probes record. probe_trials.c holds the answers. */
#include "base/system.h"
#include "base/utf.h"
#include "cli/commands/doctor/workload.h"

#include <windows.h>

enum { ITEM_COUNT = 1000 };

/* The second word of a mitigation policy: a return that the shadow stack does not expect is always fatal. */
#define STRICT_SHADOW_STACKS (UINT64_C(3) << 28)

static volatile uint64_t sink;

PROBED int self_test_item(int number, const char *parity);
PROBED void self_test_items(void);
PROBED void self_test_shadow_stacks(void);
PROBED int self_test_is_administrator(void);
PROBED void self_test_rights(void);

int self_test_item(int number, const char *parity) {
    sink += (uint64_t)parity[0];
    return 2 * number;
}

void self_test_items(void) {
    /* Through a pointer, so that the compiler keeps the arguments and the result. */
    int (*volatile item)(int, const char *) = self_test_item;
    for (int i = 0; i < ITEM_COUNT; i++) {
        item(i, i % 2 ? "odd" : "even");
    }
}

/* Only a new process can be given shadow stacks. A Windows that is too old for them refuses the policy, and
 * the trial then says that they were off. */
void self_test_shadow_stacks(void) {
    Arena arena = {0};
    wchar_t *command = utf16_from_utf8(
        str_from(arena_printf(&arena, "\"%s\" " WORKLOAD_FLAG " items", system_program_path(&arena))));
    uint64_t policy[] = {0, STRICT_SHADOW_STACKS};
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(NULL, 1, 0, &size);
    STARTUPINFOEXW startup = {{.cb = sizeof startup}, arena_alloc(&arena, size, 1)};
    PROCESS_INFORMATION child;
    if (InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &size) &&
        UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_MITIGATION_POLICY, policy,
                                  sizeof policy, NULL, NULL) &&
        CreateProcessW(NULL, command, NULL, NULL, FALSE, EXTENDED_STARTUPINFO_PRESENT, NULL, NULL,
                       &startup.StartupInfo, &child)) {
        WaitForSingleObject(child.hProcess, INFINITE);
    } else {
        self_test_items();
    }
    free(command);
    arena_free(&arena);
}

int self_test_is_administrator(void) {
    DWORD group[SECURITY_MAX_SID_SIZE / sizeof(DWORD)];
    BOOL is_member = TRUE;
    return !CreateWellKnownSid(WinBuiltinAdministratorsSid, NULL, group, &(DWORD){sizeof group}) ||
           !CheckTokenMembership(NULL, group, &is_member) || is_member;
}

void self_test_rights(void) {
    sink = (uint64_t)self_test_is_administrator();
}
