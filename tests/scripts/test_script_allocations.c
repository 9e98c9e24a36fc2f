/* The bundled script `allocations`, against targets/memory.c. */
#include "base/memory.h"
#include "tests/scripts/recording.h"

enum { PAGE = 4096, MB = 1 << 20 };

typedef struct {
    const char *function;
    int64_t bytes, live_bytes;
} Answer;

static const Answer heap_answers[] = {
    {"leak", 100000, 100000},
    {"churn", 100000, 0},
    {"grow", 55000, 10000},
    {"zero", 100000, 100000},
    {"hand_over", 33300, 0},
    {"fill_doomed_heap", 20 * 7777, 0},
    {"fill_lasting_heap", 3 * 7777, 3 * 7777},
    {"refill_as_the_heap_does", 0, 0},
    {"take_huge_block", 8 * MB, 8 * MB},
};

static const Answer virtual_answers[] = {
    {"take_huge_block", 0, 0},
    {"use_private_heaps", 0, 0},
    {"release_scattered", 2 * MB, 0},
    {"decommit_head", 8 * MB, 7 * MB},
    {"decommit_tail", 16 * MB, MB},
    {"decommit_middle", 10 * PAGE, 8 * PAGE},
    {"decommit_all", 3 * MB, 0},
    {"fail_to_release", 2 * MB, 2 * MB},
    {"grow_arena", 4 * MB, 4 * MB},
    {"commit_by_other_names", 3 * MB, 3 * MB - PAGE},
    {"race", 4 * 300 * 2 * PAGE, 4 * PAGE},
};

static void check_answers(const char *name, const Answer *answers, size_t count) {
    for (const Answer *answer = answers; answer < answers + count; answer++) {
        const char *total = "CAST(total(sum) AS INTEGER)";
        assert_string_equal(formatted("%s: %s, live %s", answer->function,
                                      by_function(name, answer->function, total),
                                      by_function(formatted("live_%s", name), answer->function, total)),
                            formatted("%s: %lld, live %lld", answer->function, (long long)answer->bytes,
                                      (long long)answer->live_bytes));
    }
}

static void each_function_has_what_it_took_and_kept(void **state) {
    (void)state;
    record_cleanly("allocations", NULL, built_target("script_memory.exe"), NULL);
    check_answers("heap_bytes", heap_answers, COUNT_OF(heap_answers));
    check_answers("virtual_bytes", virtual_answers, COUNT_OF(virtual_answers));
    assert_string_equal(by_function("heap_bytes", "churn", "sum(count)"), "500");
    assert_string_equal(by_function("live_heap_bytes", "fill_doomed_heap", "count"), "");
    assert_string_equal(by_function("live_virtual_bytes", "decommit_middle", "count"), "1");
    assert_string_equal(
        query_text(TRACE,
                   "SELECT name, sum FROM aggregates WHERE name LIKE '%virtual_bytes' AND stack_id NOT IN "
                   "(SELECT stack_id FROM frames WHERE module = 'script_memory.exe')"),
        "");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_function_has_what_it_took_and_kept)};
    return RUN_TESTS(tests, count, arguments);
}
