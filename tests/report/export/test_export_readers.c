/* Each export, opened by a program that Sonde has no part in. */
#include "base/file.h"
#include "tests/report/export/game_trace.h"
#include "tests/support/outside/outside.h"
#include "trace/folded.h"

#define SHOWN_FUNCTION "parse<a;b></script><img src=x onerror=alert(1)>]]>&\\x1b[31m\\n=cmd"
#define SHOWN_VALUE "=cmd|</script><script>alert(1)</script>;\\x1b[31m<!--"

/* By sonde.exe, and the same byte for byte as this build writes. */
static const char *exported(const char *name) {
    const char *twin = formatted("twin-%s", name);
    expect_status(
        run(WORDS(outside_program("wine"), windows_sonde_path(), "export", game_trace(), "-o", name)), 0);
    SONDE_OK("export", game_trace(), "-o", twin);
    expect_status(run(WORDS("cmp", name, twin)), 0);
    return name;
}

static void the_firefox_profiler_reads_its_own_format(void **state) {
    (void)state;
    const char *found = outside_script("read_with_firefox.js", WORDS(exported("game.firefox.json"))).out;
    assert_contains(found, "game.exe (104): game.exe!main 0 of 910 samples");
    assert_contains(found, "game.exe (104): game.exe!physics 600 of 600 samples");
    assert_contains(found, "game.exe!" SHOWN_FUNCTION " 10 of 10 samples");
    assert_contains(found, "worker (108): game.exe!decode 200 of 200 samples");
    assert_contains(found, "100 frame 930 ms, number=50");
    assert_contains(found, "1 wait 20 ms, UserRequest");
    assert_contains(found, "path=" SHOWN_VALUE ", id=18446744073709551615");
    assert_contains(found, "1 file read 1 ms, path=C:\\größe.png, bytes=12");
}

static void the_firefox_profiler_reads_chrome(void **state) {
    (void)state;
    const char *found = outside_script("read_with_firefox.js", WORDS(exported("game.chrome.json"))).out;
    assert_contains(found, "game.exe (104): 100 frame 930 ms");
    assert_contains(found, "game.exe (104) stacks: 100 physics 600 ms");
    assert_contains(found, "game.exe (104) stacks: 1 " SHOWN_FUNCTION " 10 ms");
    assert_contains(found, "game.exe (104) stacks: 1 [waiting: UserRequest] 20 ms");
    assert_contains(found, "worker (108) stacks: 1 decode 200 ms");
    assert_contains(found, "worker (108): 2 job 8 ms");
    Text file = {0};
    assert_true(file_read_text(scratch_path("game.chrome.json"), &file, NULL));
    assert_contains(file.data, "\"path\":\"" HOSTILE_VALUE "\",\"id\":\"18446744073709551615\"");
    text_free(&file);
}

static void the_firefox_profiler_reads_folded(void **state) {
    (void)state;
    const char *found = outside_script("read_with_firefox.js", WORDS(exported("game.folded"))).out;
    assert_contains(found, "game.exe!main 0 of 910 samples");
    assert_contains(found, "game.exe!decode 200 of 200 samples");
    assert_contains(found, "=cmd 10 of 10 samples");
}

static void speedscope_accepts_its_format(void **state) {
    (void)state;
    assert_string_equal(outside_script("read_speedscope.js", WORDS(exported("game.speedscope.json"))).out,
                        "game.exe (104): CPU: physics 600 ms\n"
                        "game.exe (104): CPU: render 300 ms\n"
                        "game.exe (104): CPU: " SHOWN_FUNCTION " 10 ms\n"
                        "game.exe (104): waits: [waiting: UserRequest] 20 ms\n"
                        "game.exe (104): calls: frame 930 ms\n"
                        "game.exe (104): calls: load_asset 10 ms\n"
                        "worker (108): CPU: decode 200 ms\n"
                        "worker (108): waits: [waiting: UserRequest] 500 ms\n"
                        "worker (108): calls: job 4 ms\n"
                        "worker (108): calls, fiber 2: job 4 ms\n");
}

static const char *pprof(const char *report, const char *option) {
    const char *go = outside_program("go");
    return expect_status(
               run(WORDS(go, "tool", "pprof", "-symbolize=none", "-unit=ms", report, option, "game.pb.gz")),
               0)
        .out;
}

static void go_reads_pprof(void **state) {
    (void)state;
    expect_status(
        run(WORDS(outside_program("wine"), windows_sonde_path(), "export", game_trace(), "--as", "pprof")),
        0);
    const char *top = pprof("-top", "-sample_index=cpu");
    assert_contains(top, "100% of 1110ms total");
    assert_contains(top, "600ms 54.05%  physics");
    assert_contains(top, "910ms 81.98%  main");
    assert_contains(top, SHOWN_FUNCTION);
    assert_contains(top, "7 events were lost");
    assert_contains(pprof("-top", "-sample_index=wait"), "of 520ms total");
    assert_contains(pprof("-top", "-tagfocus=number=^50$"), "accounting for 19ms");
    assert_contains(pprof("-tags", "-tagfocus=probe=load_asset"), SHOWN_VALUE);
}

static const char *weighed(const char *name) {
    SONDE_OK("export", game_trace(), "--weight", "live_bytes", "-o", name);
    return name;
}

static void every_reader_shows_an_aggregate(void **state) {
    (void)state;
    assert_contains(outside_script("read_with_firefox.js", WORDS(weighed("live.firefox.json"))).out,
                    "live_bytes: game.exe!load_asset 0 of 3145728 samples");
    assert_contains(outside_script("read_with_firefox.js", WORDS(weighed("live.chrome.json"))).out,
                    "live_bytes stacks: 1 load_asset 3 ms");
    assert_contains(outside_script("read_speedscope.js", WORDS(weighed("live.speedscope.json"))).out,
                    "live_bytes: grow 4194304 bytes");
    const char *top = expect_status(run(WORDS(outside_program("go"), "tool", "pprof", "-symbolize=none",
                                              "-top", weighed("live.pb.gz"))),
                                    0)
                          .out;
    assert_contains(top, "Type: live_bytes");
    assert_contains(top, "3MB 75.00%  load_asset");
}

static const char *trace_of(const char *name, const char *folded) {
    TraceWriter *writer = trace_writer_open(scratch_path(name), NULL);
    assert_true(folded_import(scratch_write("stacks.folded", folded), writer, NULL) > 0);
    assert_true(trace_writer_finish(writer, NULL, NULL));
    return name;
}

static void chromium_zooms_searches_and_chooses_calls(void **state) {
    (void)state;
    const char *chromium = outside_program("chromium");
    exported("game.svg");
    exported("game.html");
    weighed("live.html");
    SONDE_OK("export", pipeline_trace(), "-o", "pipeline.html");
    SONDE_OK("export", big_trace(40000), "-o", "big.html");
    SONDE_OK("diff", trace_of("a.sonde", "main;grown 400\nmain;shrunk 600\nmain;same 500\nmain;gone 90\n"),
             trace_of("b.sonde", "main;grown 800\nmain;shrunk 300\nmain;same 510\n"), "-o", "diff.svg");
    assert_contains(outside_script("drive_pages.js", WORDS(chromium)).out, "pass 35");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_firefox_profiler_reads_its_own_format),
        cmocka_unit_test(the_firefox_profiler_reads_chrome),
        cmocka_unit_test(the_firefox_profiler_reads_folded),
        cmocka_unit_test(speedscope_accepts_its_format),
        cmocka_unit_test(go_reads_pprof),
        cmocka_unit_test(every_reader_shows_an_aggregate),
        cmocka_unit_test(chromium_zooms_searches_and_chooses_calls),
    };
    return RUN_TESTS(tests, count, arguments);
}
