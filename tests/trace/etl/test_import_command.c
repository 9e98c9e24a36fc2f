/* `sonde import` as users run it: names, folders, zips, parts and mistakes. */
#include "base/file.h"
#include "tests/support/support.h"
#include "tests/trace/etl/sample_recording.h"

enum { SAMPLES = 8 };

static const char *write_recording(const char *name) {
    sample_write(scratch_path(name), NULL);
    return scratch_path(name);
}

static int64_t count_samples(const char *trace) {
    return query_integer(trace, "SELECT count(*) FROM samples");
}

static void a_trace_goes_beside_its_input_and_replaces_nothing(void **state) {
    (void)state;
    write_recording("s\xC3\xBC\xC3\x9F.ETL");
    assert_contains(SONDE_OK("import", "s\xC3\xBC\xC3\x9F.ETL").err, "8 samples");
    assert_int_equal(count_samples("s\xC3\xBC\xC3\x9F.sonde"), SAMPLES);
    assert_string_equal(
        query_text("s\xC3\xBC\xC3\x9F.sonde", "SELECT value FROM meta WHERE key = 'start_time'"),
        "2024-01-01T00:00:00.000Z");
    assert_contains(expect_status(SONDE("import", "s\xC3\xBC\xC3\x9F.ETL"), 1).err, "--force");
    write_recording("keep.etl");
    assert_contains(expect_status(SONDE("import", "keep.etl", "-o", "keep.etl", "--force"), 1).err,
                    "never replaced");
}

static void mistakes_are_named(void **state) {
    (void)state;
    write_recording("m.etl");
    scratch_write("notes.etl", "not a recording at all\n");
    scratch_write("empty.etl", "");
    assert_contains(expect_status(SONDE("import", "notes.etl"), 1).err, "notes.etl is not an .etl file");
    assert_contains(expect_status(SONDE("import", "empty.etl"), 1).err, "empty.etl is empty");
    assert_contains(expect_status(SONDE("import", "absent.etl"), 1).err, "no file `absent.etl`");
    assert_contains(expect_status(SONDE("import"), 2).err, "sonde help import");
    assert_contains(expect_status(SONDE("import", "m.etl", "--from", "2s", "--to", "1s"), 2).err, "--to");
    assert_contains(expect_status(SONDE("import", "m.etl", "--process", "othr.exe"), 1).err,
                    "did you mean `other.exe`");
    assert_false(file_exists(scratch_path("m.sonde")));
}

static void filters_import_less(void **state) {
    (void)state;
    write_recording("f.etl");
    SONDE_OK("import", "f.etl", "--process", "200");
    assert_string_equal(query_text("f.sonde", "SELECT process FROM samples"), "other.exe");
    assert_string_equal(query_text("f.sonde", "SELECT module FROM modules ORDER BY 1"), "nt.exe\nother.exe");
    assert_contains(SONDE_OK("report", "top", "f.sonde").out, "--process 200");
    SONDE_OK("import", "f.etl", "--force", "--process", "a*", "--from", "110us", "--to", "140us");
    assert_string_equal(query_text("f.sonde", "SELECT time_ns FROM samples"), "110000\n130000\n140000");
    assert_contains(expect_status(SONDE("import", "f.etl", "--force", "--from", "1s"), 1).err,
                    "before --from");
}

static void a_folder_goes_on_past_a_bad_file_and_skips_what_is_done(void **state) {
    (void)state;
    assert_true(folder_create(scratch_path("runs"), NULL));
    write_recording("runs/a.etl");
    scratch_write("runs/b.etl", "broken");
    scratch_write("runs/readme.txt", "ignored");
    sample_zip(scratch_path("runs/c.etl.zip"), WORDS("inner.etl", write_recording("runs/d.etl")));
    const char *said = expect_status(SONDE("import", "runs", "-o", "out"), 1).err;
    assert_contains(said, "b.etl is not an .etl file");
    assert_contains(said, "3 imported, 0 skipped as already imported, 1 failed");
    assert_int_equal(count_samples("out/c.sonde"), SAMPLES);
    file_remove(scratch_path("runs/b.etl"));
    write_recording("runs/e.etl");
    assert_contains(SONDE_OK("import", "runs", "-o", "out").err, "1 imported, 3 skipped");
    assert_contains(SONDE_OK("import", "runs/*.etl", "-o", "out").err, "0 imported, 3 skipped");
    sample_write(scratch_path("runs/a.etl"), &(EtlSettings){.compressed = true});
    assert_contains(expect_status(SONDE("import", "runs", "-o", "out"), 1).err, "a.sonde exists");
}

static void parts_of_one_recording_merge(void **state) {
    (void)state;
    EtlBuilder *etl = build_etl(scratch_path("p.kernel.etl"), NULL);
    sample_machine(etl);
    sample_stacks(etl);
    build_finish(etl);
    etl = build_etl(scratch_path("p.etl"), &(EtlSettings){.start = 5000, .start_time = 133485408000005000});
    sample_dotnet(etl);
    build_finish(etl);
    SONDE_OK("import", "p.etl", "p.kernel.etl");
    assert_int_equal(count_samples("p.sonde"), SAMPLES);
    assert_string_equal(query_text("p.sonde", "SELECT time_ns, process FROM exceptions"), "700000|app.exe");

    /* A merged file holds its parts' records again. */
    SONDE_OK("import", "p.etl", "p.kernel.etl", write_recording("whole.etl"), "-o", "all.sonde");
    assert_string_equal(
        query_text("all.sonde", "SELECT count(*), (SELECT count(*) FROM exceptions) FROM samples"), "8|1");

    sample_write(scratch_path("later.etl"), &(EtlSettings){.start_time = 133585408000000000});
    assert_contains(expect_status(SONDE("import", "p.etl", "later.etl", "-o", "no.sonde"), 1).err,
                    "not parts of one recording");
}

static void a_zip_cannot_write_outside_its_folder_and_bad_ones_are_named(void **state) {
    (void)state;
    const char *etl = write_recording("z.etl");
    const char *outside = scratch_path("outside.pdb");
    sample_zip(scratch_path("z.zip"),
               WORDS("..\\..\\z.etl", etl, outside, etl, "__MACOSX/._z.etl", scratch_write("x", "x")));
    SONDE_OK("import", "z.zip");
    assert_int_equal(count_samples("z.sonde"), SAMPLES);
    assert_false(file_exists(outside));
    sample_zip(scratch_path("none.zip"), WORDS("a.txt", etl));
    assert_contains(expect_status(SONDE("import", "none.zip"), 1).err, "none.zip holds no .etl file");
    scratch_write("cut.zip", "PK\3\4 and no more");
    assert_contains(expect_status(SONDE("import", "cut.zip"), 1).err, "cut.zip is a zip that is cut short");
}

static void reports_import_for_themselves(void **state) {
    (void)state;
#ifndef _WIN32
    setenv("XDG_CACHE_HOME", scratch_path("cache"), 1);
#endif
    sample_zip(scratch_path("r.zip"), WORDS("r.etl", write_recording("r.etl")));
    const char *query = "SELECT count(*) AS n FROM samples";
    assert_string_equal(json_at(SONDE_OK("sql", query, "r.zip", "--json").out, "$.rows[0].n"), "8");
    assert_string_equal(json_at(SONDE_OK("sql", query, "r.etl", "--json").out, "$.rows[0].n"), "8");
    assert_false(file_exists(scratch_path("r.sonde")));
    build_finish(build_etl(scratch_path("r.etl"), NULL));
    assert_string_equal(json_at(SONDE_OK("sql", query, "r.etl", "--json").out, "$.rows[0].n"), "0");
}

static void folded_stacks_are_imported_too(void **state) {
    (void)state;
    scratch_write("stacks.folded", "main;load 3\nmain;draw 2\n");
    assert_contains(SONDE_OK("import", "stacks.folded").err, "5 samples");
    assert_contains(SONDE_OK("report", "top", "stacks.sonde").out, "load");
}

/* The first thread waits for the second, and that for the third, which works for 50 ms. */
static void write_chain(const char *name) {
    enum { PID = 100, FIRST = 104, SECOND = 108, THIRD = 112, TICKS_PER_MS = 10000 };
    static const uint32_t waiters[] = {SECOND, FIRST};
    const uint64_t code = 0x140001000;
    uint64_t time = 1000;
    EtlBuilder *etl = build_etl(scratch_path(name), NULL);
    build_at(etl, time, 0, PID, FIRST);
    build_process(etl, BUILD_START, PID, 4, "chain.exe", "chain.exe", 0);
    build_interval(etl, 0, TICKS_PER_MS, "Timer");
    for (uint32_t tid = FIRST; tid <= THIRD; tid += 4) {
        build_at(etl, ++time, 0, PID, FIRST);
        build_thread(etl, BUILD_START, PID, tid, NULL);
    }
    for (unsigned i = 0; i < 2; i++) {
        build_at(etl, ++time, i, PID, waiters[i]);
        build_switch(etl, 0, waiters[i], BUILD_STATE_WAITING, BUILD_WAIT_USER_REQUEST, NULL, 0);
    }
    for (int ms = 0; ms < 50; ms++) {
        build_at(etl, time += TICKS_PER_MS, 2, PID, THIRD);
        build_sample(etl, THIRD, code, 0);
    }
    for (unsigned i = 0; i < 2; i++) {
        build_at(etl, ++time, i ? 0 : 2, PID, waiters[i] + 4);
        build_ready(etl, waiters[i], 0);
        build_at(etl, ++time, i, PID, waiters[i]);
        build_switch(etl, waiters[i], 0, BUILD_STATE_READY, 0, NULL, 0);
    }
    build_finish(etl);
}

static void path_and_explain_follow_the_kernels_wake_ups(void **state) {
    (void)state;
    static const char *const views[] = {"path", "explain"};
    write_chain("chain.etl");
    SONDE_OK("import", "chain.etl");
    for (size_t i = 0; i < 2; i++) {
        const char *report = SONDE_OK("report", views[i], "chain.sonde", "--json").out;
        assert_string_equal(json_at(report, "$.rows[0].kind"), "cpu");
        assert_string_equal(json_at(report, "$.rows[0].tid"), "112");
        assert_string_equal(json_at(report, "$.rows[0].time_ns"), "50000000");
        assert_string_equal(json_at(report, "$.chain.rows[0].waits"), "2");
    }
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trace_goes_beside_its_input_and_replaces_nothing),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(path_and_explain_follow_the_kernels_wake_ups),
        cmocka_unit_test(filters_import_less),
        cmocka_unit_test(a_folder_goes_on_past_a_bad_file_and_skips_what_is_done),
        cmocka_unit_test(parts_of_one_recording_merge),
        cmocka_unit_test(a_zip_cannot_write_outside_its_folder_and_bad_ones_are_named),
        cmocka_unit_test(reports_import_for_themselves),
        cmocka_unit_test(folded_stacks_are_imported_too),
    };
    return RUN_TESTS(tests, count, arguments);
}
