/* Several --group-by keys, --weight, --exclude and --fold, in views, exports and diff. */
#include "base/units.h"
#include "tests/report/fixture.h"
#include "trace/store/format.h"

static TraceId stack_of(TraceWriter *writer, const char *const *names) {
    TraceNamedFrame frames[8];
    size_t count = 0;
    for (; names[count]; count++) {
        frames[count] = (TraceNamedFrame){"app.exe", names[count], NULL, 0};
    }
    return trace_named_stack(writer, frames, count);
}

static void add_value(TraceWriter *writer, const char *name, const char *kind, double bytes,
                      const char *const *names) {
    trace_add_aggregate(writer, &(TraceAggregate){.script = "allocations",
                                                  .name = name,
                                                  .kind = kind,
                                                  .unit = "bytes",
                                                  .stack = stack_of(writer, names),
                                                  .count = 4,
                                                  .sum = bytes});
}

/* The cache always holds 3 MB, and the parser leaks. */
static const char *leaky_trace(const char *name, int leaked_kb) {
    TraceWriter *writer = trace_writer_open(scratch_path(name), NULL);
    assert_non_null(writer);
    trace_add_source(writer, "aggregates");
    add_value(writer, "live_bytes", "sum", 3 << 20, WORDS("grow", "cache", "main"));
    if (leaked_kb) {
        add_value(writer, "live_bytes", "sum", leaked_kb << 10, WORDS("grow", "parse", "main"));
    }
    add_value(writer, "largest_bytes", "max", 9, WORDS("main"));
    assert_true(trace_writer_finish(writer, NULL, NULL));
    return name;
}

static void an_aggregate_weighs_a_tree_and_a_flame_graph(void **state) {
    (void)state;
    const char *trace = leaky_trace("leak.sonde", 1024);
    const char *top = SONDE_OK("report", "top", trace, "--weight", "live_bytes", "--json").out;
    assert_string_equal(json_at(top, "$.rows[0].function"), "grow");
    assert_string_equal(json_at(top, "$.rows[0].exclusive_bytes"), "4194304");
    assert_string_equal(json_at(top, "$.rows[0].samples"), "NULL");
    const char *tree = SONDE_OK("report", "tree", trace, "--weight", "live_bytes", "--function", "parse").out;
    assert_contains(tree, "1.00 MB of live_bytes");
    assert_lacks(tree, "cache");
    assert_string_equal(SONDE_OK("export", trace, "--weight", "live_bytes", "--as", "folded", "-o", "-").out,
                        "app.exe!main;app.exe!cache;app.exe!grow 3145728\n"
                        "app.exe!main;app.exe!parse;app.exe!grow 1048576\n");
    assert_contains(SONDE_OK("export", trace, "--weight", "live_bytes", "--as", "svg", "-o", "-").out,
                    "app.exe!parse: 1.00 MB (25.0%)");
}

static void what_cannot_be_a_weight_is_refused(void **state) {
    (void)state;
    const char *trace = leaky_trace("refused.sonde", 1);
    assert_contains(expect_status(SONDE("report", "tree", trace, "--weight", "live"), 1).err,
                    "--weight can take: live_bytes");
    assert_contains(expect_status(SONDE("export", trace, "-o", "no.svg", "--weight", "largest_bytes"), 1).err,
                    "cannot be a weight");
    assert_contains(
        expect_status(SONDE("report", "top", trace, "--weight", "live_bytes", "--to", "1s"), 2).err,
        "whole recording");
    assert_contains(expect_status(SONDE("report", "tree", trace, "--weight", "live_bytes", "--waits"), 2).err,
                    "Use one of them");
    assert_contains(expect_status(SONDE("diff", trace, trace, "--weight", "live"), 1).err, "`live`");
}

static void a_memory_regression_fails_a_gate(void **state) {
    (void)state;
    const char *none = leaky_trace("none.sonde", 0), *some = leaky_trace("some.sonde", 1024);
    const char *more = leaky_trace("more.sonde", 1300);
    SONDE_OK("diff", some, some, "--weight", "live_bytes", "--fail-above", "10%");
    SONDE_OK("diff", more, some, "--weight", "live_bytes", "--fail-above", "10%");
    expect_status(SONDE("diff", none, some, "--weight", "live_bytes", "--fail-above", "10%"), 3);
    const char *rows =
        expect_status(SONDE("diff", some, more, "--weight", "live_bytes", "--fail-above", "10%", "--json"), 3)
            .out;
    assert_contains(rows, "\"delta_bytes\":282624");
    assert_contains(rows, "\"verdict\":\"more\"");
    assert_contains(SONDE_OK("diff", some, more, "--weight", "live_bytes", "--as", "svg", "-o", "-").out,
                    "app.exe!parse: 1.27 MB (29.7%), 1.00 MB before");
}

/* Two compilers run side by side, and then a linker. */
static const char *build_trace(void) {
    static const struct {
        uint32_t pid;
        const char *path, *leaf, *caller;
        int ms;
    } work[] = {{10, "C:\\cc.exe", "hash", "parse", 40},
                {10, "C:\\cc.exe", "emit", "generate", 10},
                {20, "C:\\cc.exe", "hash", "parse", 30},
                {30, "C:\\link.exe", "hash", "merge", 20}};
    TraceWriter *writer = trace_writer_open(scratch_path("build.sonde"), NULL);
    assert_non_null(writer);
    trace_add_source(writer, "samples");
    TraceId thread = 0;
    for (size_t i = 0; i < COUNT_OF(work); i++) {
        if (i == 0 || work[i].pid != work[i - 1].pid) {
            TraceId process =
                trace_start_process(writer, &(TraceProcess){.pid = work[i].pid, .path = work[i].path});
            thread = trace_start_thread(writer, process, work[i].pid + 4, 0);
        }
        trace_add_sample(
            writer, &(TraceSample){.time_ns = (int64_t)(i + 1) * 50 * NS_PER_MS,
                                   .weight_ns = work[i].ms * NS_PER_MS,
                                   .thread = thread,
                                   .stack = stack_of(writer, WORDS(work[i].leaf, work[i].caller, "main"))});
    }
    assert_true(trace_writer_finish(writer, NULL, NULL));
    return "build.sonde";
}

/* One cell of each of the first rows. */
static const char *column_of(Run result, const char *column, int rows) {
    const char *cells = "";
    for (int i = 0; i < rows; i++) {
        cells = formatted("%s%s%s", cells, i ? " " : "",
                          json_at(result.out, formatted("$.rows[%d].%s", i, column)));
    }
    return cells;
}

static void top_groups_by_who_ran_and_by_what(void **state) {
    (void)state;
    const char *trace = build_trace();
    Run programs = SONDE_OK("report", "top", trace, "--group-by", "program", "--json");
    assert_string_equal(column_of(programs, "program", 2), "cc.exe link.exe");
    assert_string_equal(column_of(programs, "exclusive_ns", 2), "80000000 20000000");
    Run both = SONDE_OK("report", "top", trace, "--group-by", "program,function", "--json");
    assert_string_equal(column_of(both, "program", 3), "cc.exe link.exe cc.exe");
    assert_string_equal(column_of(both, "function", 3), "hash hash emit");
    assert_string_equal(column_of(both, "exclusive_ns", 3), "70000000 20000000 10000000");
    Run processes = SONDE_OK("report", "top", trace, "--group-by", "module, Process", "--json");
    assert_string_equal(column_of(processes, "pid", 3), "10 20 30");
    assert_string_equal(column_of(processes, "inclusive_ns", 3), "50000000 30000000 20000000");
}

static void exclude_drops_stacks_and_fold_gives_their_time_to_callers(void **state) {
    (void)state;
    const char *trace = build_trace();
    Run without = SONDE_OK("report", "top", trace, "--exclude", "parse", "--json");
    assert_string_equal(column_of(without, "function", 2), "hash emit");
    assert_string_equal(column_of(without, "exclusive_ns", 2), "20000000 10000000");
    Run folded = SONDE_OK("report", "top", trace, "--fold", "ha*", "--json");
    assert_string_equal(column_of(folded, "function", 3), "parse merge emit");
    assert_string_equal(column_of(folded, "exclusive_ns", 3), "70000000 20000000 10000000");
    assert_string_equal(
        SONDE_OK("export", trace, "--as", "folded", "-o", "-", "--fold", "app!*", "--exclude", "hash").out,
        "app.exe!main 1\n");
}

static void folding_changes_no_total(void **state) {
    (void)state;
    fixture_write("game.sonde");
    const char *columns = "tid cpu_ns wait_ns idle_ns";
    assert_string_equal(COLUMNS(columns, "report", "threads", "game.sonde", "--fold", "*"),
                        COLUMNS(columns, "report", "threads", "game.sonde"));
    assert_string_equal(
        COLUMNS("exclusive_ns", "report", "top", "game.sonde", "--group-by", "program", "--during", "frame",
                "--fold", "frame"),
        COLUMNS("exclusive_ns", "report", "top", "game.sonde", "--group-by", "program", "--during", "frame"));
    assert_contains(SONDE_OK("report", "explain", "game.sonde").out, "parse");
    assert_lacks(COLUMNS("function", "report", "explain", "game.sonde", "--fold", "parse"), "parse");
}

static void the_critical_path_leaves_out_excluded_steps(void **state) {
    (void)state;
    fixture_write("game.sonde");
    assert_contains(COLUMNS("function", "report", "path", "game.sonde"), "save");
    assert_lacks(COLUMNS("function", "report", "path", "game.sonde", "--exclude", "save"), "save");
}

static void a_flag_that_changes_nothing_says_so(void **state) {
    (void)state;
    fixture_write("game.sonde");
    for (const char *const *view =
             WORDS("probes", "processes", "threads", "machine", "providers", "events", "trend");
         *view; view++) {
        assert_contains(SONDE_OK("report", *view, "game.sonde", "--fold", "draw").out,
                        "--fold changes nothing");
    }
    for (const char *const *view = WORDS("summary", "top", "tree", "lines", "timeline", "modules"); *view;
         view++) {
        assert_lacks(SONDE_OK("report", *view, "game.sonde", "--fold", "draw", "--exclude", "update").out,
                     "changes nothing");
        assert_contains(SONDE_OK("report", *view, "game.sonde", "--exclude", "updat").out,
                        "--exclude changes nothing");
    }
    assert_contains(SONDE_OK("export", "game.sonde", "--as", "svg", "-o", "-", "--fold", "dra").err,
                    "--fold changes nothing");
    assert_contains(SONDE_OK("diff", "game.sonde", "game.sonde", "--exclude", "dra").out,
                    "--exclude changes nothing");
}

/* frame (10 ns) calls update (6 ns), which calls hash (4 ns). */
static void the_tree_of_calls_is_sliced_as_stacks_are(void **state) {
    (void)state;
    static const struct {
        const char *name, *stack;
        int64_t ns, callees_ns;
    } calls[] = {{"frame", "frame main", 10, 6},
                 {"update", "update frame main", 6, 4},
                 {"hash", "hash glue update frame main", 4, 0}};
    TraceWriter *writer = fixture_begin("nested.sonde");
    for (TraceId i = 0; i < COUNT_OF(calls); i++) {
        trace_add_call(writer, &(TraceCall){.probe = i + 1,
                                            .thread = fixture_thread(writer, 1),
                                            .parent = i,
                                            .start_ns = i,
                                            .stack = fixture_stack(writer, calls[i].stack),
                                            .duration_ns = calls[i].ns,
                                            .callees_ns = calls[i].callees_ns});
        trace_add_probe(writer, &(TraceProbe){.id = i + 1,
                                              .module = "game.exe",
                                              .function = calls[i].name,
                                              .status = "active",
                                              .calls = 1,
                                              .kept = 1});
    }
    fixture_end(writer);
    const char *columns = "depth function inclusive_ns exclusive_ns";
    assert_string_equal(COLUMNS(columns, "report", "tree", "nested.sonde", "--calls", "--exclude", "update"),
                        "0|frame|4|4");
    assert_string_equal(COLUMNS(columns, "report", "tree", "nested.sonde", "--calls", "--fold", "update"),
                        "0|frame|10|6\n1|hash|4|4");
    assert_string_equal(COLUMNS(columns, "report", "tree", "nested.sonde", "--calls", "--fold", "frame"),
                        "0|update|6|2\n1|hash|4|4\n0|frame|4|4");
    assert_string_equal(COLUMNS("function", "report", "calls", "nested.sonde", "--exclude", "glue"),
                        "frame\nupdate");
}

static void shares_are_of_the_programs_own_time(void **state) {
    (void)state;
    TraceWriter *writer = fixture_begin("chatty.sonde");
    TraceId thread = fixture_thread(writer, 1);
    trace_add_sample(writer,
                     &(TraceSample){MS, 3 * MS, thread, .stack = stack_of(writer, WORDS("spin", "main"))});
    trace_add_sample(writer,
                     &(TraceSample){MS, MS, thread, .stack = stack_of(writer, WORDS("tiny", "main"))});
    trace_add_sample(writer,
                     &(TraceSample){MS, 16 * MS, thread,
                                    .stack = stack_of(writer, WORDS(TRACE_OVERHEAD_FUNCTION, "main"))});
    fixture_end(writer);
    const char *top = SONDE_OK("report", "top", "chatty.sonde", "--json").out;
    assert_string_equal(columns_at(top, "$.rows", "function inclusive_percent exclusive_ns"),
                        "spin|75|3000000\ntiny|25|1000000\nmain|100|0\n" TRACE_OVERHEAD_FUNCTION
                        "|NULL|16000000");
    assert_string_equal(COLUMNS("function", "report", "top", "chatty.sonde", "-n", "2"),
                        "spin\n" TRACE_OVERHEAD_FUNCTION);
    assert_contains(SONDE_OK("report", "tree", "chatty.sonde", "--fold", "*overhead*").out,
                    "Probes took 16.0 ms more, 80%");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exclude_drops_stacks_and_fold_gives_their_time_to_callers),
        cmocka_unit_test(folding_changes_no_total),
        cmocka_unit_test(the_critical_path_leaves_out_excluded_steps),
        cmocka_unit_test(a_flag_that_changes_nothing_says_so),
        cmocka_unit_test(the_tree_of_calls_is_sliced_as_stacks_are),
        cmocka_unit_test(shares_are_of_the_programs_own_time),
        cmocka_unit_test(top_groups_by_who_ran_and_by_what),
        cmocka_unit_test(an_aggregate_weighs_a_tree_and_a_flame_graph),
        cmocka_unit_test(what_cannot_be_a_weight_is_refused),
        cmocka_unit_test(a_memory_regression_fails_a_gate),
    };
    return RUN_TESTS(tests, count, arguments);
}
