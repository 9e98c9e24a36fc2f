#include "injector/process/protections.h"

#include "sampling/process/native.h"

enum { POLICY_DYNAMIC_CODE = 2, POLICY_CFG = 7, POLICY_SIGNATURE = 8, POLICY_SHADOW_STACK = 15 };
enum {
    PROHIBITS_DYNAMIC_CODE = 1,
    SIGNED_DLLS_ONLY = 1 | 2 | 4,
    CFG_ON = 1,
    CFG_STRICT = 4,
    SHADOW_STACK_ON = 1
};
enum { PROTECTION_LEVEL_INFORMATION = 7 };
#define UNPROTECTED 0xFFFFFFFEu

static bool is_app_container(HANDLE process) {
    HANDLE token = NULL;
    DWORD is_contained = 0;
    DWORD size = 0;
    if (OpenProcessToken(process, TOKEN_QUERY, &token)) {
        GetTokenInformation(token, TokenIsAppContainer, &is_contained, sizeof is_contained, &size);
        CloseHandle(token);
    }
    return is_contained;
}

ProtectionQueries protection_queries(void) {
    HMODULE kernel = GetModuleHandleW(L"kernel32.dll");
    return (ProtectionQueries){native_function(kernel, "GetProcessMitigationPolicy"),
                               native_function(kernel, "IsWow64Process2"),
                               native_function(kernel, "GetProcessInformation"), is_app_container};
}

const char *machine_refusal(USHORT machine) {
    switch (machine) {
    case IMAGE_FILE_MACHINE_AMD64:
    case IMAGE_FILE_MACHINE_I386:
        return NULL;
    case IMAGE_FILE_MACHINE_ARM64:
        return "is an ARM64 program or runs on an ARM64 machine, and Sonde records only on x64. Record it "
               "with WPR and use `sonde import`.";
    default:
        return "is not an x64 or x86 program, the only kinds that Sonde records. Record it with WPR and use "
               "`sonde "
               "import`.";
    }
}

/* Always a DWORD: the headers' structs are not all the size that Windows insists on. */
static DWORD policy(const ProtectionQueries *queries, HANDLE process, int which) {
    DWORD flags = 0;
    return queries->mitigation_policy && queries->mitigation_policy(process, which, &flags, sizeof flags)
               ? flags
               : 0;
}

static const char *probe_refusal(const ProtectionQueries *queries, HANDLE process) {
    DWORD level = UNPROTECTED;
    if (queries->information &&
        queries->information(process, PROTECTION_LEVEL_INFORMATION, &level, sizeof level) &&
        level != UNPROTECTED) {
        return "is a protected process, which Windows lets no other program read or change.";
    }
    if (policy(queries, process, POLICY_DYNAMIC_CODE) & PROHIBITS_DYNAMIC_CODE) {
        return "forbids dynamic code (Arbitrary Code Guard), and probes are generated code.";
    }
    if (policy(queries, process, POLICY_SIGNATURE) & SIGNED_DLLS_ONLY) {
        return "loads only DLLs signed by Microsoft (Code Integrity Guard), which Sonde's agent is not.";
    }
    if (policy(queries, process, POLICY_CFG) & CFG_STRICT) {
        return "loads only DLLs built with Control Flow Guard (strict CFG), which Sonde's agent is not.";
    }
    return queries->is_app_container(process) ? "runs in an AppContainer, which may not load Sonde's agent."
                                              : NULL;
}

Protections protections_of(const ProtectionQueries *queries, HANDLE process) {
    USHORT guest = IMAGE_FILE_MACHINE_UNKNOWN;
    USHORT host = IMAGE_FILE_MACHINE_AMD64;
    BOOL is_wow64 = FALSE;
    if (!(queries->machines && queries->machines(process, &guest, &host)) &&
        IsWow64Process(process, &is_wow64) && is_wow64) {
        guest = IMAGE_FILE_MACHINE_I386;
    }
    bool is_32_bit = guest == IMAGE_FILE_MACHINE_I386;
    Protections found = {
        .no_recording = machine_refusal(guest == IMAGE_FILE_MACHINE_UNKNOWN || is_32_bit ? host : guest),
        .no_probes = is_32_bit ? NO_PROBES_IN_32_BIT : probe_refusal(queries, process),
        .is_32_bit = is_32_bit,
        .uses_cfg = policy(queries, process, POLICY_CFG) & CFG_ON,
        .uses_shadow_stacks = policy(queries, process, POLICY_SHADOW_STACK) & SHADOW_STACK_ON};
    if (found.uses_shadow_stacks) {
        found.remark = "uses hardware shadow stacks. They stay on: probes keep every call and return paired.";
    } else if (found.uses_cfg) {
        found.remark =
            "uses Control Flow Guard. It stays on: probes add no valid call target to the program's code.";
    }
    return found;
}
