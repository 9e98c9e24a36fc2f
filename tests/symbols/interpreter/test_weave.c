/* Where interpreted frames go among the native ones, and when they are left out. */
#include "base/memory.h"
#include "symbols/interpreter/interpreter.h"
#include "symbols/unwind/frame_list.h"
#include "tests/support/support.h"

enum { MOST_FRAMES = 10 };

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
        text[i] = (char)addresses[i];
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
    assert_string_equal(woven("aEb.Ec", "1|2|3|"), "aE1b23~");
    assert_string_equal(woven("aEbEcE", "1|23~"), "aE1bE23~");
    assert_string_equal(woven("aEbcdEf", "123|45|"), "aE123bcdE4~");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_run_goes_above_its_evaluator),
                                       cmocka_unit_test(stacks_that_do_not_fit_together_stay_native),
                                       cmocka_unit_test(a_cut_in_either_is_marked)};
    return RUN_TESTS(tests, count, arguments);
}
