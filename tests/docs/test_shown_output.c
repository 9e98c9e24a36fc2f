#include "tests/docs/shown_output.h"
#include "tests/support/support.h"

static const char printed[] = "Call 200 took 1.2 s on thread 1040. It waited.\n"
                              " ID  Duration   TID  Fields\n"
                              "400    980 us  1040  size=2048\n"
                              "200    1.20 s  1040  size=16\n";

static size_t missing(const char *shown) {
    return shown_line_missing(str_from(shown), str_from(printed)).size;
}

static void times_thread_ids_spacing_and_order_may_differ(void **state) {
    (void)state;
    assert_int_equal(missing("Call 200 took 503 ms on thread 332.\nIt waited.\n...\n"
                             " ID  Duration  TID  Fields\n"
                             "200    503 ms  332  size=16\n"
                             "400    383 ms  332  size=2048\n"),
                     0);
}

static void dots_stand_for_part_of_a_line(void **state) {
    (void)state;
    assert_int_equal(missing("Call ... took 503 ms on thread 332. It ...ted."), 0);
    assert_int_not_equal(missing("Call ... lasted 503 ms"), 0);
    assert_int_not_equal(missing("It waited ... Call 200"), 0);
}

static void counts_values_and_words_may_not(void **state) {
    (void)state;
    assert_int_not_equal(missing("Call 201 took 503 ms"), 0);
    assert_int_not_equal(missing("Call 200 lasted 503 ms"), 0);
    assert_int_not_equal(missing(" ID  Duration  TID  Fields\n200    503 ms  332  size=1\n"), 0);
    assert_int_not_equal(missing(" ID  Duration  TID  Fields\n 00    503 ms  332  size=16\n"), 0);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_thread_ids_spacing_and_order_may_differ),
        cmocka_unit_test(dots_stand_for_part_of_a_line),
        cmocka_unit_test(counts_values_and_words_may_not),
    };
    return RUN_TESTS(tests, count, arguments);
}
