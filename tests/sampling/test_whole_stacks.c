/* Stacks through generated code and assembly, and very deep ones, in samples and in probes. */
#include "tests/support/support.h"

static void record_once(void) {
    static bool is_recorded;
    if (!is_recorded) {
        SONDE_OK("record", "--sample", "user", "--jit-map", "odd.map", "-o", "samples.sonde", "--",
                 built_target("odd_frames.exe"));
        SONDE_OK("record", "--sample", "off", "-p", "odd_frames!*_leaf { stack }", "-o", "calls.sonde", "--",
                 built_target("odd_frames.exe"));
    }
    is_recorded = true;
}

/* The distinct answers among the stacks beneath a leaf: the function two frames above it, whether that is a
 * guess, whether the stack reaches main, and whether it is cut. */
static const char *above(const char *view, const char *kind) {
    record_once();
    return query_text(
        formatted("%s.sonde", view),
        formatted("SELECT DISTINCT caller.function, caller.guessed, "
                  "EXISTS(SELECT 1 FROM frames WHERE stack_id = x.stack_id AND function = 'main'), truncated "
                  "FROM (SELECT DISTINCT stack_id FROM %s) x JOIN stacks USING (stack_id) "
                  "JOIN frames leaf USING (stack_id) LEFT JOIN frames caller "
                  "ON caller.stack_id = x.stack_id AND caller.depth = leaf.depth + 2 "
                  "WHERE leaf.function = '%s_leaf' AND leaf.depth < 2",
                  view, kind));
}

static void generated_code_is_left_by_its_table_or_its_frame_pointer(void **state) {
    (void)state;
    for (const char *const *view = WORDS("samples", "calls"); *view; view++) {
        assert_string_equal(above(*view, "table"), "table_caller|0|1|0");
        assert_string_equal(above(*view, "growable"), "growable_caller|0|1|0");
        assert_string_equal(above(*view, "chained"), "chained_caller|1|1|0");
    }
    assert_string_equal(above("samples", "resumed"), "resumed_caller|1|1|0");
    assert_contains(SONDE_OK("report", "top", "samples.sonde").out, "pass through code without unwind data");
}

static void assembly_is_followed_to_its_return(void **state) {
    (void)state;
    assert_string_equal(above("samples", "pushed"), "pushed_caller|1|1|0");
    assert_string_equal(above("samples", "aligned"), "aligned_caller|1|1|0");
}

static void a_stack_goes_on_in_the_goroutine_that_switched_to_it(void **state) {
    (void)state;
    assert_string_equal(above("samples", "switched"), "goroutine|1|0|0");
}

static void a_perf_map_names_generated_code(void **state) {
    (void)state;
    record_once();
    assert_string_equal(
        query_text("samples.sonde", "SELECT DISTINCT function FROM frames WHERE module = '[jit]' ORDER BY 1"),
        "JS:*with table app.js:1\nwith_growable\nwith_rbp");
}

static void a_caller_that_cannot_be_established_is_a_cut(void **state) {
    (void)state;
    assert_string_equal(above("samples", "unknown"), "NULL|NULL|0|1");
    assert_string_equal(above("calls", "unknown"), "NULL|NULL|0|1");
    assert_string_equal(above("calls", "pushed"), "NULL|NULL|0|1");
}

static void a_deep_stack_keeps_its_root(void **state) {
    (void)state;
    for (const char *const *view = WORDS("samples", "calls"); *view; view++) {
        assert_string_equal(above(*view, "deep"), "recurse|0|1|0");
        assert_string_equal(
            query_text(formatted("%s.sonde", *view),
                       "SELECT DISTINCT group_concat(function) FROM (SELECT stack_id, function FROM frames "
                       "WHERE function IN ('[frames left out]', 'deep_caller', 'main') AND stack_id IN "
                       "(SELECT stack_id FROM frames WHERE function = 'deep_leaf') ORDER BY 1, depth) "
                       "GROUP BY stack_id"),
            "[frames left out],deep_caller,main");
    }
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(generated_code_is_left_by_its_table_or_its_frame_pointer),
        cmocka_unit_test(assembly_is_followed_to_its_return),
        cmocka_unit_test(a_stack_goes_on_in_the_goroutine_that_switched_to_it),
        cmocka_unit_test(a_perf_map_names_generated_code),
        cmocka_unit_test(a_caller_that_cannot_be_established_is_a_cut),
        cmocka_unit_test(a_deep_stack_keeps_its_root)};
    return RUN_TESTS(tests, count, arguments);
}
