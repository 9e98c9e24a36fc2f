#include "tests/docs/shell_line.h"
#include "tests/support/support.h"

static void a_portable_line_is_split_at_spaces_outside_quotes(void **state) {
    (void)state;
    StringList words = {0};
    assert_null(shell_line_split(
        STR("sonde  sql \"SELECT fields->>'$.a' WHERE b LIKE '%.png'\" --fail-above 10% a!b"), &words));
    assert_int_equal(words.count, 6);
    assert_string_equal(words.items[2], "SELECT fields->>'$.a' WHERE b LIKE '%.png'");
    assert_string_equal(words.items[5], "a!b");
    vector_free(&words);
}

static void what_a_shell_would_mangle_is_rejected(void **state) {
    (void)state;
    const char *const *lines = WORDS(
        "-p 'app!f'", "-p app!f{a}", "--events a,b", "--where calls>5", "a | b", "sql @query.sql", "a #b",
        "\"a \\\"b\\\"\"", "\"a \"\"b\"\"\"", "\"a", "\"\"", "\"C:\\my dir\\\"", "\"$name\"", "\"$(x)\"",
        "\"LIKE '%path%'\"", "\"a`b\"", "-oa.sonde", "a; b", "--set=\"a b\"", "\xE2\x80\x9Cx\xE2\x80\x9D");
    for (; *lines; lines++) {
        StringList words = {0};
        const char *flaw = shell_line_split(str_from(*lines), &words);
        vector_free(&words);
        if (!flaw) {
            fail_msg("accepted: %s", *lines);
        }
    }
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_portable_line_is_split_at_spaces_outside_quotes),
        cmocka_unit_test(what_a_shell_would_mangle_is_rejected),
    };
    return RUN_TESTS(tests, count, arguments);
}
