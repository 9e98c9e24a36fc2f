/* What reports make of weights, and of their absence in format 1, on traces whose figures are known exactly.
 */
#include "base/memory.h"
#include "tests/support/support.h"
#include "tests/trace/store/dump.h"
#include "trace/store/writer.h"

#define SAMPLED "sampled.sonde"
#define OLD "old.sonde"
#define REPORT(view, ...) SONDE_OK("report", view, "--json", __VA_ARGS__).out
#define assert_cell(json, column, expected) assert_string_equal(json_at(json, "$.rows[0]." column), expected)

/* `request` has 101 calls: a slow one, and two that stand for 50 each. Each of those three holds a sample in
 * `work` whose stack does not show `request`. One more sample, which does show it, is in no kept call. */
static void write_sampled_trace(void) {
    TraceWriter *writer = trace_writer_open(scratch_path(SAMPLED), NULL);
    TraceId thread = trace_thread_at(writer, trace_process_at(writer, 4, 0), 8, 0);
    const TraceNamedFrame frames[] = {{.module = "app.exe", .function = "work"},
                                      {.module = "app.exe", .function = "request"}};
    TraceId hidden = trace_named_stack(writer, frames, 1), shown = trace_named_stack(writer, frames, 2);
    const TraceCall calls[] = {
        {.start_ns = 10000, .duration_ns = 9000, .weight = 1, .fields = STR("{\"kind\":1}")},
        {.start_ns = 20000,
         .duration_ns = 100,
         .weight = 50,
         .callees_ns = 40,
         .fields = STR("{\"kind\":1}")},
        {.start_ns = 30000, .duration_ns = 200, .weight = 50, .fields = STR("{\"kind\":2}")}};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        TraceCall call = calls[i];
        call.probe = 1;
        call.thread = thread;
        trace_add_call(writer, &call);
        trace_add_sample(
            writer, &(TraceSample){
                        .time_ns = call.start_ns + 50, .weight_ns = 10, .thread = thread, .stack = hidden});
    }
    trace_add_sample(writer,
                     &(TraceSample){.time_ns = 40000, .weight_ns = 7, .thread = thread, .stack = shown});
    trace_add_wait(
        writer,
        &(TraceWait){.start_ns = 30100, .duration_ns = 20, .thread = thread, .stack = hidden, .call = 3});
    /* The shortest call was measured with the overhead of its callees, and so is longer than the mean. */
    trace_add_probe(writer, &(TraceProbe){.id = 1,
                                          .module = "app.exe",
                                          .function = "request",
                                          .status = "active",
                                          .calls = 101,
                                          .kept = 3,
                                          .skipped = 98,
                                          .total_ns = 54000,
                                          .overhead_ns = 30000,
                                          .min_ns = 400,
                                          .max_ns = 9000,
                                          .histogram = "[[400,512,100],[8192,9216,1]]"});
    trace_add_source(writer, "calls");
    trace_add_source(writer, "samples");
    trace_add_source(writer, "waits");
    trace_set_meta_number(writer, "duration_ns", 50000);
    assert_true(trace_writer_finish(writer, NULL, NULL));
}

static void calls_count_by_their_weights(void **state) {
    (void)state;
    write_sampled_trace();
    const char *groups = REPORT("calls", SAMPLED, "--group-by=kind");
    assert_cell(groups, "calls", "51");
    assert_cell(groups, "total_ns", "14000");
    assert_cell(groups, "kept_calls", "2");
    const char *probes = REPORT("probes", SAMPLED, "--from=1ns");
    assert_cell(probes, "calls", "101");
    assert_cell(probes, "total_ns", "24000");
    assert_cell(probes, "self_ns", "22000");
    assert_cell(probes, "p50_ns", "200");
    assert_cell(probes, "p99_ns", "200");
    probes = REPORT("probes", SAMPLED);
    assert_cell(probes, "mean_ns", "237");
    assert_cell(probes, "min_ns", "100");
}

static void what_falls_in_a_call_counts_by_its_weight_unless_the_stack_shows_the_call(void **state) {
    (void)state;
    write_sampled_trace();
    assert_cell(REPORT("top", SAMPLED, "--during=request"), "exclusive_ns", "1017");
    assert_cell(REPORT("top", SAMPLED, "--during=request if kind == 1"), "exclusive_ns", "510");
    assert_cell(REPORT("top", SAMPLED, "--call=2"), "exclusive_ns", "10");
    const char *waits = REPORT("waits", SAMPLED, "--during=request if kind == 2");
    assert_cell(waits, "total_ns", "1000");
    assert_cell(waits, "waits", "50");
    assert_cell(waits, "max_ns", "20");
}

static void format_1_withholds_what_its_calls_cannot_support(void **state) {
    (void)state;
    assert_true(dump_restore("past_max_calls", scratch_path(OLD), 0));
    const char *groups = REPORT("calls", OLD, "--function=read_setting", "--group-by=key");
    assert_contains(groups, "\"calls\":null,\"total_ns\":null,\"mean_ns\":null");
    assert_contains(groups, "withheld");
    assert_contains(REPORT("probes", OLD, "--function=read_setting", "--from=1ns"),
                    "\"calls\":null,\"total_ns\":null");
    assert_cell(REPORT("probes", OLD, "--function=read_setting"), "calls", "600");
    assert_cell(REPORT("probes", OLD, "--function=load_level", "--from=1ns"), "calls", "1");
    assert_cell(SONDE_OK("sql", "SELECT count(weight) AS n FROM calls", OLD, "--json").out, "n", "1");
    assert_contains(SONDE_OK("report", "explain", OLD, "--function=read_setting").out, "No typical call");
    assert_contains(SONDE_OK("report", "summary", OLD).out, "values of read_setting are not known");
    assert_contains(
        expect_status(SONDE("report", "calls", OLD, "--during=read_setting if duration > 1ms"), 1).err,
        "format 1");
}

static void totals_that_overhead_swamps_are_withheld_unless_samples_decided_them(void **state) {
    (void)state;
    TraceWriter *writer = trace_writer_open(scratch_path("swamped.sonde"), NULL);
    const char *const names[] = {"unsampled", "sampled", "modest"};
    for (TraceId i = 0; i < COUNT_OF(names); i++) {
        trace_add_probe(writer, &(TraceProbe){.id = i + 1,
                                              .module = "app.exe",
                                              .function = names[i],
                                              .status = "active",
                                              .calls = 1,
                                              .total_ns = 230000000,
                                              .overhead_ns = i == 2 ? 130000000 : 220000000,
                                              .own_overhead_ns = 20,
                                              .sampled_error_ns = i == 1 ? 4000000 : 0});
    }
    trace_add_source(writer, "calls");
    assert_true(trace_writer_finish(writer, NULL, NULL));
    const char *json = REPORT("probes", "swamped.sonde", "--function=unsampled");
    assert_cell(json, "calls", "1");
    assert_cell(json, "total_ns", "NULL");
    assert_contains(json, "totals are withheld");
    assert_cell(REPORT("probes", "swamped.sonde", "--function=sampled"), "total_ns", "10000000");
    assert_cell(REPORT("probes", "swamped.sonde", "--function=modest"), "total_ns", "100000000");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_count_by_their_weights),
        cmocka_unit_test(what_falls_in_a_call_counts_by_its_weight_unless_the_stack_shows_the_call),
        cmocka_unit_test(format_1_withholds_what_its_calls_cannot_support),
        cmocka_unit_test(totals_that_overhead_swamps_are_withheld_unless_samples_decided_them),
    };
    return RUN_TESTS(tests, count, arguments);
}
