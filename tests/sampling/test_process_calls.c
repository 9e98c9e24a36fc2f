/* A call on another process that never returns. An event stands for the process. */
#include "sampling/process/calls.h"
#include "sampling/process/native.h"
#include "tests/support/support.h"

static HANDLE may_return, has_returned;

static SIZE_T WINAPI end_the_process_and_hang(HANDLE process, const void *address,
                                              MEMORY_BASIC_INFORMATION *memory, SIZE_T size) {
    if (address) {
        SetEvent(process);
        WaitForSingleObject(may_return, INFINITE);
    }
    memory->RegionSize = 77;
    SetEvent(has_returned);
    return size;
}

/* In place of the import. */
__typeof__(VirtualQueryEx) *__imp_VirtualQueryEx = end_the_process_and_hang;

static void a_call_fails_when_its_process_ends_under_it(void **state) {
    (void)state;
    HANDLE process = CreateEventW(NULL, TRUE, FALSE, NULL);
    has_returned = CreateEventW(NULL, FALSE, FALSE, NULL);
    may_return = CreateEventW(NULL, TRUE, !native()->wine_version, NULL); /* Windows always answers */
    MEMORY_BASIC_INFORMATION memory = {0};
    assert_true(process_query_memory(process, 0, &memory));
    assert_int_equal(memory.RegionSize, 77);
    assert_int_equal(WaitForSingleObject(has_returned, 0), WAIT_OBJECT_0);

    memory.RegionSize = 0;
    bool answered = process_query_memory(process, 1, &memory);
    assert_int_equal(answered, !native()->wine_version);
    assert_true(answered || GetLastError() == ERROR_PROCESS_ABORTED);
    SetEvent(may_return);
    assert_int_equal(WaitForSingleObject(has_returned, 60000), WAIT_OBJECT_0);
    assert_int_equal(memory.RegionSize, answered ? 77 : 0);
}

static void a_refusal_keeps_its_reason(void **state) {
    (void)state;
    HANDLE process = OpenProcess(SYNCHRONIZE, FALSE, GetCurrentProcessId());
    assert_int_equal(process_allocate_memory(process, 0, 4096, MEM_RESERVE, PAGE_NOACCESS), 0);
    assert_int_equal(GetLastError(), ERROR_ACCESS_DENIED);
    CloseHandle(process);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_call_fails_when_its_process_ends_under_it),
                                       cmocka_unit_test(a_refusal_keeps_its_reason)};
    return RUN_TESTS(tests, count, arguments);
}
