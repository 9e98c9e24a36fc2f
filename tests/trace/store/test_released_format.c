/* format_1.sql is a trace as the first release wrote it from fixed_input.c: the `.dump` of the sqlite3 shell.
 * It is never edited. A new format adds its own dump, and a migration that keeps these tests passing. */
#include "base/file.h"
#include "report/views/view.h"
#include "tests/report/fixture.h"
#include "tests/trace/store/fixed_input.h"

#define RELEASED "released.sonde"
#define WRITTEN "written.sonde"

static int make_both(void **state) {
    (void)state;
    Text dump = {0};
    assert_true(file_read_text(source_path("tests/trace/store/format_1.sql"), &dump, NULL));
    fixture_alter(RELEASED,
                  formatted("PRAGMA application_id = 0x536F6E64; PRAGMA user_version = 1; %s", dump.data));
    text_free(&dump);
    TraceWriter *writer = trace_writer_open(scratch_path(WRITTEN), NULL);
    write_fixed_input(writer);
    assert_true(trace_writer_finish(writer, NULL, NULL));
    return 0;
}

static const char *rows_of(const char *trace, Str view) {
    const char *columns = query_text(
        RELEASED, formatted("SELECT group_concat(name) FROM pragma_table_info('%.*s')", STR_ARG(view)));
    const char *query = formatted("SELECT %s FROM %.*s ORDER BY %s", columns, STR_ARG(view), columns);
    return json_at(SONDE_OK("sql", query, trace, "--json").out, "$.rows");
}

static void every_public_view_gives_what_it_gave_at_release(void **state) {
    (void)state;
    size_t count = 0;
    for (Str views = str_from(query_text(RELEASED, "SELECT name FROM sqlite_schema WHERE type = 'view'"));
         views.size; count++) {
        Str view = str_next(&views, '\n');
        const char *released = rows_of(RELEASED, view);
        assert_string_not_equal(released, "[]");
        assert_string_equal(rows_of(WRITTEN, view), released);
    }
    assert_int_equal(count, 19);
}

static void the_private_tables_change_only_with_the_format_version(void **state) {
    (void)state;
    const char *layout =
        "SELECT s.name, group_concat(c.name) FROM sqlite_schema s, pragma_table_info(s.name) c GROUP BY 1";
    assert_int_equal(query_integer(WRITTEN, "PRAGMA user_version"), 1);
    assert_string_equal(query_text(WRITTEN, layout), query_text(RELEASED, layout));
}

static void every_report_has_rows_for_the_released_trace(void **state) {
    (void)state;
    for (const View *view = report_views; view->name; view++) {
        const char *focus = strcmp(view->name, "callers") == 0   ? "--function=parse"
                            : strcmp(view->name, "callees") == 0 ? "--function=frame"
                                                                 : NULL;
        const char *text = SONDE_OK("report", view->name, RELEASED, focus).out;
        assert_lacks(text, "(no rows)");
        assert_lacks(text, "not recorded");
    }
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(every_public_view_gives_what_it_gave_at_release, make_both),
        cmocka_unit_test(the_private_tables_change_only_with_the_format_version),
        cmocka_unit_test(every_report_has_rows_for_the_released_trace),
    };
    return RUN_TESTS(tests, count, arguments);
}
