/* Wine has no Control Flow Guard, so each answer that Windows may give is played here. */
#include "agent/patch/protect.h"
#include "tests/support/support.h"

static DWORD refusal_of_flag, granted;

static BOOL WINAPI fake_protect(void *address, SIZE_T size, DWORD protection, DWORD *old) {
    (void)address, (void)size;
    if ((protection & PAGE_TARGETS_NO_UPDATE) && refusal_of_flag) {
        SetLastError(refusal_of_flag);
        return FALSE;
    }
    *old = PAGE_EXECUTE_READ;
    granted = protection;
    return TRUE;
}

/* 0 if the protection was not changed. */
static DWORD outcome(bool uses_cfg, DWORD protection, DWORD refusal) {
    DWORD old = 0;
    refusal_of_flag = refusal;
    granted = 0;
    bool changed = protect_code(fake_protect, uses_cfg, NULL, 1, protection, &old);
    assert_int_equal(changed, granted != 0);
    return granted;
}

static void call_targets_are_kept_where_windows_accepts_the_flag(void **state) {
    (void)state;
    assert_int_equal(outcome(true, PAGE_EXECUTE_READWRITE, 0),
                     PAGE_EXECUTE_READWRITE | PAGE_TARGETS_NO_UPDATE);
    assert_int_equal(outcome(true, PAGE_READONLY, 0), PAGE_READONLY);
    assert_int_equal(outcome(false, PAGE_EXECUTE_READ, 0), PAGE_EXECUTE_READ);
}

static void only_an_invalid_flag_is_dropped(void **state) {
    (void)state;
    assert_int_equal(outcome(true, PAGE_EXECUTE_READWRITE, ERROR_INVALID_PARAMETER), PAGE_EXECUTE_READWRITE);
    assert_int_equal(outcome(true, PAGE_EXECUTE_READWRITE, ERROR_ACCESS_DENIED), 0);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(call_targets_are_kept_where_windows_accepts_the_flag),
        cmocka_unit_test(only_an_invalid_flag_is_dropped),
    };
    return RUN_TESTS(tests, count, arguments);
}
