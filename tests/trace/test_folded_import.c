#include "base/file.h"
#include "base/utf.h"
#include "tests/support/support.h"

static const char *round_trip(const char *file) {
    SONDE_OK("import", file, "-o", "folded.sonde", "--force");
    return SONDE_OK("export", "folded.sonde", "--as", "folded", "-o", "-").out;
}

static void stacks_and_counts_come_back_as_they_went_in(void **state) {
    (void)state;
    const char *stacks =
        "app.exe!main;app.exe!Vec::operator!= 3\nmain;operator! 2\nmain;std::map<int, int>::find 40\n";
    assert_string_equal(round_trip(scratch_write("stacks.txt", stacks)), stacks);
    assert_string_equal(
        query_text("folded.sonde", "SELECT module, function, count(*) FROM samples GROUP BY 2"),
        "app.exe|Vec::operator!=|3\nNULL|operator!|2\nNULL|std::map<int, int>::find|40");
}

static void a_file_that_powershell_saved_is_read(void **state) {
    (void)state;
    Str text = STR("\xEF\xBB\xBF# comment\r\n\r\nmain;größe 2\r\nmain;größe\t2.6\r\n");
    uint16_t *wide = utf16_from_utf8(text);
    size_t length = 0;
    while (wide[length]) {
        length++;
    }
    assert_true(file_write_all(scratch_path("wide.folded"), wide, length * sizeof *wide, NULL));
    free(wide);
    assert_string_equal(round_trip("wide.folded"), "main;größe 4.6\n");
}

static void fractions_keep_their_shares(void **state) {
    (void)state;
    const char *stacks = "main;a 0.4\nmain;b 0.3\nmain;c 1.2\n";
    assert_string_equal(round_trip(scratch_write("fractions.folded", stacks)), stacks);
    assert_string_equal(query_text("folded.sonde", "SELECT function, round(100.0 * sum(weight_ns) / (SELECT "
                                                   "sum(weight_ns) FROM samples)) FROM samples GROUP BY 1"),
                        "a|21.0\nb|16.0\nc|63.0");
    assert_string_equal(round_trip(scratch_write("tiny.folded", "a 2.5e-9\nb .5\nc 1E3\n")),
                        "a 0.0000000025\nb 0.5\nc 1000\n");
}

static void large_counts_stay_exact_in_a_small_trace(void **state) {
    (void)state;
    const char *const files[] = {"main;a 900000000000000001\nmain;b 7\n",
                                 "main;a 60000000\nmain;b 40000000\n"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_string_equal(round_trip(scratch_write("large.folded", files[i])), files[i]);
        assert_in_range(file_info(scratch_path("folded.sonde")).size, 1, 1 << 20);
    }
    assert_contains(SONDE_OK("report", "summary", "folded.sonde").out, "100,000,000 samples");
    assert_contains(SONDE_OK("export", "folded.sonde", "--as", "html").err, "100,000,000 samples");
    assert_contains(SONDE_OK("export", "folded.sonde", "--as", "pprof").err, "100,000,000 samples");
}

static void only_a_module_ends_at_an_exclamation_mark(void **state) {
    (void)state;
    const char *const cases[][2] = {{"List`1[T].Add(!0)", "NULL|List`1[T].Add(!0)"},
                                    {"mscorlib!List`1[T].Add(!0)", "mscorlib|List`1[T].Add(!0)"},
                                    {"Enumerable.Any(class !!0)", "NULL|Enumerable.Any(class !!0)"},
                                    {"Vec::operator!=", "NULL|Vec::operator!="},
                                    {"operator !=(Vec)", "NULL|operator !=(Vec)"},
                                    {"push!(x)", "NULL|push!(x)"},
                                    {"save! - user.rb:3", "NULL|save! - user.rb:3"},
                                    {"app!(anonymous namespace)::f", "app|(anonymous namespace)::f"},
                                    {"c# (1).dll!0x1a2b", "c# (1).dll|0x1a2b"}};
    Text file = {0};
    Text expected = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        text_printf(&file, "main;%s 1\n", cases[i][0]);
        text_printf(&expected, "%s%s", i ? "\n" : "", cases[i][1]);
    }
    round_trip(scratch_write("bang.folded", file.data));
    assert_string_equal(query_text("folded.sonde", "SELECT module, function FROM samples ORDER BY time_ns"),
                        expected.data);
    text_free(&file);
    text_free(&expected);
}

static void comments_and_headings_may_come_first(void **state) {
    (void)state;
    const char *const starts[] = {"// from the nightly run\n", "// run 12\n# run 13\n",
                                  "Sampling for 5 s...\n"};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        assert_string_equal(
            round_trip(scratch_write("comment.folded", formatted("%smain;a 1\nmain;b 2\n", starts[i]))),
            "main;a 1\nmain;b 2\n");
    }
}

static void a_refused_file_is_told_why(void **state) {
    (void)state;
    const char *const cases[][2] = {
        {"", "it is empty"},
        {"# nothing yet\n", "holds no samples"},
        {"# stacks\nmain;a\nmain;b\n", "line 2 is not a stack, a space and a count"},
        {"main;a 0,4\n", "line 1 is not a stack"},
        {"\x1F\x8B\x08", "gzip"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_contains(expect_status(SONDE("import", scratch_write("refused.txt", cases[i][0])), 1).err,
                        cases[i][1]);
    }
    assert_contains(expect_status(SONDE("import", sonde_path(), "-o", "refused.sonde"), 1).err,
                    "a binary file");
    SONDE_OK("import", scratch_write("good.folded", "main 1\n"));
    assert_contains(expect_status(SONDE("import", "good.sonde", "-o", "refused.sonde"), 1).err,
                    "a trace already");
}

static void what_is_left_out_is_said(void **state) {
    (void)state;
    Text deep = {0};
    text_add(&deep, "a;;b; 1\nno count\nc -4\n");
    for (int i = 0; i < 5000; i++) {
        text_add(&deep, "f;");
    }
    text_add(&deep, "leaf 1\n");
    assert_contains(round_trip(scratch_write("flawed.folded", deep.data)), "a;b 1\n");
    text_free(&deep);
    const char *report = SONDE_OK("report", "top", "folded.sonde").out;
    assert_contains(report, "left out: 2, from line 2");
    assert_contains(report, "lost their roots: 1");
}

static void hopeless_files_are_refused(void **state) {
    (void)state;
    assert_contains(expect_status(SONDE("import", scratch_write("zero.folded", "main 0\n")), 1).err,
                    "no samples");
    assert_contains(
        expect_status(SONDE("import", scratch_write("huge.folded", "main 18446744073709551615\n")), 1).err,
        "Divide");
    assert_false(file_exists(scratch_path("huge.sonde")));
    assert_true(file_write_all(scratch_path("unmarked.folded"), u"main 1\n", 14, NULL));
    assert_contains(expect_status(SONDE("import", "unmarked.folded"), 1).err, "line 1: this is not UTF-8");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stacks_and_counts_come_back_as_they_went_in),
        cmocka_unit_test(a_file_that_powershell_saved_is_read),
        cmocka_unit_test(fractions_keep_their_shares),
        cmocka_unit_test(large_counts_stay_exact_in_a_small_trace),
        cmocka_unit_test(only_a_module_ends_at_an_exclamation_mark),
        cmocka_unit_test(comments_and_headings_may_come_first),
        cmocka_unit_test(a_refused_file_is_told_why),
        cmocka_unit_test(what_is_left_out_is_said),
        cmocka_unit_test(hopeless_files_are_refused),
    };
    return RUN_TESTS(tests, count, arguments);
}
