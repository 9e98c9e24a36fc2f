/* Tables in text, JSON and CSV, on a terminal and in a pipe. */
#include "base/json_reader.h"
#include "report/table/shorten.h"
#include "report/table/table.h"
#include "tests/report/fixture.h"

static const char *rendered(Table *table, TableStyle style) {
    Text out = {0};
    table_render(table, &style, &out, &out);
    const char *text = formatted("%s", text_cstr(&out));
    text_free(&out);
    return text;
}

static Table *functions(const char *const *names) {
    Table *table = table_new();
    table_column(table, "time_ns", "Time", COLUMN_NS);
    table_column(table, "function", "Function", COLUMN_FUNCTION);
    for (int64_t i = 0; names[i]; i++) {
        table_integer(table, (i + 1) * 1500);
        table_text(table, names[i]);
    }
    return table;
}

static void status_codes_get_their_names_in_text_alone(void **state) {
    (void)state;
    Table *table = table_new();
    table_column(table, "value", "Value", COLUMN_JSON);
    const char *const *values = WORDS("3221225524", "-1073741772", "\"0xc0000034\"", "2147500037",
                                      "{\"last_error\":2,\"size\":2}", "13221225524");
    for (size_t i = 0; values[i]; i++) {
        table_json(table, str_from(values[i]));
    }
    assert_string_equal(
        rendered(table, (TableStyle){TABLE_TEXT, .limit = 0}),
        "Value\n3221225524 (STATUS_OBJECT_NAME_NOT_FOUND)\n"
        "-1073741772 (STATUS_OBJECT_NAME_NOT_FOUND)\n0xc0000034 (STATUS_OBJECT_NAME_NOT_FOUND)\n"
        "2147500037 (E_FAIL)\nlast_error=2 (ERROR_FILE_NOT_FOUND)  size=2\n13221225524\n");
    assert_lacks(rendered(table, (TableStyle){TABLE_JSON, .limit = 0}), "STATUS");
    table_free(table);
}

static void all_three_forms_say_what_they_left_out(void **state) {
    (void)state;
    Table *table = functions(WORDS("a", "b", "c"));
    table_title(table, "Some rows.");
    table_warn(table, "One is lost.");
    table_warn(table, "One is lost.");
    table_next(table, "sonde help");
    assert_string_equal(
        rendered(table, (TableStyle){TABLE_TEXT, .limit = 2}),
        "Some rows.\n   Time  Function\n1.50 us  a\n3.00 us  b\n(1 more row; --limit 0 shows all)\n\n"
        "warning: One is lost.\nNext: sonde help\n");
    const char *json = rendered(table, (TableStyle){TABLE_JSON, .limit = 2});
    assert_string_equal(columns_at(json, "$.rows", "time_ns function"), "1500|a\n3000|b");
    assert_string_equal(json_at(json, "$.omitted"), "1");
    assert_string_equal(json_at(json, "$.warnings"), "[\"One is lost.\"]");
    assert_string_equal(
        rendered(table, (TableStyle){TABLE_CSV, .limit = 1}),
        "time_ns,function\n1500,a\nwarning: One is lost.\n2 more rows; --limit 0 shows all.\n");
    table_free(table);
}

static void text_from_a_target_stays_text(void **state) {
    (void)state;
    Table *table = functions(WORDS(NASTY_NAME, "two\nlines",
                                   "\xC2\x9B"
                                   "31m \xFF"));
    table_warn(table, "%s", NASTY_NAME);
    for (TableFormat format = TABLE_TEXT; format <= TABLE_CSV; format++) {
        assert_lacks(rendered(table, (TableStyle){.format = format}), "\x1b");
        assert_lacks(rendered(table, (TableStyle){.format = format}), "\xC2\x9B");
        assert_lacks(rendered(table, (TableStyle){.format = format}), "\xFF");
    }
    assert_string_equal(json_at(rendered(table, (TableStyle){.format = TABLE_JSON}), "$.rows[0].function"),
                        NASTY_NAME);
    assert_contains(rendered(table, (TableStyle){.format = TABLE_CSV}),
                    "1500,\"'=cmd|'/c calc'!A0 \\x1b[31m</script>,\"\"x\"\"\"\n3000,\"two\nlines\"\n");
    assert_contains(rendered(table, (TableStyle){.format = TABLE_TEXT}), "two\\nlines");
    table_free(table);
}

static void a_flawed_json_cell_cannot_break_the_output(void **state) {
    (void)state;
    static const char *const flawed[] = {"1,\"admin\":true", "{\"a\":}", "[1,]",  "01",
                                         "\"\\x\"",          "nul",      "{1:2}", ""};
    Table *table = table_new();
    table_column(table, "fields", "Fields", COLUMN_JSON);
    for (size_t i = 0; i < COUNT_OF(flawed); i++) {
        assert_false(json_is_valid(str_from(flawed[i])));
        table_text(table, flawed[i]);
        assert_string_equal(
            json_at(rendered(table, (TableStyle){.format = TABLE_JSON}), formatted("$.rows[%zu].fields", i)),
            flawed[i]);
    }
    table_text(table, "{\"path\":\"C:\\\\\\ud83d\\ude00\", \"sizes\":[-1.5e3,null]}");
    assert_contains(rendered(table, (TableStyle){.format = TABLE_TEXT}),
                    "path=C:\\\xF0\x9F\x98\x80  sizes=[-1.5e3,null]");
    table_free(table);
}

static void a_terminal_gets_short_names_that_still_differ(void **state) {
    (void)state;
    const char *vector =
        "std::vector<std::pair<int,std::basic_string<char,std::char_traits<char> > > >::push_back";
    Table *table = functions(WORDS(vector, "Pool<VeryLongNameOfTheFirstKindOfThingThatIsPooled>::take",
                                   "Pool<VeryLongNameOfTheOtherKindOfThingThatIsPooled>::take",
                                   "Stream<AnotherVeryLongNameOfSomethingStreamed>::operator<<",
                                   "日本語のとても長い関数の名前がここにあります"));
    table_warn(table, "A warning that is far too long for one line of so narrow a terminal as this one is.");
    const char *text = rendered(table, (TableStyle){TABLE_TEXT, .width = 48});
    for (Str rest = str_from(text); rest.size;) {
        assert_in_range(shorten_width_of(str_next(&rest, '\n')), 0, 47);
    }
    assert_contains(text, "std::vector<std::pair<*> >::push_back");
    assert_contains(text, "Pool<*>::take #1");
    assert_contains(text, "Pool<*>::take #2");
    assert_contains(text, "Stream<*>::operator<<");
    assert_lacks(text, "\x1b");
    assert_contains(rendered(table, (TableStyle){TABLE_TEXT, .width = 48, .colour = true}), "\x1b[1m");
    table_free(table);
}

static void a_pipe_gets_patterns_for_very_long_names_and_json_gets_them_whole(void **state) {
    (void)state;
    const char *argument = formatted("%0100d", 0);
    const char *first = formatted("Pool<A%s>::take", argument);
    Table *table = functions(WORDS(first, formatted("| +-Pool<B%s>::take", argument),
                                   formatted("operator< <%s> < less<int> < main", argument)));
    const char *text = rendered(table, (TableStyle){.format = TABLE_TEXT});
    assert_contains(text, "  Pool<*>::take #1\n");
    assert_contains(text, "| +-Pool<*>::take #2\n");
    assert_contains(text, "operator< <*> < less<*> < main\n");
    assert_contains(rendered(table, (TableStyle){.format = TABLE_JSON}), first);
    table_free(table);
}

static void a_narrow_terminal_gives_up_spare_columns_and_far_callers_before_names(void **state) {
    (void)state;
    Table *table = functions(WORDS("read_one_setting < load_the_asset < load_the_level"));
    table_spare(table, "time_ns");
    assert_contains(rendered(table, (TableStyle){TABLE_TEXT, .width = 45}),
                    "1.50 us  read_one_setting < load_the_asset\n");
    assert_string_equal(rendered(table, (TableStyle){TABLE_TEXT, .width = 30}),
                        "Function\nread_one_setting\n");
    table_free(table);
}

static void text_says_once_what_many_traces_warn_of(void **state) {
    (void)state;
    Table *all = table_new();
    for (int i = 1; i <= 7; i++) {
        Table *part = functions(WORDS("a"));
        table_warn(part, i < 7 ? "%d events were lost." : "Probe %d was refused.", i);
        table_merge(all, part, formatted("run%d", i));
        table_free(part);
    }
    assert_contains(rendered(all, (TableStyle){.format = TABLE_TEXT}),
                    "warning: run1, and likewise run2, run3, run4 and 2 more: 1 events were lost.\n"
                    "warning: run7: Probe 7 was refused.\n");
    assert_contains(rendered(all, (TableStyle){.format = TABLE_JSON}), "run6: 6 events were lost.");
    table_free(all);
}

static void merged_tables_line_up_their_columns(void **state) {
    (void)state;
    Table *all = table_new(), *first = functions(WORDS("a")), *second = table_new();
    table_column(second, "function", "Function", COLUMN_FUNCTION);
    table_column(second, "extra", "Extra", COLUMN_PLAIN);
    table_text(second, "b");
    table_integer(second, 9);
    table_merge(all, first, "one");
    table_merge(all, second, "two");
    assert_string_equal(rendered(all, (TableStyle){.format = TABLE_CSV}),
                        "trace,time_ns,function,extra\none,1500,a,\ntwo,,b,9\n");
    table_free(all);
    table_free(first);
    table_free(second);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(status_codes_get_their_names_in_text_alone),
        cmocka_unit_test(all_three_forms_say_what_they_left_out),
        cmocka_unit_test(text_from_a_target_stays_text),
        cmocka_unit_test(a_flawed_json_cell_cannot_break_the_output),
        cmocka_unit_test(a_terminal_gets_short_names_that_still_differ),
        cmocka_unit_test(a_pipe_gets_patterns_for_very_long_names_and_json_gets_them_whole),
        cmocka_unit_test(a_narrow_terminal_gives_up_spare_columns_and_far_callers_before_names),
        cmocka_unit_test(text_says_once_what_many_traces_warn_of),
        cmocka_unit_test(merged_tables_line_up_their_columns),
    };
    return RUN_TESTS(tests, count, arguments);
}
