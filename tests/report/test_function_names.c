/* Each function and each module has its own row, under a name that filters and probes accept. */
#include "base/file.h"
#include "tests/support/support.h"

/* Selects from the rows of a report's JSON, each of which is `value`. */
static const char *select_rows(const char *trace, Run report, const char *columns, const char *condition) {
    return query_text(trace, formatted("SELECT %s FROM json_each('%s') WHERE %s ORDER BY 1", columns,
                                       json_at(report.out, "$.rows"), condition));
}

static const char *functions_matching(const char *pattern) {
    Run top = SONDE_OK("report", "top", "names.sonde", "--json", "--function", pattern);
    assert_lacks(top.out, "No function in this trace matches");
    return select_rows("names.sonde", top, "value ->> 'function'", "true");
}

static int record_names(void **state) {
    (void)state;
    if (!file_exists(scratch_path("names.sonde"))) {
        SONDE_OK("record", "-o", "names.sonde", "--", built_target("names.exe"));
    }
    return 0;
}

static void overloads_have_their_own_rows(void **state) {
    (void)state;
    assert_string_equal(functions_matching("parse"),
                        "parse(char *)\nparse(const char *)\nparse(double)\nparse(int)");
    assert_string_equal(functions_matching("parse(double)"), "parse(double)");
    assert_string_equal(functions_matching("names!parse( char* )"), "parse(char *)");
    assert_string_equal(functions_matching("single(int&)"), "single");
    assert_contains(SONDE_OK("report", "top", "names.sonde", "--function", "parse(float)").out,
                    "No function in this trace matches");

    /* SQL keeps the plain name, and the report's figure is that of the one overload. */
    Run top = SONDE_OK("report", "top", "names.sonde", "--json", "--function", "parse(double)");
    assert_string_equal(json_at(top.out, "$.rows[0].inclusive_ns"),
                        query_text("names.sonde",
                                   "SELECT sum(weight_ns) FROM samples WHERE stack_id IN (SELECT stack_id "
                                   "FROM frames WHERE function = 'parse' AND parameters = '(double)')"));
}

static void inlined_frames_are_marked(void **state) {
    (void)state;
    const char *columns = "value ->> 'function', value ->> 'inlined'";
    Run top = SONDE_OK("report", "top", "names.sonde", "--json", "--limit", "0");
    assert_string_equal(
        select_rows("names.sonde", top, columns, "value ->> 'function' IN ('spin', 'single')"),
        "single|0\nspin|1");
    assert_contains(SONDE_OK("report", "top", "names.sonde", "--function", "spin").out,
                    "names.exe  inlined\n");
    assert_lacks(SONDE_OK("report", "callers", "names.sonde", "--function", "spin").out, "inlined");
    assert_contains(SONDE_OK("report", "callees", "names.sonde", "--function", "single").out,
                    "names.exe  inlined\n");
}

static const char *plugin_in(const char *folder, const char *built) {
    const char *copy = scratch_path(formatted("%s/plug.dll", folder));
    ByteSpan image;
    assert_true(folder_create(scratch_path(folder), NULL) && file_map(built_target(built), &image, NULL));
    assert_true(file_write_all(copy, image.data, image.size, NULL));
    file_unmap(&image);
    return formatted("%s\\plug.dll", scratch_path(folder));
}

static void unnamed_code_and_namesakes_have_names_that_probes_accept(void **state) {
    (void)state;
    const char *plain = plugin_in("a", "plugin_plain.dll"), *extra = plugin_in("b", "plugin_extra.dll");
    Run recorded = SONDE_OK("record", "-o", "two.sonde", "-p", "plug!extra", "-p", "plug!work", "--",
                            built_target("names.exe"), plain, extra);
    assert_lacks(recorded.err, "no function");
    assert_lacks(recorded.out, "no function");
    assert_string_equal(
        select_rows("two.sonde", SONDE_OK("report", "probes", "two.sonde", "--json"),
                    "(value ->> 'module') || '!' || (value ->> 'function'), value ->> 'calls'", "true"),
        "a/plug.dll!work|1\nb/plug.dll!extra|1\nb/plug.dll!work|1");
    assert_string_equal(query_text("two.sonde", "SELECT DISTINCT module FROM probes"), "plug.dll");

    assert_contains(SONDE_OK("report", "top", "two.sonde", "--during", "b/plug!work").out, "b/plug.dll+0x");
    assert_lacks(SONDE_OK("report", "top", "two.sonde", "--during", "b/plug!work").out, "a/plug.dll+0x");

    const char *is_unnamed = "value ->> 'function' LIKE '%plug.dll+%' AND value ->> 'samples' > 1";
    Run both = SONDE_OK("report", "top", "two.sonde", "--json", "--module", "plug.dll");
    assert_string_equal(select_rows("two.sonde", both, "value ->> 'module'", is_unnamed),
                        "a/plug.dll\nb/plug.dll");
    Run one = SONDE_OK("report", "top", "two.sonde", "--json", "--module", "B\\plug");
    const char *label = select_rows("two.sonde", one, "value ->> 'function'", is_unnamed);
    assert_lacks(label, "\n");
    assert_true(query_integer("two.sonde",
                              "SELECT count(DISTINCT rva) > count(DISTINCT entry_rva) FROM frames "
                              "WHERE module = 'plug.dll' AND function IS NULL"));
    assert_lacks(SONDE_OK("report", "callers", "two.sonde", "--function", label).out, "No function");

    SONDE_OK("record", "--sample", "off", "-o", "one.sonde", "-p", label, "--", built_target("names.exe"),
             plain, extra);
    assert_string_equal(query_text("one.sonde", "SELECT status, calls FROM probes"), "active|1");
}

static void a_function_that_no_namesake_has_is_a_mistake(void **state) {
    (void)state;
    Run recorded = SONDE("record", "--sample", "off", "-o", "none.sonde", "-p", "plug!wrok", "--",
                         built_target("names.exe"), plugin_in("c", "plugin_plain.dll"));
    assert_contains(recorded.err, "no function `wrok` in plug.dll; did you mean `work`?");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(overloads_have_their_own_rows, record_names),
        cmocka_unit_test_setup(inlined_frames_are_marked, record_names),
        cmocka_unit_test(unnamed_code_and_namesakes_have_names_that_probes_accept),
        cmocka_unit_test(a_function_that_no_namesake_has_is_a_mistake)};
    return RUN_TESTS(tests, count, arguments);
}
