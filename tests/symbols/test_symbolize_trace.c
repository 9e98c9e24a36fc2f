/* Naming a trace's addresses after it was recorded. */
#include "symbols/pdb/msf.h"
#include "symbols/symbols.h"
#include "tests/symbols/edited_pdb.h"
#include "tests/symbols/inputs.h"
#include "tests/symbols/made_trace.h"

#define PDB "shapes_msvc.pdb"
#define FULL_STACK "geo::innermost|1\ngeo::middle|1\ngeo::outermost|0\nfile_static|0"

static const char *first_stack(const char *trace) {
    return query_text(trace, "SELECT function, inlined FROM frames WHERE stack_id = "
                             "(SELECT stack_id FROM samples ORDER BY time_ns) ORDER BY depth");
}

static void the_pdb_alone_names_a_trace_from_elsewhere(void **state) {
    (void)state;
    const char *trace = trace_without_names("later.sonde", WORDS("shapes_msvc.dll"));
    const char *report = SONDE_OK("report", "top", trace).out;
    assert_contains(report, "shapes_msvc.dll+0x");
    assert_contains(report, "shapes_msvc.dll (100.0%)");
    assert_contains(report, "--symbols");

    put_target("pdbs/" PDB, PDB);
    for (int round = 0; round < 2; round++) {
        assert_contains(SONDE_OK("symbolize", trace, "--symbols", "pdbs", "--csv").out,
                        "shapes_msvc.dll,pdb,3,3,");
        assert_string_equal(first_stack(trace), FULL_STACK);
    }
    assert_int_equal(query_integer(trace, "SELECT line FROM frames WHERE function = 'geo::middle'"),
                     shapes_line("middle"));
    assert_lacks(SONDE_OK("report", "top", trace).out, "--symbols");
}

static void exports_serve_until_the_pdb_comes(void **state) {
    (void)state;
    const char *trace = trace_without_names("exports.sonde", WORDS("shapes_msvc.dll"));
    put_target("images/shapes_msvc.dll", "shapes_msvc.dll");
    SONDE_OK("symbolize", trace, "--symbols", "images");
    assert_string_equal(first_stack(trace), "geo::outermost|0\nNULL|0");
    assert_contains(SONDE_OK("report", "top", trace).out, "shapes_msvc.dll (50.0%)");
    SONDE_OK("symbolize", trace);
    assert_string_equal(first_stack(trace), "geo::outermost|0\nNULL|0");
    SONDE_OK("symbolize", trace, "--symbols", built_target(PDB));
    assert_string_equal(first_stack(trace), FULL_STACK);
}

static void a_stripped_pdb_serves_until_the_full_one_comes(void **state) {
    (void)state;
    enum { DBI_FLAGS_AT = 56, STRIPPED = 2, FIRST_UNIT_STREAM_AT = 98 };
    const char *trace = trace_without_names("stripped.sonde", WORDS("shapes_msvc.dll"));
    EditedPdb pdb = edited_pdb_read(built_target(PDB));
    stream_set(&pdb.items[PDB_STREAM_DBI], DBI_FLAGS_AT, STRIPPED, 2);
    stream_set(&pdb.items[PDB_STREAM_DBI], FIRST_UNIT_STREAM_AT, MSF_NO_STREAM, 2);
    put_target("public/shapes_msvc.dll", "shapes_msvc.dll");
    edited_pdb_write(&pdb, scratch_path("public/" PDB), 4096, 0);
    assert_contains(SONDE_OK("symbolize", trace, "--symbols", "public").out, "is stripped");
    assert_contains(SONDE_OK("symbolize", trace).out, "is stripped");
    assert_string_equal(first_stack(trace), "geo::outermost|0\nNULL|0");
    assert_lacks(SONDE_OK("symbolize", trace, "--symbols", built_target(PDB)).out, "is stripped");
    assert_string_equal(first_stack(trace), FULL_STACK);
}

static void another_build_lends_no_names(void **state) {
    (void)state;
    const char *trace = trace_without_names("old.sonde", WORDS("shapes_msvc.dll"));
    put_target("rebuilt/shapes_msvc.dll", "shapes_rebuilt.dll");
    put_target("rebuilt/" PDB, "shapes_rebuilt.pdb");
    assert_contains(SONDE_OK("symbolize", trace, "--symbols", "rebuilt").out, "does not match");
    assert_string_equal(first_stack(trace), "NULL|0\nNULL|0");
}

#ifdef _WIN32
static const char *callers_in_story(const char *trace) {
    return query_text(trace, "SELECT coalesce(function, '?') FROM frames WHERE module = 'story.exe' "
                             "AND stack_id = (SELECT stack_id FROM calls WHERE fields LIKE '%no such%') "
                             "ORDER BY depth LIMIT 2");
}

static void record_story(const char *trace) {
    SONDE_OK("record", "-o", trace, "--sample", "off", "-p",
             "kernelbase!CreateFileW { (wchar_t*)arg0, stack }", "--", "story/story.exe");
}

static void rebuilding_changes_no_recorded_name(void **state) {
    (void)state;
    put_target("story/story.exe", "story_old.exe");
    record_story("bare.sonde");
    put_target("story/story.pdb", "story_old.pdb");
    record_story("named.sonde");
    assert_string_equal(callers_in_story("bare.sonde"), "?\n?");

    put_target("story/story.exe", "story_new.exe");
    put_target("story/story.pdb", "story_new.pdb");
    SONDE_OK("symbolize", "bare.sonde", "named.sonde");
    assert_string_equal(callers_in_story("bare.sonde"), "?\n?");
    assert_string_equal(callers_in_story("named.sonde"), "open_nothing\nold_caller");
    SONDE_OK("symbolize", "bare.sonde", "--symbols", built_target("story_old.pdb"));
    assert_string_equal(callers_in_story("bare.sonde"), "open_nothing\nold_caller");
}

static void nothing_is_probed_by_another_builds_pdb(void **state) {
    (void)state;
    const char *program = put_target("mixed/story.exe", "story_old.exe");
    put_target("mixed/story.pdb", "story_new.pdb");
    const char *error =
        expect_status(SONDE("record", "-o", "mixed.sonde", "-p", "story!main", "--", program), 1).err;
    assert_contains(error, guid_format(identity_of("story_old.exe").pdb_guid).text);
    assert_contains(error, guid_format(identity_of("story_new.exe").pdb_guid).text);
    assert_false(file_exists(scratch_path("mixed.sonde")));
}
#endif

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_pdb_alone_names_a_trace_from_elsewhere),
        cmocka_unit_test(exports_serve_until_the_pdb_comes),
        cmocka_unit_test(a_stripped_pdb_serves_until_the_full_one_comes),
        cmocka_unit_test(another_build_lends_no_names),
#ifdef _WIN32
        cmocka_unit_test(rebuilding_changes_no_recorded_name),
        cmocka_unit_test(nothing_is_probed_by_another_builds_pdb),
#endif
    };
    isolate_from_machine();
    return RUN_TESTS(tests, count, arguments);
}
