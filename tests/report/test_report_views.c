/* Each view on the trace of fixture.h. */
#include "tests/report/fixture.h"

#define GAME "game.sonde"
#define REPORT(view, ...) SONDE_OK("report", view, __VA_ARGS__).out

static void summary_names_the_hot_function_the_value_and_its_caller(void **state) {
    (void)state;
    const char *text = REPORT("summary", GAME);
    assert_contains(text, "140 ms of game.exe --fast, exit code 3");
    assert_contains(text, "30.3%  30.3%  20.0 ms  draw");
    assert_contains(text, "C:\\game.cfg");
    assert_contains(text, "parse < frame");
    assert_contains(text, "game.exe!tiny (shorter than a jump)");
    assert_contains(text, "One disk was not traced.");
    assert_contains(text, "sonde report calls game.sonde --function CreateFileW --group-by path");
    const char *json = REPORT("summary", GAME, "--json");
    assert_string_equal(columns_at(json, "$.rows", "exit_code cpu_ns wait_ns samples calls"),
                        "3|66000000|20000000|66|13");
    assert_string_equal(columns_at(json, "$.waits.rows", "function total_ns"), "lock_world|20000000");
    assert_string_equal(columns_at(json, "$.processes.rows", "process"), "game.exe\nhelper.exe");
    assert_contains(columns_at(json, "$.values.rows", "calls of_calls field value called_from"),
                    "2|3|path|C:\\game.cfg|parse < frame");
}

static void summary_ranks_values_by_time_and_keeps_scripts_short(void **state) {
    (void)state;
    TraceWriter *writer = fixture_begin("ranked.sonde");
    trace_add_source(writer, "calls");
    trace_add_source(writer, "aggregates");
    for (int i = 0; i < 100; i++) {
        const char *fields = formatted("{\"method\":%d,\"tenant\":%d}", i % 2, i % 50 == 7 ? 7 : i % 3);
        trace_add_call(writer, &(TraceCall){.probe = 1,
                                            .start_ns = i * MS * 100,
                                            .duration_ns = i % 50 == 7 ? 99 * MS : MS,
                                            .fields = str_from(fields)});
    }
    trace_add_probe(writer, &(TraceProbe){.id = 1,
                                          .module = "game.exe",
                                          .function = "serve",
                                          .status = "active",
                                          .calls = 100,
                                          .kept = 100});
    fixture_end(writer);
    fixture_alter(
        "ranked.sonde",
        "WITH n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 119) "
        "INSERT INTO t_aggregate(script, name, kind, unit, key, count, sum) "
        "SELECT 's', 'a' || (i / 20), 'sum', iif(i >= 100, 'ns', 'bytes'), i || ', 0xc0000022', 1, i FROM n");
    const char *rows =
        columns_at(REPORT("summary", "ranked.sonde", "--json"), "$.values.rows", "field value calls");
    assert_true(str_starts_with(str_from(rows), STR("tenant|7|2\n")));
    const char *text = REPORT("summary", "ranked.sonde");
    assert_contains(text, "119, 0xc0000022 (STATUS_ACCESS_DENIED)");
    assert_lacks(text, "116, ");
    assert_contains(text, "Also counted: a1, a2, a3, a4.");
}

static void top_counts_recursion_once_and_sets_idle_waits_apart(void **state) {
    (void)state;
    const char *rows =
        COLUMNS("function module exclusive_ns inclusive_ns wait_ns idle_ns", "report", "top", GAME);
    assert_contains(rows, "walk|helper.exe|4000000|4000000|0|0");
    assert_contains(rows, "frame|game.exe|0|40000000|20000000|0");
    assert_contains(rows, "worker|game.exe|0|0|0|140000000");
    assert_contains(rows, "vendor.dll+0x1A2B|vendor.dll|2000000");
    const char *json = REPORT("top", GAME, "--json", "--limit", "3");
    assert_string_equal(columns_at(json, "$.rows", "function exclusive_percent"),
                        "draw|30.3\nsave|30.3\nupdate|15.15");
    assert_string_equal(json_at(json, "$.omitted"), "11");
    assert_string_equal(columns_at(json, "$.dispatchers.rows", "function"), "frame");
    assert_contains(json, "symbols: vendor.dll (3.0%). Try --symbols");
    assert_contains(json, "The stacks of 2 of 66 samples are cut short");
}

static void top_groups_sorts_and_bounds(void **state) {
    (void)state;
    assert_string_equal(
        COLUMNS("module exclusive_ns version", "report", "top", GAME, "--group-by", "module", "-n", "3"),
        "game.exe|60000000|NULL\nhelper.exe|4000000|NULL\nvendor.dll|2000000|2.1");
    assert_string_equal(
        COLUMNS("process pid exclusive_ns threads", "report", "top", GAME, "--group-by", "process"),
        "game.exe|100|60000000|3\nhelper.exe|200|6000000|1");
    assert_string_equal(
        COLUMNS("tid name exclusive_ns", "report", "top", GAME, "--group-by", "thread", "-n", "2"),
        "1|NULL|40000000\n2|Saver|20000000");
    assert_contains(COLUMNS("file exclusive_ns inclusive_ns", "report", "top", GAME, "--group-by", "file"),
                    "D:\\build\\src\\game.c|30000000|40000000");
    scratch_write(
        "mine.stacktags",
        "<Tag Name=\"\"><Tag Name=\"Saving\"><Entrypoint Module=\"game.exe\" Method=\"saver\"/></Tag></Tag>");
    assert_contains(
        COLUMNS("tag exclusive_ns", "report", "top", GAME, "--group-by", "tag", "--tags", "mine.stacktags"),
        "Saving|20000000");
    assert_string_equal(COLUMNS("function first_ns last_ns depth", "report", "top", GAME, "--where",
                                "first>=100ms", "--where", "exclusive>0", "--sort", "first_ns"),
                        "parse|120999000|129999000|2\nsave|100999000|119999000|1");
    assert_lacks(REPORT("top", GAME), "threads");
    assert_contains(REPORT("top", GAME, "--show", "threads,version"), "threads  version");
}

static void tree_callers_and_callees(void **state) {
    (void)state;
    assert_string_equal(
        COLUMNS("id parent_id function inclusive_ns", "report", "tree", GAME, "--thread", "1"),
        "1|NULL|main|40000000\n2|1|frame|40000000\n3|2|draw|20000000\n4|2|update|10000000\n5|2|parse|"
        "10000000");
    assert_contains(REPORT("tree", GAME, "--thread", "1"), "+-draw");
    assert_string_equal(COLUMNS("function", "report", "tree", GAME, "--min", "31%"), "main\nframe");
    assert_string_equal(
        COLUMNS("function inclusive_ns", "report", "tree", GAME, "--waits", "--function", "lock_world"),
        "lock_world|20000000\nRtlEnterCriticalSection|20000000");
    assert_string_equal(COLUMNS("function inclusive_ns", "report", "callers", GAME, "--function", "walk"),
                        "walk|4000000\nmain|4000000");
    assert_string_equal(COLUMNS("function", "report", "callers", GAME, "--function", "draw", "--depth", "2"),
                        "frame\nmain");
    assert_string_equal(
        COLUMNS("function inclusive_percent", "report", "callees", GAME, "--function", "game!frame"),
        "draw|50\nupdate|25\nparse|25");
    assert_string_equal(COLUMNS("function inclusive", "report", "callees", GAME, "--function", "frame",
                                "--counter", "cachemisses"),
                        "parse|65536");
    assert_contains(expect_status(SONDE("report", "callers", GAME), 2).err, "--function NAME");
}

static void lines_annotates_source_found_under_a_folder(void **state) {
    (void)state;
    assert_contains(REPORT("lines", GAME, "--function", "draw"), "--source");
    scratch_write("game.c", "\xEF\xBB\xBFone\r\n2\r\n3\r\n4\r\nfive\r\n6\r\n7\r\n8\r\n9\r\nten\r\neleven\r\n"
                            "\tpaint();\r\nend\r\n");
    assert_string_equal(
        COLUMNS("line exclusive_ns source", "report", "lines", GAME, "--function", "draw", "--source", "."),
        "10|NULL|ten\n11|NULL|eleven\n12|20000000|\tpaint();\n13|NULL|end");
    assert_string_equal(COLUMNS("function line source", "report", "lines", GAME, "--source", ".", "-n", "2"),
                        "draw|12|\tpaint();\nupdate|5|five");
}

static void probes_take_out_the_overhead_and_sql_does_not(void **state) {
    (void)state;
    assert_string_equal(COLUMNS("function status calls total_ns self_ns p50_ns p99_ns max_ns cost_ns",
                                "report", "probes", GAME),
                        "frame|active|10|60000000|59940000|3000000|33000000|33000000|150\n"
                        "CreateFileW|active|3|60000|60000|20000|30000|30000|150\n"
                        "tiny|refused|NULL|NULL|NULL|NULL|NULL|NULL|NULL");
    assert_string_equal(COLUMNS("total_ns", "sql", "SELECT total_ns FROM probes LIMIT 1", GAME), "60001000");
    assert_contains(columns_at(REPORT("probes", GAME, "--json"), "$.histogram.rows", "from_ns calls"),
                    "2097152|9\n4194304|0");
    assert_string_equal(
        COLUMNS("calls total_ns self_ns", "report", "probes", GAME, "--from", "85ms", "--function", "frame"),
        "2|36000000|35940000");
    assert_lacks(REPORT("probes", GAME), "Too short");
}

static void probes_that_kept_few_calls_rest_on_the_histogram(void **state) {
    (void)state;
    fixture_write("few.sonde");
    fixture_alter("few.sonde", "DELETE FROM t_call WHERE id < 10; UPDATE t_probe SET kept = 1, skipped = 9, "
                               "inlined_sites = 2 WHERE id = 1;"
                               "UPDATE t_call SET duration_ns = 110 WHERE probe_id = 2;"
                               "UPDATE t_probe SET total_ns = 330, self_ns = 330 WHERE id = 2");
    const char *json = REPORT("probes", "few.sonde", "--json");
    assert_in_range(strtoll(json_at(json, "$.rows[0].p50_ns"), NULL, 10), 2097152, 4194304);
    assert_string_equal(json_at(json, "$.rows[0].p99_ns"), "33000000");
    assert_contains(
        json,
        "Too short for the timing to mean much (trust the count, and sample for the time): CreateFileW.");
    assert_contains(json, "Also inlined");
    assert_lacks(json, "Only roughly timed");
    fixture_alter("few.sonde", "UPDATE t_probe SET overhead_ns = total_ns / 5 WHERE id = 1");
    assert_contains(REPORT("probes", "few.sonde"), "(probe fewer of the callees): frame.");
    assert_contains(REPORT("calls", "few.sonde"), "1 of 10 calls");
    assert_contains(REPORT("summary", "few.sonde"), "1 of its 10 calls");
    assert_contains(REPORT("top", "few.sonde", "--during", "frame"), "1 of 10");
}

static void calls_are_listed_slowest_first_or_grouped(void **state) {
    (void)state;
    const char *json = REPORT("calls", GAME, "--json", "--limit", "2");
    assert_string_equal(columns_at(json, "$.rows", "id function duration_ns fields.number"),
                        "10|frame|33000000|10\n1|frame|3000000|1");
    assert_string_equal(json_at(json, "$.omitted"), "11");
    assert_string_equal(json_at(json, "$.next[0]"), "sonde report explain game.sonde --call 10");
    assert_string_equal(
        COLUMNS("calls path total_ns called_from", "report", "calls", GAME, "--group-by", "path"),
        "2|C:\\game.cfg|30000|parse < frame\n1|=1+1\x1b[2J|30000|parse < frame");
    assert_string_equal(
        COLUMNS("calls \"how.mode\" thread", "report", "calls", GAME, "--group-by", "how.mode,thread"),
        "2|1|1\n1|2|1");
    assert_string_equal(COLUMNS("calls stack", "report", "calls", GAME, "--group-by", "stack"),
                        "3|CreateFileW < fopen < parse < frame < main");
    assert_contains(expect_status(SONDE("report", "calls", GAME, "--group-by", "pth"), 2).err,
                    "did you mean `path`?");
}

static void explain_names_the_wait_its_holder_and_the_extra_work(void **state) {
    (void)state;
    const char *json = REPORT("explain", GAME, "--call", "10", "--json");
    assert_string_equal(
        columns_at(json, "$.rows", "kind name time_ns usual_ns count"),
        "wait|lock_world|20000000|0|1\ncpu|parse|10000000|0|10\ncpu|draw|2000000|2000000|2\ncpu|update|"
        "1000000|1000000|1\n"
        "call|CreateFileW|60000|0|3\nfile|C:\\game.cfg|15000|0|3\ndisk|C:\\game.cfg|4000|0|1");
    assert_string_equal(columns_at(json, "$.meanwhile.rows", "tid state function time_ns"),
                        "2|running|save|20000000\n2|woke it|unlock_world|NULL");
    assert_contains(REPORT("explain", GAME),
                    "30.0 ms more: 20.0 ms waiting in lock_world, 10.0 ms of CPU in parse.");
    assert_contains(REPORT("explain", GAME, "--call", "2"), "much like it");
    assert_contains(expect_status(SONDE("report", "explain", GAME, "--call", "99"), 1).err, "has no call 99");
}

static void timeline_follows_each_thread(void **state) {
    (void)state;
    assert_string_equal(
        COLUMNS("tid state function duration_ns", "report", "timeline", GAME, "--from", "95ms"),
        "2|running|save|20000000\n1|waiting|lock_world|20000000\n1|running|parse|10000000\n"
        "1|running|update|1000000\n1|running|draw|2000000\n3|idle|worker|45000000");
    const char *json = REPORT("timeline", GAME, "--thread", "1", "--limit", "8", "--json");
    assert_string_equal(json_at(json, "$.omitted"), "0");
    assert_contains(columns_at(json, "$.rows", "state function duration_ns"), "waiting|lock_world|20000000");
}

static void waits_io_memory_and_events_are_summed(void **state) {
    (void)state;
    assert_string_equal(COLUMNS("function total_ns woken_by waker_tid", "report", "waits", GAME),
                        "lock_world|20000000|unlock_world < saver|2");
    assert_string_equal(COLUMNS("tid idle", "report", "waits", GAME, "--idle", "--group-by", "thread"),
                        "3|1\n1|0");
    assert_string_equal(COLUMNS("total_ns", "report", "waits", GAME, "--from", "115ms"), "5000000");
    assert_string_equal(COLUMNS("op path count bytes failed called_from", "report", "files", GAME),
                        "read|C:\\game.cfg|3|12288|1|parse < frame");
    assert_string_equal(COLUMNS("function service_ns", "report", "disk", GAME, "--group-by", "function"),
                        "parse|3000");
    assert_string_equal(COLUMNS("kind bytes process", "report", "memory", GAME), "commit|8192|game.exe");
    assert_string_equal(COLUMNS("type message thrown_in", "report", "exceptions", GAME),
                        "ParseError|line 3|parse < frame");
    assert_string_equal(COLUMNS("name fields.lines", "report", "events", GAME), "reloaded|3");
    assert_string_equal(COLUMNS("name count", "report", "events", GAME, "--group-by", "name"), "reloaded|1");
}

static void inventories_list_what_there_was(void **state) {
    (void)state;
    assert_string_equal(COLUMNS("process cpu_ns exit_code", "report", "processes", GAME),
                        "game.exe|60000000|NULL\nhelper.exe|6000000|7");
    assert_string_equal(COLUMNS("tid wait_ns idle_ns", "report", "threads", GAME, "--process", "game"),
                        "1|20000000|0\n2|0|0\n3|0|140000000");
    assert_string_equal(COLUMNS("module symbols version", "report", "modules", GAME, "--module", "vendor"),
                        "vendor.dll|none|2.1");
    assert_contains(COLUMNS("key value", "report", "machine", GAME), "machine|test bench");
    assert_string_equal(COLUMNS("provider records", "report", "providers", GAME), "Kernel|66");
}

#define HOTTEST(...)                                                                                         \
    COLUMNS("function exclusive_ns", "report", "top", GAME, "--where", "exclusive>0", __VA_ARGS__)

static void filters_narrow_the_scope(void **state) {
    (void)state;
    assert_string_equal(HOTTEST("--process", "HELPER", "--module", "helper.exe"), "walk|4000000");
    assert_string_equal(HOTTEST("--process", "100", "--thread", "sav*"), "save|20000000");
    assert_string_equal(HOTTEST("--function", "d*", "--function", "parse"), "draw|20000000\nparse|10000000");
    assert_string_equal(HOTTEST("--from", "20ms", "--to", "22ms"), "update|1000000\ndraw|1000000");
    assert_string_equal(HOTTEST("--during", "frame if duration > 16ms"),
                        "parse|10000000\ndraw|2000000\nupdate|1000000");
    assert_string_equal(HOTTEST("--during", "game!frame if number <= 2"), "draw|4000000\nupdate|2000000");
    assert_string_equal(HOTTEST("--call", "10", "--all-threads", "-n", "1"), "save|20000000");
    assert_string_equal(
        COLUMNS("count", "report", "files", GAME, "--during", "CreateFileW if path ~ '*.cfg'"), "2");
    assert_string_equal(COLUMNS("total_ns", "report", "waits", GAME, "--idle", "--thread", "3", "--during",
                                "frame", "--all-threads"),
                        "60001000");
    assert_contains(REPORT("top", GAME, "--function", "drow"), "did you mean `draw`?");
    assert_contains(REPORT("top", GAME, "--process", "gane.exe"), "did you mean `game.exe`?");
    assert_contains(expect_status(SONDE("report", "top", GAME, "--during", "fram"), 1).err,
                    "did you mean `frame`?");
    assert_contains(expect_status(SONDE("report", "top", GAME, "--during", "frame if numbr > 1"), 2).err,
                    "`number`");
}

static void what_was_not_recorded_or_was_lost_is_said(void **state) {
    (void)state;
    TraceWriter *writer = fixture_begin("bare.sonde");
    trace_add_lost_events(writer, 1234);
    fixture_end(writer);
    static const char *const hints[][2] = {
        {"waits", "--events waits"},       {"files", "-s files"},
        {"disk", "--events disk"},         {"memory", "-s allocations"},
        {"exceptions", "-s exceptions"},   {"probes", "-p \"MODULE!FUNCTION\""},
        {"top", "waits were not recorded"}};
    for (size_t i = 0; i < COUNT_OF(hints); i++) {
        const char *text = REPORT(hints[i][0], "bare.sonde");
        assert_contains(text, hints[i][1]);
        assert_contains(text, "1,234 events were lost");
    }
    assert_lacks(REPORT("waits", "bare.sonde"), "0 waits");
    assert_contains(SONDE_OK("sql", "SELECT count(*) FROM waits", "bare.sonde", "--csv").err,
                    "Waits were not recorded");
}

static void mistakes_get_the_nearest_name(void **state) {
    (void)state;
    assert_contains(expect_status(SONDE("report", "tpo", GAME), 2).err, "did you mean `top`?");
    assert_contains(expect_status(SONDE("report", GAME), 2).err, "sonde report summary");
    assert_contains(expect_status(SONDE("report", "top", GAME, "--sort", "thraeds"), 2).err,
                    "did you mean `threads`?");
    assert_contains(expect_status(SONDE("report", "top", GAME, "--group-by", "modul"), 2).err,
                    "did you mean `module`?");
    assert_contains(expect_status(SONDE("report", "probes", GAME, "--depth", "2"), 2).err, "tree");
    assert_contains(expect_status(SONDE("report", "top", "gane.sonde"), 1).err, "did you mean `game.sonde`?");
    assert_contains(expect_status(SONDE("report", "top", GAME, "--from", "2s", "--to", "1s"), 2).err,
                    "--to must be later");
}

static int write_game(void **state) {
    (void)state;
    fixture_write(GAME);
    return 0;
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(summary_names_the_hot_function_the_value_and_its_caller, write_game),
        cmocka_unit_test_setup(summary_ranks_values_by_time_and_keeps_scripts_short, write_game),
        cmocka_unit_test_setup(top_counts_recursion_once_and_sets_idle_waits_apart, write_game),
        cmocka_unit_test_setup(top_groups_sorts_and_bounds, write_game),
        cmocka_unit_test_setup(tree_callers_and_callees, write_game),
        cmocka_unit_test_setup(lines_annotates_source_found_under_a_folder, write_game),
        cmocka_unit_test_setup(probes_take_out_the_overhead_and_sql_does_not, write_game),
        cmocka_unit_test(probes_that_kept_few_calls_rest_on_the_histogram),
        cmocka_unit_test_setup(calls_are_listed_slowest_first_or_grouped, write_game),
        cmocka_unit_test_setup(explain_names_the_wait_its_holder_and_the_extra_work, write_game),
        cmocka_unit_test_setup(timeline_follows_each_thread, write_game),
        cmocka_unit_test_setup(waits_io_memory_and_events_are_summed, write_game),
        cmocka_unit_test_setup(inventories_list_what_there_was, write_game),
        cmocka_unit_test_setup(filters_narrow_the_scope, write_game),
        cmocka_unit_test(what_was_not_recorded_or_was_lost_is_said),
        cmocka_unit_test_setup(mistakes_get_the_nearest_name, write_game),
    };
    return RUN_TESTS(tests, count, arguments);
}
