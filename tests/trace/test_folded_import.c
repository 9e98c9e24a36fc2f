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
    assert_string_equal(round_trip("wide.folded"), "main;größe 5\n");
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
        cmocka_unit_test(what_is_left_out_is_said),
        cmocka_unit_test(hopeless_files_are_refused),
    };
    return RUN_TESTS(tests, count, arguments);
}
