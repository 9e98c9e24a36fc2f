/* A program from Go's own compiler, which writes no unwind data and switches stacks. */
#include "tests/support/support.h"

#define HAS_FRAME(name) "EXISTS(SELECT 1 FROM frames WHERE stack_id = s.stack_id AND function = '" name "')"

static int64_t count_samples(const char *condition) {
    return query_integer(
        "t.sonde",
        formatted("SELECT count(*) FROM samples s JOIN stacks USING (stack_id) WHERE %s", condition));
}

static void nine_in_ten_stacks_are_whole(void **state) {
    (void)state;
    enum { FEWEST_SAMPLES = 300, MOST_RUNS = 20 };
    int64_t all = 0, whole = 0;
    for (int runs = 0; all < FEWEST_SAMPLES && runs < MOST_RUNS; runs++) {
        SONDE_OK("record", "--force", "-o", "t.sonde", "--", built_target("goroutines.exe"));
        all += count_samples("1");
        whole += count_samples("NOT truncated");
        assert_int_equal(count_samples("NOT truncated AND " HAS_FRAME("main.fibonacci") " AND NOT " HAS_FRAME(
                             "main.work")),
                         0);
    }
    assert_true(all >= FEWEST_SAMPLES);
    assert_in_range(whole, all * 9 / 10, all);
}

/* The goroutines outgrow their stacks and are preempted, and each time a function starts over. */
static void its_functions_are_counted_and_its_calls_to_windows_are_probed(void **state) {
    (void)state;
    Run recording = SONDE_OK("record", "--force", "-o", "t.sonde", "-p", "goroutines!*", "-p",
                             "goroutines!main.work { arg0 }", "-p", "kernelbase!GetFileAttributesExW", "--",
                             built_target("goroutines.exe"));
    assert_string_equal(recording.out, "27682398\n");
    assert_string_equal(
        query_text("t.sonde", "SELECT function, status, calls FROM probes WHERE function IN "
                              "('main.descend', 'main.encode', 'main.fibonacci', 'main.load') ORDER BY 1"),
        "main.descend|entry-only|3003\nmain.encode|entry-only|90000\n"
        "main.fibonacci|entry-only|89582109\nmain.load|entry-only|3");
    assert_contains(query_text("t.sonde", "SELECT status, reason FROM probes WHERE function = 'main.work'"),
                    "refused|it is Go code");
    assert_int_equal(query_integer("t.sonde", "SELECT count(*) FROM calls"), 3);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nine_in_ten_stacks_are_whole),
        cmocka_unit_test(its_functions_are_counted_and_its_calls_to_windows_are_probed)};
    return RUN_TESTS(tests, count, arguments);
}
