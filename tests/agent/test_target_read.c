/* The agent's reads, at every distance from memory that cannot be read. */
#include "agent/runtime/held_threads.h"
#include "agent/runtime/recording.h"
#include "agent/runtime/target_memory.h"
#include "base/memory.h"
#include "tests/support/support.h"

enum { PAGE = 4096, FARTHEST = 40, UNTOUCHED = 0xEE };

static uint8_t *wall; /* a page that cannot be read, after two that can */

static LONG pass_on(EXCEPTION_POINTERS *exception) {
    (void)exception;
    return EXCEPTION_CONTINUE_SEARCH;
}

static void prepare(void) {
    if (!wall) {
        wall = (uint8_t *)VirtualAlloc(NULL, 3 * PAGE, MEM_RESERVE, PAGE_NOACCESS) + 2 * PAGE;
        assert_non_null(VirtualAlloc(wall - 2 * PAGE, 2 * PAGE, MEM_COMMIT, PAGE_READWRITE));
        recording.upcalls.exception = pass_on;
        assert_true(fault_handler_put_first());
    }
    for (size_t i = 1; i <= 2 * PAGE; i++) {
        *(wall - i) = (uint8_t)(1 + i % 200);
    }
}

static void bytes_are_read_whole_or_not_at_all(void **state) {
    (void)state;
    uint8_t out[FARTHEST + 1];
    for (size_t size = 0; size < FARTHEST; size++) {
        prepare();
        memset(out, UNTOUCHED, sizeof out);
        assert_true(target_read(out, (uint64_t)(wall - size), size));
        assert_memory_equal(out, wall - size, size);
        assert_false(size && target_read(out, (uint64_t)(wall - size + 1), size));
        assert_int_equal(out[size], UNTOUCHED);
    }
    const uint64_t nowhere[] = {0, 0xFFFF, 0x7FFFFFFFF000, 0x800000000000, UINT64_MAX};
    for (size_t i = 0; i < COUNT_OF(nowhere); i++) {
        assert_false(target_read(out, nowhere[i], 8));
        assert_int_equal(target_read_text(out, nowhere[i], FARTHEST, 1), -1);
    }
}

static void check_text(const uint8_t *text, size_t most, size_t width, ptrdiff_t expected) {
    uint8_t out[2 * FARTHEST + 1];
    memset(out, UNTOUCHED, sizeof out);
    assert_int_equal(target_read_text(out, (uint64_t)text, most, width), expected);
    assert_memory_equal(out, text, expected > 0 ? (size_t)expected * width : 0);
    assert_int_equal(out[most * width], UNTOUCHED);
}

static void text_ends_at_its_nul_its_limit_or_the_wall(void **state) {
    (void)state;
    for (size_t width = 1; width <= 2; width++) {
        for (size_t bytes = 0; bytes < FARTHEST; bytes++) {
            prepare();
            ptrdiff_t length = (ptrdiff_t)(bytes / width);
            check_text(wall - bytes, FARTHEST, width, length ? length : -1);
            uint8_t *across_pages = wall - PAGE - 19;
            check_text(across_pages, bytes, width, (ptrdiff_t)bytes);
            across_pages[1] = width == 2 ? 0 : 1; /* half a wide character is no NUL */
            memset(across_pages + bytes * width, 0, width);
            check_text(across_pages, FARTHEST, width, (ptrdiff_t)bytes);
        }
    }
}

static DWORD WINAPI sleep_for_good(void *unused) {
    (void)unused;
    return SleepEx(INFINITE, FALSE);
}

/* Without the handler, a fault would end this program. */
static void nothing_faults_while_a_thread_is_held(void **state) {
    HANDLE held = CreateThread(NULL, 0, sleep_for_good, NULL, 0, NULL);
    HANDLE other = CreateThread(NULL, 0, sleep_for_good, NULL, 0, NULL);
    prepare();
    fault_handler_remove();
    held_threads_add(held);
    held_threads_remove(other);
    bytes_are_read_whole_or_not_at_all(state);
    text_ends_at_its_nul_its_limit_or_the_wall(state);
    held_threads_remove(held);
    held_threads_add(GetCurrentThread());
    assert_int_equal(threads_held, 0);
    assert_true(fault_handler_put_first());
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_are_read_whole_or_not_at_all),
        cmocka_unit_test(text_ends_at_its_nul_its_limit_or_the_wall),
        cmocka_unit_test(nothing_faults_while_a_thread_is_held),
    };
    return RUN_TESTS(tests, count, arguments);
}
