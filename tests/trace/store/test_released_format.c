/* Traces that the first release wrote must open in every later one, and give the answers that they gave
 * then. format_1/README.md says how the traces and the answers were made. */
#include "base/file.h"
#include "report/views/view.h"
#include "tests/support/support.h"
#include "tests/trace/store/dump.h"
#include "tests/trace/store/fixed_input.h"

#include <sqlite3.h>

#define RELEASED "released.sonde"
#define WRITTEN "written.sonde"

static void restore(const char *name) {
    assert_true(dump_restore(name, scratch_path(RELEASED), 0));
}

static void write_today(void) {
    TraceWriter *writer = trace_writer_open(scratch_path(WRITTEN), NULL);
    write_fixed_input(writer);
    assert_true(trace_writer_finish(writer, NULL, NULL));
}

/* Every released value must be in its place, with its type. Rows may have gained columns. */
static void assert_rows_kept(const char *question, const char *released, const char *actual) {
    char *sql = sqlite3_mprintf("SELECT fullkey, type, atom FROM json_tree(%Q) EXCEPT "
                                "SELECT fullkey, type, atom FROM json_tree(%Q)",
                                released, actual);
    const char *lost = query_text(RELEASED, sql);
    sqlite3_free(sql);
    sql = sqlite3_mprintf("SELECT json_array_length(%Q) - json_array_length(%Q)", actual, released);
    int64_t extra_rows = query_integer(RELEASED, sql);
    sqlite3_free(sql);
    if (*lost || extra_rows) {
        fail_msg("%s\nhas %lld more rows than at release, and no longer gives:\n%.2000s", question,
                 (long long)extra_rows, lost);
    }
}

static void assert_released_answers(const char *name, const char *trace) {
    Text answers = {0};
    assert_true(
        file_read_text(source_path(formatted("tests/trace/store/format_1/%s.json", name)), &answers, NULL));
    char *sql = sqlite3_mprintf("SELECT value FROM json_each(%Q)", answers.data);
    size_t views = 0;
    for (Str lines = str_from(query_text(RELEASED, sql)); lines.size;) {
        Str line = str_next(&lines, '\n');
        const char *answer = formatted("%.*s", STR_ARG(line));
        const char *command = json_at(answer, "$.command"), *argument = json_at(answer, "$.argument");
        assert_rows_kept(formatted("%s: sonde %s %s", name, command, argument), json_at(answer, "$.rows"),
                         json_at(SONDE_OK(command, argument, trace, "--json", "--limit=0").out, "$.rows"));
        views += strcmp(command, "sql") == 0;
    }
    assert_int_equal(views,
                     query_integer(RELEASED, "SELECT count(*) FROM sqlite_schema WHERE type = 'view'"));
    sqlite3_free(sql);
    text_free(&answers);
}

static void released_traces_give_the_released_answers_and_are_left_unchanged(void **state) {
    (void)state;
    for (size_t i = 0; i < DUMP_COUNT; i++) {
        restore(dump_names[i]);
        assert_true(dump_restore(dump_names[i], scratch_path("copy.sonde"), 0));
        assert_released_answers(dump_names[i], RELEASED);
        SONDE_OK("report", "summary", RELEASED);
        ByteSpan used, copy;
        assert_true(file_map(scratch_path(RELEASED), &used, NULL));
        assert_true(file_map(scratch_path("copy.sonde"), &copy, NULL));
        assert_int_equal(used.size, copy.size);
        assert_true(memcmp(used.data, copy.data, used.size) == 0);
        file_unmap(&used);
        file_unmap(&copy);
    }
}

static void symbolize_can_change_a_released_trace_and_loses_nothing(void **state) {
    (void)state;
    restore("past_max_calls");
    SONDE_OK("symbolize", RELEASED);
    assert_string_equal(
        json_at(SONDE_OK("sql", "SELECT count(*) AS n FROM calls", RELEASED, "--json").out, "$.rows[0].n"),
        "31");
    assert_string_equal(query_text(RELEASED, "PRAGMA integrity_check"), "ok");
}

static void the_writer_still_fills_every_released_column(void **state) {
    (void)state;
    restore("fixed_input");
    write_today();
    assert_released_answers("fixed_input", WRITTEN);
}

/* The reader fills in what an old trace lacks, so a new format may add columns but not take any away. */
static void the_tables_only_grow_and_only_with_the_format_version(void **state) {
    (void)state;
    restore("fixed_input");
    write_today();
    const char *columns = "SELECT ' ' || s.name || '.' || c.name || ' ' FROM sqlite_schema s, "
                          "pragma_table_info(s.name) c WHERE s.type = 'table'";
    const char *released = query_text(RELEASED, columns), *today = query_text(WRITTEN, columns);
    for (Str rest = str_from(released); rest.size;) {
        Str column = str_next(&rest, '\n');
        assert_contains(today, formatted("%.*s", STR_ARG(column)));
    }
    if (query_integer(WRITTEN, "PRAGMA user_version") == 1) {
        assert_string_equal(today, released);
    }
}

static void every_report_opens_a_released_trace(void **state) {
    (void)state;
    const char *released =
        " summary top tree callers callees lines probes calls counters explain timeline waits "
        "files disk memory exceptions events processes threads modules aggregates machine "
        "providers trend ";
    restore("fixed_input");
    for (const View *view = report_views; view->name; view++) {
        const char *focus = strcmp(view->name, "callers") == 0   ? "--function=parse"
                            : strcmp(view->name, "callees") == 0 ? "--function=frame"
                                                                 : NULL;
        const char *text = SONDE_OK("report", view->name, RELEASED, focus).out;
        /* A later report may need a source that format 1 never had. */
        if (strstr(released, formatted(" %s ", view->name))) {
            assert_lacks(text, "(no rows)");
            assert_lacks(text, "not recorded");
        }
    }
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(released_traces_give_the_released_answers_and_are_left_unchanged),
        cmocka_unit_test(symbolize_can_change_a_released_trace_and_loses_nothing),
        cmocka_unit_test(the_writer_still_fills_every_released_column),
        cmocka_unit_test(the_tables_only_grow_and_only_with_the_format_version),
        cmocka_unit_test(every_report_opens_a_released_trace),
    };
    return RUN_TESTS(tests, count, arguments);
}
