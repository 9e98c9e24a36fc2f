/* Several --group-by keys, --weight, --exclude and --fold, in views, exports and diff. */
#include "base/memory.h"
#include "base/units.h"
#include "tests/support/support.h"
#include "trace/store/writer.h"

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
    assert_contains(expect_status(SONDE("report", "top", trace, "--group-by", "tag,file"), 2).err, "one of");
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

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exclude_drops_stacks_and_fold_gives_their_time_to_callers),
        cmocka_unit_test(top_groups_by_who_ran_and_by_what),
        cmocka_unit_test(an_aggregate_weighs_a_tree_and_a_flame_graph),
        cmocka_unit_test(what_cannot_be_a_weight_is_refused),
        cmocka_unit_test(a_memory_regression_fails_a_gate),
    };
    return RUN_TESTS(tests, count, arguments);
}
