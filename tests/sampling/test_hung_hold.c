/* A snapshot whose wait for the thread never ends. */
#include "sampling/user/thread_hold.h"
#include "tests/support/support.h"

static Holder holder;
static HeldThread held;
static HANDLE go;
static int loops, recoveries;

static BOOL WINAPI hang_once(HANDLE thread, CONTEXT *context) {
    (void)thread;
    (void)context;
    Sleep(loops == 1 ? INFINITE : 0);
    return FALSE;
}

/* In place of the import. */
__typeof__(GetThreadContext) *__imp_GetThreadContext = hang_once;

static DWORD WINAPI wait_for_go(void *unused) {
    (void)unused;
    return WaitForSingleObject(go, INFINITE);
}

static void take_snapshot(void *unused) {
    (void)unused;
    loops++;
    holder_snapshot(&holder, GetCurrentProcess(), &held, &(Snapshot){0});
}

static void recover(void *unused) {
    (void)unused;
    recoveries++;
}

static void the_thread_is_let_go_and_sampling_goes_on(void **state) {
    (void)state;
    DWORD tid;
    go = CreateEventW(NULL, TRUE, FALSE, NULL);
    held.handle = CreateThread(NULL, 0, wait_for_go, NULL, 0, &tid);
    held.tid = tid;
    assert_true(holder_open(&holder, NULL));
    assert_true(holder_supervise(&holder, (HoldingLoop){take_snapshot, recover, NULL}));
    assert_int_equal(loops, 2);
    assert_int_equal(recoveries, 1);
    SetEvent(go);
    assert_int_equal(WaitForSingleObject(held.handle, 60000), WAIT_OBJECT_0);
    held_thread_close(&held);
    holder_close(&holder);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_thread_is_let_go_and_sampling_goes_on)};
    return RUN_TESTS(tests, count, arguments);
}
