/* `sonde sql`, and how it and `report` treat many traces and bad ones. */
#include "base/file.h"
#include "base/map.h"
#include "tests/report/fixture.h"

#define GAME "game.sonde"

static void queries_answer_in_json_and_csv_and_come_from_files(void **state) {
    (void)state;
    fixture_write(GAME);
    const char *query =
        "SELECT fields ->> 'path' AS path, count(*) AS n FROM calls JOIN frames USING (stack_id) "
        "WHERE frames.function = 'parse' GROUP BY 1 ORDER BY 2 DESC; -- done";
    assert_string_equal(SONDE_OK("sql", query, GAME, "--csv").out,
                        "path,n\nC:\\game.cfg,2\n'=1+1\\x1b[2J,1\n");
    scratch_write("query.sql", "\xEF\xBB\xBFSELECT x'00FF' AS bytes,\r\n 1.5 AS real, NULL AS none\r\n");
    assert_string_equal(COLUMNS("bytes real none", "sql", "@query.sql", GAME), "00FF|1.5|NULL");
    assert_string_equal(
        json_at(SONDE_OK("sql", "SELECT * FROM samples", GAME, "--json", "--limit", "6").out, "$.omitted"),
        "60");
    assert_contains(SONDE_OK("sql", "PRAGMA table_info(calls)", GAME).out, "duration_ns");
}

static uint64_t hash_of_file(const char *name) {
    ByteSpan bytes;
    assert_true(file_map(scratch_path(name), &bytes, NULL));
    uint64_t hash = hash_bytes(bytes.data, bytes.size);
    file_unmap(&bytes);
    return hash;
}

static void a_query_cannot_write_attach_or_load(void **state) {
    (void)state;
    static const char *const changes[] = {
        "DELETE FROM t_call",
        "UPDATE calls SET id = 1",
        "DROP VIEW calls",
        "CREATE TEMP TABLE t(x)",
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'other.db'",
        "PRAGMA user_version = 9",
        "PRAGMA journal_mode = WAL",
        "COMMIT",
        "WITH x AS (SELECT 1) INSERT INTO t_source SELECT * FROM x",
    };
    fixture_write(GAME);
    uint64_t before = hash_of_file(GAME);
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        assert_contains(expect_status(SONDE("sql", changes[i], GAME), 2).err, "only reads");
    }
    expect_status(SONDE("sql", "SELECT load_extension('other.db')", GAME), 2);
    assert_contains(expect_status(SONDE("sql", "SELECT 1; DELETE FROM t_call", GAME), 2).err,
                    "one statement");
    assert_int_equal(hash_of_file(GAME), before);
    assert_false(file_exists(scratch_path("other.db")));
}

static void a_wrong_query_gets_the_nearest_name_and_the_views(void **state) {
    (void)state;
    fixture_write(GAME);
    const char *text = expect_status(SONDE("sql", "SELECT * FROM sample", GAME), 2).err;
    assert_contains(text, "did you mean `samples`?");
    assert_contains(text, "The views are: aggregates, calls, ");
    text = expect_status(SONDE("sql", "SELECT c.duraton_ns FROM calls c", GAME), 2).err;
    assert_contains(text, "did you mean `duration_ns`?");
    assert_contains(text, "`calls` has: id, module");
    assert_contains(expect_status(SONDE("sql", "SELECT 1 FORM calls", GAME), 2).err, "\n                ^");
    assert_contains(expect_status(SONDE("sql", GAME, "SELECT 1"), 2).err, "a query and then a trace");
    const char *endless =
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n";
    assert_contains(expect_status(SONDE("sql", endless, GAME, "--timeout", "50ms"), 1).err, "--timeout");
}

static void folders_and_wildcards_give_a_trace_column(void **state) {
    (void)state;
    assert_true(folder_create(scratch_path("runs é"), NULL));
    fixture_write("runs é/a.sonde");
    fixture_write("runs é/b.SONDE");
    fixture_alter("runs é/b.SONDE",
                  "DELETE FROM t_sample WHERE time_ns > 99000000; DELETE FROM t_sample_total");
    scratch_write("runs é/broken.sonde", "not a trace");
    scratch_write("runs é/notes.txt", "not a trace either");
    const char *json = SONDE_OK("sql", "SELECT count(*) AS n FROM samples", "runs é", "--json").out;
    assert_string_equal(columns_at(json, "$.rows", "n"), "66\n33");
    assert_contains(json_at(json, "$.rows[1].trace"), "b.SONDE");
    assert_contains(json_at(json, "$.warnings"), "broken.sonde is left out");
    assert_lacks(json, "notes.txt");
    assert_string_equal(COLUMNS("function exclusive_ns", "report", "top", "run*/?.sonde", "--limit", "1",
                                "--function", "draw"),
                        "draw|20000000\ndraw|18000000");
    assert_string_equal(COLUMNS("samples", "report", "summary", "runs é", "--sort", "samples:asc"), "33\n66");
    assert_contains(expect_status(SONDE("report", "top", "runs é/z*"), 1).err, "no trace matches");
    assert_contains(expect_status(SONDE("sql", "SELECT nothing FROM meta", "runs é"), 2).err,
                    "The views are");
}

static void damage(const char *name, size_t keep, size_t scribble_from) {
    ByteSpan bytes;
    fixture_write(GAME);
    assert_true(file_map(scratch_path(GAME), &bytes, NULL));
    uint8_t *copy = memory_copy(bytes.data, bytes.size);
    size_t size = bytes.size * keep / 100, from = bytes.size * scribble_from / 100;
    memset(copy + from, 0x5A, bytes.size - from);
    assert_true(file_write_all(scratch_path(name), copy, size, NULL));
    free(copy);
    file_unmap(&bytes);
}

static void refused_by_both(const char *trace, const char *message) {
    assert_contains(expect_status(SONDE("report", "summary", trace), 1).err, message);
    assert_contains(expect_status(SONDE("sql", "SELECT * FROM samples", trace), 1).err, message);
}

static void damaged_foreign_and_newer_files_are_refused(void **state) {
    (void)state;
    refused_by_both(scratch_write("empty.sonde", ""), "is not a Sonde trace");
    fixture_alter("foreign.sonde", "CREATE TABLE people(name)");
    refused_by_both("foreign.sonde", "is not a Sonde trace");
    fixture_write("newer.sonde");
    fixture_alter("newer.sonde", "PRAGMA user_version = 999");
    refused_by_both("newer.sonde", "made by a newer Sonde");
    fixture_alter("newer.sonde",
                  "PRAGMA user_version = 1; UPDATE t_meta SET value = 999 WHERE key = 'format_version'");
    refused_by_both("newer.sonde", "made by a newer Sonde");
    damage("cut.sonde", 50, 100);
    refused_by_both("cut.sonde", "is damaged: it is cut short");
    damage("scribbled.sonde", 100, 30);
    refused_by_both("scribbled.sonde", "is damaged");
    fixture_write("endless.sonde");
    fixture_alter("endless.sonde", "DROP TABLE t_note; CREATE VIEW t_note AS WITH n(source, text) AS "
                                   "(SELECT 1, 1 UNION ALL SELECT 1, 1 FROM n) SELECT * FROM n");
    refused_by_both("endless.sonde", "is damaged");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queries_answer_in_json_and_csv_and_come_from_files),
        cmocka_unit_test(a_query_cannot_write_attach_or_load),
        cmocka_unit_test(a_wrong_query_gets_the_nearest_name_and_the_views),
        cmocka_unit_test(folders_and_wildcards_give_a_trace_column),
        cmocka_unit_test(damaged_foreign_and_newer_files_are_refused),
    };
    return RUN_TESTS(tests, count, arguments);
}
