#include "base/file.h"
#include "base/path.h"
#include "tests/support/support.h"

static Arena arena;

static const char *page(const char *path) {
    Text text = {0};
    assert_true(file_read_text(path, &text, NULL));
    const char *kept = formatted("%s", text_cstr(&text));
    text_free(&text);
    return kept;
}

static void sonde_alone_teaches_the_method_in_a_screen(void **state) {
    (void)state;
    const char *screen = expect_status(run(WORDS(sonde_path())), 0).out;
    const char *rest = screen;
    for (const char *const *step = WORDS("1. Sample", "2. Find", "3. Probe", "4. Compare", "Topics:"); *step;
         step++) {
        assert_non_null(rest = strstr(rest, *step));
    }
    size_t lines = 0;
    for (Str text = str_from(screen); text.size; lines++) {
        assert_in_range(str_next(&text, '\n').size, 0, 110);
    }
    assert_in_range(lines, 10, 32);
    assert_string_equal(SONDE_OK("help").out, screen);
    assert_string_equal(SONDE_OK("--help").out, screen);
}

static void each_page_of_the_docs_is_a_topic(void **state) {
    (void)state;
    StringList paths = {0};
    const char *topics = SONDE_OK("help", "topics").out;
    assert_true(folder_list(&arena, source_path("docs"), &paths, NULL));
    for (size_t i = 0; i < paths.count; i++) {
        if (str_ends_with(str_from(paths.items[i]), STR(".md"))) {
            const char *name = arena_str(&arena, path_stem(str_from(paths.items[i])));
            assert_contains(SONDE_OK("help", name).out, page(paths.items[i]));
            assert_contains(topics, formatted("`%s`: ", name));
        }
    }
    vector_free(&paths);
}

static void each_command_explains_itself(void **state) {
    (void)state;
    for (const char *const *command = WORDS("why", "record", "stop", "functions", "type", "symbolize",
                                            "import", "report", "sql", "diff", "export", "doctor", "mcp");
         *command; command++) {
        const char *help = SONDE_OK("help", *command).out;
        assert_contains(help, formatted("sonde %s", *command));
        assert_lacks(help, "sonde help tutorial");
        assert_string_equal(SONDE_OK(*command, "--help").out, help);
        assert_string_equal(SONDE_OK(*command, "some.sonde", "-h").out, help);
    }
    assert_lacks(SONDE("record", "--dry-run", "--", "absent.exe", "--help").out, "# ");
}

static void a_view_a_flag_or_a_section_is_a_topic_too(void **state) {
    (void)state;
    const char *trend = SONDE_OK("report", "trend", "--help").out;
    assert_contains(trend, "--label");
    assert_string_equal(SONDE_OK("help", "trend").out, trend);
    assert_contains(SONDE_OK("help", "--fail-above").out, "sonde diff");
    assert_contains(SONDE_OK("help", "tags").out, "<Entrypoint");
    const char *section = SONDE_OK("help", "mcp", "bounds").out;
    assert_contains(section, "The whole page: sonde help mcp");
    assert_lacks(section, "mcpServers");
}

static void a_wrong_word_suggests_the_right_one(void **state) {
    (void)state;
    assert_contains(expect_status(SONDE("help", "recipies"), 2).err, "did you mean `recipes`");
    assert_contains(expect_status(SONDE("help", "zzzzzz"), 2).err, "Topics:");
    assert_contains(expect_status(SONDE("exprot"), 2).err, "did you mean `export`");
    assert_contains(expect_status(SONDE("top", "run.sonde"), 2).err, "sonde report top");
}

static void bundled_scripts_are_listed_and_printed(void **state) {
    (void)state;
    assert_contains(SONDE_OK("help", "scripts").out, "- `files`: ");
    assert_string_equal(SONDE_OK("help", "scripts", "files").out,
                        page(source_path("scripts/library/files.lua")));
    assert_contains(expect_status(SONDE("help", "scripts", "fils"), 2).err, "`files`");
}

#ifndef _WIN32
static void recording_says_that_it_needs_windows(void **state) {
    (void)state;
    assert_contains(expect_status(SONDE("record", "--", "app.exe"), 1).err, "needs Windows");
    assert_contains(expect_status(SONDE("stop"), 1).err, "needs Windows");
}
#endif

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sonde_alone_teaches_the_method_in_a_screen),
        cmocka_unit_test(each_page_of_the_docs_is_a_topic),
        cmocka_unit_test(each_command_explains_itself),
        cmocka_unit_test(a_view_a_flag_or_a_section_is_a_topic_too),
        cmocka_unit_test(a_wrong_word_suggests_the_right_one),
        cmocka_unit_test(bundled_scripts_are_listed_and_printed),
#ifndef _WIN32
        cmocka_unit_test(recording_says_that_it_needs_windows),
#endif
    };
    return RUN_TESTS(tests, count, arguments);
}
