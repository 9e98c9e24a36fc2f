/* A format 1 trace, seen through a made-up later schema. */
#include "base/embedded.h"
#include "tests/support/support.h"
#include "tests/trace/store/dump.h"
#include "trace/store/reader.h"
#include "trace/store/upgrade.h"

#include <sqlite3.h>

#define TRACE "old.sonde"

extern const EmbeddedFile trace_schema[];

/* Opening has already shown the trace as today's format, by temporary tables and views. */
static void forget_todays_upgrade(Trace *trace) {
    const char *drops = "";
    for (Cursor row = trace_select(trace, "SELECT 'DROP ' || type || ' temp.' || name || ';' "
                                          "FROM sqlite_temp_schema WHERE type IN ('table', 'view')");
         cursor_next(&row);) {
        Str drop = cursor_str(&row, 0);
        drops = formatted("%s%.*s", drops, STR_ARG(drop));
    }
    assert_int_equal(sqlite3_exec(trace_database(trace), drops, NULL, NULL, NULL), SQLITE_OK);
}

static Trace *open_upgraded(Trace *(*open)(const char *, Error *)) {
    const char *later = formatted("%s; ALTER TABLE t_call ADD made_up INTEGER DEFAULT 2;"
                                  "ALTER TABLE t_probe ADD unknown;"
                                  "CREATE TABLE t_later(id INTEGER PRIMARY KEY, name);"
                                  "CREATE VIEW later AS SELECT name FROM t_later;"
                                  "DROP VIEW calls; CREATE VIEW calls AS SELECT c.id, made_up, unknown "
                                  "FROM t_call c LEFT JOIN t_probe p ON p.id = c.probe_id",
                                  trace_schema[0].text);
    assert_true(dump_restore("past_max_calls", scratch_path(TRACE), 0));
    Trace *trace = open(scratch_path(TRACE), NULL);
    assert_non_null(trace);
    forget_todays_upgrade(trace);
    assert_true(trace_upgrade(trace_database(trace), later, 99));
    assert_int_equal(trace_select_integer(trace, "SELECT sum(made_up) FROM calls WHERE unknown IS NULL"), 62);
    assert_int_equal(trace_select_integer(trace, "SELECT max(rowid) FROM t_call"), 31);
    assert_int_equal(trace_select_integer(trace, "SELECT count(*) FROM probes"), 3);
    assert_int_equal(trace_select_integer(trace, "SELECT count(*) FROM later"), 0);
    assert_true(trace_ok(trace, NULL));
    return trace;
}

static void assert_still_format_1(void) {
    assert_int_equal(query_integer(TRACE, "PRAGMA user_version"), 1);
    assert_int_equal(query_integer(TRACE, "SELECT count(*) FROM pragma_table_info('t_call')"), 10);
    assert_int_equal(query_integer(TRACE, "SELECT count(function) FROM calls"), 31);
}

static void a_reader_sees_the_later_schema_without_changing_the_file(void **state) {
    (void)state;
    Trace *trace = open_upgraded(trace_open);
    assert_int_equal(trace_meta_number(trace, "format_version", 0), 1);
    trace_close(trace);
    assert_still_format_1();
}

static void a_writer_upgrades_the_file_only_if_it_commits(void **state) {
    (void)state;
    trace_close(open_upgraded(trace_open_to_change));
    assert_still_format_1();
    Trace *trace = open_upgraded(trace_open_to_change);
    assert_true(trace_commit(trace, NULL));
    trace_close(trace);
    assert_string_equal(
        query_text(TRACE, "SELECT sum(made_up), count(unknown), (SELECT count(*) FROM later) FROM calls"),
        "62|0|0");
    assert_int_equal(query_integer(TRACE, "PRAGMA user_version"), 99);
    assert_int_equal(query_integer(TRACE, "SELECT value FROM meta WHERE key = 'format_version'"), 99);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reader_sees_the_later_schema_without_changing_the_file),
        cmocka_unit_test(a_writer_upgrades_the_file_only_if_it_commits),
    };
    return RUN_TESTS(tests, count, arguments);
}
