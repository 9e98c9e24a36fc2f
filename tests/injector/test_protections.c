/* The decisions about a process's protections, against a mock that is as strict as Windows. */
#include "base/memory.h"
#include "injector/process/protections.h"
#include "tests/support/support.h"

enum { DYNAMIC_CODE = 2, CFG = 7, SIGNATURE = 8, SHADOW_STACK = 15, POLICY_COUNT = 16 };

typedef struct {
    DWORD policies[POLICY_COUNT];
    USHORT guest, host;
    bool is_protected, is_contained;
} Pretended;

static BOOL rejected(void) {
    SetLastError(ERROR_INVALID_PARAMETER);
    return FALSE;
}

static BOOL WINAPI mitigation_policy(HANDLE process, int policy, void *out, SIZE_T size) {
    if (size != sizeof(DWORD) || policy < 0 || policy >= POLICY_COUNT) {
        return rejected();
    }
    *(DWORD *)out = ((const Pretended *)process)->policies[policy];
    return TRUE;
}

static BOOL WINAPI machines(HANDLE process, USHORT *guest, USHORT *host) {
    const Pretended *pretended = process;
    *guest = pretended->guest;
    *host = pretended->host ? pretended->host : IMAGE_FILE_MACHINE_AMD64;
    return TRUE;
}

static BOOL WINAPI information(HANDLE process, int kind, void *out, DWORD size) {
    if (kind != 7 || size != sizeof(DWORD)) {
        return rejected();
    }
    *(DWORD *)out = ((const Pretended *)process)->is_protected ? 0 : 0xFFFFFFFE;
    return TRUE;
}

static bool is_app_container(HANDLE process) {
    return ((const Pretended *)process)->is_contained;
}

static Protections decide(Pretended process) {
    return protections_of(&(ProtectionQueries){mitigation_policy, machines, information, is_app_container},
                          &process);
}

static void an_ordinary_process_is_probed(void **state) {
    (void)state;
    Protections found = decide((Pretended){0});
    assert_false(found.no_recording || found.no_probes || found.remark || found.uses_cfg);
    ProtectionQueries real = protection_queries();
    found = protections_of(&real, GetCurrentProcess());
    assert_false(found.no_recording || found.no_probes);
}

static void what_forbids_probes_leaves_sampling(void **state) {
    (void)state;
    const struct {
        Pretended process;
        const char *reason;
    } cases[] = {
        {{.policies[DYNAMIC_CODE] = 1}, "dynamic code"},
        {{.policies[DYNAMIC_CODE] = 1 | 2 | 4}, "dynamic code"}, /* its opt-outs are not ours to use */
        {{.policies[SIGNATURE] = 1}, "signed"},
        {{.policies[SIGNATURE] = 2}, "signed"},
        {{.policies[CFG] = 1 | 4}, "strict CFG"},
        {{.is_protected = true}, "protected process"},
        {{.is_contained = true}, "AppContainer"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Protections found = decide(cases[i].process);
        assert_null(found.no_recording);
        assert_non_null(found.no_probes);
        assert_contains(found.no_probes, cases[i].reason);
    }
}

static void shadow_stacks_and_cfg_stay_on_under_probes(void **state) {
    (void)state;
    Protections strict_shadow_stack = decide((Pretended){.policies[SHADOW_STACK] = 1 | 4 | 16 | 32});
    assert_null(strict_shadow_stack.no_probes);
    assert_contains(strict_shadow_stack.remark, "shadow stacks");
    Protections guarded = decide((Pretended){.policies[CFG] = 1});
    assert_true(guarded.uses_cfg && !guarded.no_probes);
    assert_contains(guarded.remark, "Control Flow Guard");
}

static void other_processors_are_refused_by_name(void **state) {
    (void)state;
    Protections narrow = decide((Pretended){.guest = IMAGE_FILE_MACHINE_I386});
    assert_null(narrow.no_recording);
    assert_contains(narrow.no_probes, "32-bit");
    assert_contains(
        decide((Pretended){.guest = IMAGE_FILE_MACHINE_I386, .host = IMAGE_FILE_MACHINE_ARM64}).no_recording,
        "ARM64");
    assert_contains(decide((Pretended){.host = IMAGE_FILE_MACHINE_ARM64}).no_recording, "ARM64");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_ordinary_process_is_probed),
        cmocka_unit_test(what_forbids_probes_leaves_sampling),
        cmocka_unit_test(shadow_stacks_and_cfg_stay_on_under_probes),
        cmocka_unit_test(other_processors_are_refused_by_name),
    };
    return RUN_TESTS(tests, count, arguments);
}
