#include "base/byte_reader.h"
#include "base/console.h"
#include "base/decode.h"
#include "base/file.h"
#include "base/json.h"
#include "base/map.h"
#include "base/path.h"
#include "base/suggest.h"
#include "base/units.h"
#include "base/utf.h"
#include "tests/support/support.h"

static void assert_text(Text *text, const char *expected) {
    assert_string_equal(text_cstr(text), expected);
    text_free(text);
}

static void reader_stays_failed_after_an_overrun(void **state) {
    (void)state;
    ByteReader reader = br_from(span_of("\x01\x02\x03", 3));
    assert_int_equal(br_u16(&reader), 0x0201);
    assert_int_equal(br_u16(&reader), 0);
    assert_int_equal(br_u8(&reader), 0);
    assert_false(br_ok(&reader));
}

static void wildcards_match_whole_characters(void **state) {
    (void)state;
    assert_true(wildcard_match(STR("a*b?c*"), STR("axxb\u00E9c")));
    assert_false(wildcard_match(STR("*.png"), STR("a.PNG")));
    assert_true(wildcard_match_nocase(STR("*.png"), STR("a.png.PNG")));
}

static void text_files_read_alike_however_saved(void **state) {
    (void)state;
    const Str saved[] = {STR("a\xC3\xA9\n"),
                         STR("\xEF\xBB\xBF"
                             "a\xC3\xA9\r\n"),
                         STR("a\xC3\xA9\r"),
                         STR("\xFF\xFE"
                             "a\0\xE9\0\r\0\n\0"),
                         STR("\xFE\xFF\0a\0\xE9\0\n")};
    for (size_t i = 0; i < COUNT_OF(saved); i++) {
        Text text = {0};
        assert_true(decode_text("a.txt", span_of(saved[i].data, saved[i].size), &text, NULL));
        assert_text(&text, "a\u00E9\n");
    }
}

static void other_bytes_are_refused_with_their_line(void **state) {
    (void)state;
    const struct {
        Str bytes;
        const char *message;
    } cases[] = {
        {STR("\xEF\xBF\xBD\r\n\r\ncaf\xE9\r\nz"), "a.txt, line 3: this is not UTF-8"},
        {STR("z\n\xC3"), "line 2: this is not UTF-8"},
        {STR("z\0\n\0"), "line 1: this is not UTF-8"},
        {STR("\xFF\xFE\n\0\0\xD8z\0\n\0"), "line 2: this is not UTF-16"},
        {STR("\xFE\xFF\0\n\0\nz"), "line 3: this is not UTF-16"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Text text = {0};
        Error error;
        assert_false(decode_text("a.txt", span_of(cases[i].bytes.data, cases[i].bytes.size), &text, &error));
        assert_contains(error.message, cases[i].message);
        assert_contains(error.message, "Save it as UTF-8");
        assert_text(&text, "");
    }
}

static void a_stray_byte_costs_lossy_text_one_character(void **state) {
    (void)state;
    Text text = {0};
    assert_true(file_read_text_lossy(scratch_write("old.c", "// \xA9 me\r\nint x;\r\n"), &text, NULL));
    assert_text(&text, "// \uFFFD me\nint x;\n");
}

static void hostile_text_stays_text(void **state) {
    (void)state;
    Text text = {0};
    utf8_from_utf16(&text, span_of("\x00\xD8"
                                   "a\0\x3D\xD8\x00\xDE",
                                   8));
    assert_text(&text, "\uFFFDa\U0001F600");
    json_string(&text, STR("\"\x1B\xFF"));
    assert_text(&text, "\"\\\"\\u001b\uFFFD\"");
    console_escape(&text, STR("\x1B[2J\n"));
    assert_text(&text, "\\x1b[2J\\n");
}

static void maps_survive_growth_and_removal(void **state) {
    (void)state;
    IntMap numbers = {0};
    StrMap names = {0};
    for (uint64_t i = 0; i < 3000; i++) {
        *int_map_slot(&numbers, i) = i + 1;
        str_map_slot(&names, (Str){(const char *)&i, sizeof i})->value = i;
    }
    for (uint64_t i = 0; i < 3000; i += 2) {
        int_map_remove(&numbers, i);
    }
    for (uint64_t i = 0; i < 3000; i++) {
        assert_int_equal(int_map_get(&numbers, i), i % 2 ? i + 1 : 0);
        assert_int_equal(str_map_find(&names, (Str){(const char *)&i, sizeof i})->value, i);
    }
    int_map_free(&numbers);
    str_map_free(&names);
}

static void only_the_nearest_names_are_suggested(void **state) {
    (void)state;
    Suggestions near = suggest_for(STR("tp_nme"));
    suggest_offer(&near, STR("tp_new"));
    suggest_offer(&near, STR("tp_name"));
    suggest_offer(&near, STR("ob_base"));
    assert_string_equal(suggest_phrase(&near), "; did you mean `tp_name`?");
}

static void units_parse_and_print(void **state) {
    (void)state;
    int64_t ns = 0;
    assert_true(parse_duration(STR("1.5ms"), &ns));
    assert_int_equal(ns, 1500000);
    assert_false(parse_duration(STR("1.5.5s"), &ns));
    assert_false(parse_duration(STR("5 parsecs"), &ns));
    assert_string_equal(format_duration(999999).text, "1.00 ms");
    assert_string_equal(format_count(1234567).text, "1,234,567");
}

static void files_work_under_any_name(void **state) {
    (void)state;
    const char *folder = scratch_path(formatted("\u65E5\u672C \U0001F600/%0200d/%0100d", 0, 0));
    assert_true(folder_create(folder, NULL));
    Arena arena = {0};
    assert_true(file_write_all(path_join(&arena, str_from(folder), STR("a.txt")), "hi\r\n", 4, NULL));
    StringList entries = {0};
    assert_true(folder_list(&arena, folder, &entries, NULL));
    assert_int_equal(entries.count, 1);
    Text text = {0};
    assert_true(file_read_text(entries.items[0], &text, NULL));
    assert_text(&text, "hi\n");
    assert_null(file_open(entries.items[0], FILE_TO_WRITE_PRIVATE, NULL));
    vector_free(&entries);
    arena_free(&arena);
}

static void a_wrong_command_is_a_usage_error(void **state) {
    (void)state;
    assert_contains(SONDE_OK("--version").out, "sonde 1.");
    assert_contains(expect_status(SONDE("--verison"), 2).err, "did you mean `--version`?");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reader_stays_failed_after_an_overrun),
        cmocka_unit_test(wildcards_match_whole_characters),
        cmocka_unit_test(text_files_read_alike_however_saved),
        cmocka_unit_test(other_bytes_are_refused_with_their_line),
        cmocka_unit_test(a_stray_byte_costs_lossy_text_one_character),
        cmocka_unit_test(hostile_text_stays_text),
        cmocka_unit_test(maps_survive_growth_and_removal),
        cmocka_unit_test(only_the_nearest_names_are_suggested),
        cmocka_unit_test(units_parse_and_print),
        cmocka_unit_test(files_work_under_any_name),
        cmocka_unit_test(a_wrong_command_is_a_usage_error),
    };
    return RUN_TESTS(tests, count, arguments);
}
