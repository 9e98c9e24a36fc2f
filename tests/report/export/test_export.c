#include "base/file.h"
#include "tests/report/export/game_trace.h"
#include "tests/support/support.h"
#include "trace/store/writer.h"

#define EXPORTED(format, ...) SONDE_OK("export", game_trace(), "-o", "-", "--as", format, __VA_ARGS__).out

static void folded_weights_are_sample_counts(void **state) {
    (void)state;
    assert_string_equal(SONDE_OK("export", game_trace(), "--as", "folded", "-o", "-").out,
                        "game.exe!main;game.exe!frame;game.exe!load_asset;"
                        "game.exe!parse<a:b></script><img src=x onerror=alert(1)>]]>&\\x1b[31m\\n=cmd 10\n"
                        "game.exe!main;game.exe!frame;game.exe!render 300\n"
                        "game.exe!main;game.exe!frame;game.exe!update;game.exe!physics 600\n"
                        "game.exe!worker;game.exe!decode 200\n");
}

static void filters_narrow_an_export(void **state) {
    (void)state;
    assert_string_equal(EXPORTED("folded", "--thread", "worker"), "game.exe!worker;game.exe!decode 200\n");
    assert_string_equal(EXPORTED("folded", "--function", "rend*", "--to", "20ms"),
                        "game.exe!main;game.exe!frame;game.exe!render 6\n");
    const char *hitch = EXPORTED("folded", "--during", "frame if duration > 16ms");
    assert_contains(hitch, "physics 6\n");
    assert_contains(hitch, "=cmd 10\n");
    assert_lacks(hitch, "decode");
    const char *calls = EXPORTED("chrome", "--during", "frame if number == 7");
    assert_contains(calls, "\"number\":7,");
    assert_lacks(calls, "\"number\":8,");
    Run none = SONDE_OK("export", game_trace(), "--as", "folded", "-o", "-", "--function", "absent");
    assert_string_equal(none.out, "");
    assert_contains(none.err, "Nothing passed the filters");
}

static void waits_are_microseconds_without_idle_threads(void **state) {
    (void)state;
    assert_string_equal(EXPORTED("folded", "--waits"),
                        "game.exe!main;game.exe!frame;game.exe!take_lock 20000\n");
    assert_contains(EXPORTED("folded", "--waits", "--idle"), "game.exe!Sleep 500000\n");
}

static void every_format_says_what_it_holds_and_lacks(void **state) {
    (void)state;
    const char *const *files = WORDS("game.html", "game.svg", "game.folded", "game.speedscope.json",
                                     "game.chrome.json", "game.firefox.json", "game.pb.gz");
    for (; *files; files++) {
        Run result = SONDE_OK("export", game_trace(), "-o", *files);
        assert_contains(result.err, "1,110 samples (1.11 s)");
        assert_contains(result.err, "7 events");
        assert_true(file_info(scratch_path(*files)).size > 100);
    }
}

static void a_limit_keeps_the_totals_and_the_longest_calls(void **state) {
    (void)state;
    Run result = SONDE_OK("export", game_trace(), "--as", "speedscope", "-o", "-", "--limit", "2");
    assert_contains(result.err, "Only the 2 longest of 103 calls");
    assert_contains(result.err, "one sample stands for each 555");
    assert_string_equal(json_at(result.out, "$.profiles[0].endValue"), "910000000");
    assert_string_equal(json_at(result.out, "$.profiles[2].events[3].at"), "539000000");
}

static void nothing_is_overwritten_unasked(void **state) {
    (void)state;
    scratch_write("größe 1.svg", "mine");
    assert_contains(expect_status(SONDE("export", game_trace(), "-o", "größe 1.svg"), 1).err, "--force");
    assert_int_equal(file_info(scratch_path("größe 1.svg")).size, 4);
    SONDE_OK("export", game_trace(), "-o", "größe 1.svg", "--force");
    assert_true(file_info(scratch_path("größe 1.svg")).size > 4);
    Run itself =
        expect_status(SONDE("export", game_trace(), "--as", "svg", "-o", game_trace(), "--force"), 1);
    assert_contains(itself.err, "is a trace");
    assert_int_equal(query_integer(game_trace(), "SELECT count(*) FROM samples"), 1110);
}

static void mistakes_name_the_next_step(void **state) {
    (void)state;
    assert_contains(expect_status(SONDE("export", game_trace(), "--as", "pprf"), 2).err,
                    "did you mean `pprof`");
    assert_contains(expect_status(SONDE("export", game_trace()), 2).err, "html, svg, folded");
    assert_contains(expect_status(SONDE("export", game_trace(), "--as", "html", "--waits"), 2).err,
                    "svg and folded");
    assert_contains(expect_status(SONDE("export", game_trace(), "-o", "absent/a.svg"), 1).err, "absent");
}

static void not_recorded_is_not_an_empty_picture(void **state) {
    (void)state;
    assert_true(trace_writer_finish(trace_writer_open(scratch_path("bare.sonde"), NULL), NULL, NULL));
    assert_contains(expect_status(SONDE("export", "bare.sonde", "--as", "svg"), 1).err, "--sample off");
    assert_false(file_exists(scratch_path("bare.svg")));
    for (const char *const *format = WORDS("html", "speedscope", "chrome", "firefox", "pprof"); *format;
         format++) {
        assert_contains(SONDE_OK("export", "bare.sonde", "--as", *format).err, "--sample off");
    }
}

/* Each is many pieces long, and a piece ends at no particular place in the JSON. */
static void long_output_is_streamed_whole(void **state) {
    (void)state;
    const char *trace = big_trace(6000);
    assert_string_equal(
        json_at(SONDE_OK("export", trace, "--as", "chrome", "-o", "-").out, "$.otherData.trace"),
        "big6000.sonde");
    assert_string_equal(
        json_at(SONDE_OK("export", trace, "--as", "firefox", "-o", "-").out, "$.threads[39].samples.length"),
        "150");
    const char *calls = SONDE_OK("report", "calls", trace, "--limit", "0", "--json").out;
    assert_string_equal(json_at(calls, "$.rows[0].id"), "3000");
    assert_string_equal(json_at(calls, "$.rows[2999].id"), "2999");
    Text file = {0};
    SONDE_OK("export", trace, "-o", "long.folded");
    assert_true(file_read_text(scratch_path("long.folded"), &file, NULL));
    int lines = 0;
    for (Str rest = text_str(&file); rest.size; lines++) {
        Str line = str_next(&rest, '\n');
        assert_true(str_starts_with(line, STR("game.exe!step")) && str_ends_with(line, STR(" 1")));
    }
    assert_int_equal(lines, 6000);
    text_free(&file);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_output_is_streamed_whole),
        cmocka_unit_test(folded_weights_are_sample_counts),
        cmocka_unit_test(filters_narrow_an_export),
        cmocka_unit_test(waits_are_microseconds_without_idle_threads),
        cmocka_unit_test(every_format_says_what_it_holds_and_lacks),
        cmocka_unit_test(a_limit_keeps_the_totals_and_the_longest_calls),
        cmocka_unit_test(nothing_is_overwritten_unasked),
        cmocka_unit_test(mistakes_name_the_next_step),
        cmocka_unit_test(not_recorded_is_not_an_empty_picture),
    };
    return RUN_TESTS(tests, count, arguments);
}
