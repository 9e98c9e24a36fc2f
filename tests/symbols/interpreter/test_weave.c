/* Where interpreted frames go among the native ones, and when they are left out. */
#include "base/memory.h"
#include "symbols/interpreter/interpreter.h"
#include "symbols/unwind/frame_list.h"
#include "tests/support/support.h"

enum { MOST_FRAMES = 16 };

/* A frame is a character, leaf first. E is the evaluator, | ends a run, . is a gap, and ~ at the end marks a
 * cut. */
static size_t parse(const char *text, uint64_t *frames) {
    size_t count = strcspn(text, "~");
    for (size_t i = 0; i < count; i++) {
        frames[i] = text[i] == '|' ? INTERPRETER_END_OF_RUN : text[i] == '.' ? FRAME_GAP : (uint64_t)text[i];
    }
    return count;
}

static const char *woven(const char *native, const char *interpreted) {
    const InterpreterLayout layout = {.range_count = 1, .evaluator = {{'E', 1}}};
    uint64_t addresses[MOST_FRAMES], entries[MOST_FRAMES];
    InterpretedStack stack = {entries, parse(interpreted, entries), MOST_FRAMES, strchr(interpreted, '~')};
    bool truncated = strchr(native, '~');
    size_t count =
        interpreter_weave(&layout, &stack, addresses, parse(native, addresses), MOST_FRAMES, &truncated);
    char text[MOST_FRAMES + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        text[i] = (char)(addresses[i] == FRAME_GAP ? '.' : addresses[i]);
    }
    return formatted("%s%s", text, truncated ? "~" : "");
}

static void each_run_goes_above_its_evaluator(void **state) {
    (void)state;
    assert_string_equal(woven("aEbEc", "12|3|"), "aE12bE3c");
    assert_string_equal(woven("EbEc", "|3|"), "EbE3c");
    assert_string_equal(woven("EbEc", "3|"), "EbE3c");
}

static void stacks_that_do_not_fit_together_stay_native(void **state) {
    (void)state;
    assert_string_equal(woven("aEb", "1|2|"), "aEb");
    assert_string_equal(woven("EaEbEc", "1|"), "EaEbEc");
}

static void a_cut_in_either_is_marked(void **state) {
    (void)state;
    assert_string_equal(woven("aEb~", "1|2|3|"), "aE1b23~");
    assert_string_equal(woven("aEb.Ec~", "1|2|3|"), "aE1b23~");
    assert_string_equal(woven("aEbE~", "12.34|5|"), "aE12~");
    assert_string_equal(woven("aEbEcE", "1|23~"), "aE1bE23~");
    assert_string_equal(woven("aEbcdEf~", "123456789|45|"), "aE123456789bcdE4~");
}

static void a_deep_stack_keeps_its_root(void **state) {
    (void)state;
    assert_string_equal(woven("aEb.Ec", "1|2|3|"), "aE1b.E3c");
    assert_string_equal(woven("aEb", "12.89|"), "aE12.89b");
    assert_string_equal(woven("aEbEcEEd", "1|2.|9|"), "aE1bE2.E9d");
    assert_string_equal(woven("EEE.EEm", "1|2|.8|9|"), "E1E2.E9m");
    /* Neither has a gap, but together they are one frame too many. */
    assert_string_equal(woven("aEbcdEf", "1234567|89|"), "aE1234567bcdE89f");
    assert_string_equal(woven("aEbcdEf", "01234567|89|"), "aE01234567b.E89f");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_run_goes_above_its_evaluator),
                                       cmocka_unit_test(stacks_that_do_not_fit_together_stay_native),
                                       cmocka_unit_test(a_cut_in_either_is_marked),
                                       cmocka_unit_test(a_deep_stack_keeps_its_root)};
    return RUN_TESTS(tests, count, arguments);
}
