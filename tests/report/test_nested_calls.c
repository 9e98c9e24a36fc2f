/* Self times, the tree of probed calls, and probes that were in for part of the time, on made traces. */
#include "base/memory.h"
#include "tests/support/support.h"
#include "trace/store/writer.h"

#define REPORT(view, ...) SONDE_OK("report", view, "--json", __VA_ARGS__).out
#define CALL(id, parent_id, start, duration, callees, ...)                                                   \
    {.probe = (id),                                                                                          \
     .parent = (parent_id),                                                                                  \
     .start_ns = (start),                                                                                    \
     .duration_ns = (duration),                                                                              \
     .callees_ns = (callees),                                                                                \
     __VA_ARGS__}
#define NAMED(name) .fields = STR("{\"name\":\"" name "\"}")

enum { OUTER = 1, INNER, DURATION_NS = 1000000000 };

static const char *write_trace(const char *name, const TraceCall *calls, size_t count, int64_t active_ns) {
    TraceWriter *writer = trace_writer_open(scratch_path(name), NULL);
    TraceId thread = trace_thread_at(writer, trace_process_at(writer, 4, 0), 8, 0);
    TraceProbe probes[] = {{.id = OUTER, .function = "import"}, {.id = INNER, .function = "read"}};
    for (size_t i = 0; i < count; i++) {
        TraceCall call = calls[i];
        TraceProbe *probe = &probes[call.probe - 1];
        call.thread = thread;
        trace_add_call(writer, &call);
        probe->kept++;
        probe->calls += MAX(call.weight, 1);
        probe->sum_ns = probe->total_ns += MAX(call.weight, 1) * call.duration_ns;
    }
    for (TraceProbe *probe = probes; probe < probes + COUNT_OF(probes); probe++) {
        probe->module = "app.exe";
        probe->status = "active";
        probe->skipped = probe->calls - probe->kept;
        probe->active = formatted("[[0,%lld]]", (long long)active_ns);
        probe->active_ns = active_ns;
        trace_add_probe(writer, probe);
    }
    trace_add_source(writer, "calls");
    trace_set_meta_number(writer, "duration_ns", DURATION_NS);
    assert_true(trace_writer_finish(writer, NULL, NULL));
    return name;
}

static void assert_row(const char *json, int row, const char *expected) {
    const char *found = "";
    for (const char *const *column = WORDS("depth", "function", "calls", "inclusive_ns", "exclusive_ns");
         *column; column++) {
        found = formatted("%s%s%s", found, *found ? " " : "",
                          json_at(json, formatted("$.rows[%d].%s", row, *column)));
    }
    assert_string_equal(found, expected);
}

static void calls_nest_under_their_labels(void **state) {
    (void)state;
    const TraceCall calls[] = {
        CALL(OUTER, 0, 0, 1000, 900, NAMED("app")), CALL(OUTER, 1, 10, 200, 0, NAMED("json")),
        CALL(OUTER, 1, 250, 700, 500, NAMED("numpy")), CALL(INNER, 3, 300, 200, 0, .weight = 1),
        CALL(INNER, 3, 600, 300, 0, .weight = 1)};
    const char *trace = write_trace("imports.sonde", calls, COUNT_OF(calls), DURATION_NS);
    const char *tree = REPORT("tree", trace, "--calls", "--label", "name");
    assert_row(tree, 0, "0 import 1 1000 100");
    assert_row(tree, 1, "1 import 1 700 200");
    assert_row(tree, 2, "2 read 2 500 500");
    assert_row(tree, 3, "1 import 1 200 200");
    assert_string_equal(json_at(tree, "$.rows[1].label"), "numpy");
    assert_row(REPORT("tree", trace, "--calls"), 1, "1 import 2 900 400");
    assert_row(REPORT("tree", trace, "--calls", "--function", "read"), 0, "0 read 2 500 500");
    assert_contains(SONDE_OK("report", "tree", trace, "--calls", "--label", "name").out, "| +-read");
    assert_contains(expect_status(SONDE("report", "tree", trace, "--calls", "--label", "nmae"), 2).err,
                    "`nmae`");

    assert_string_equal(query_text(trace, "SELECT group_concat(self_ns) FROM calls"), "100,200,200,200,300");
    assert_string_equal(json_at(REPORT("calls", trace), "$.rows[0].self_ns"), "100");
    assert_string_equal(json_at(REPORT("calls", trace, "--group-by", "function"), "$.rows[0].self_ns"),
                        "500");
}

/* Ten imports each read twice, and one more read stands alone. Half of the reads were kept, and a tenth of
 * the imports. */
static void calls_whose_callers_were_not_kept_count_where_they_belong(void **state) {
    (void)state;
    const TraceCall calls[] = {CALL(OUTER, 0, 0, 100, 60, .weight = 10),
                               CALL(INNER, 1, 10, 30, 0, .weight = 2),
                               CALL(INNER, 0, 200, 30, 0, .weight = 18, .skips_callers = true),
                               CALL(INNER, 0, 900, 50, 0, .weight = 1)};
    const char *trace = write_trace("sampled.sonde", calls, COUNT_OF(calls), DURATION_NS);
    const char *tree = REPORT("tree", trace, "--calls");
    assert_row(tree, 0, "0 import 10 1000 400");
    assert_row(tree, 1, "1 read 20 600 600");
    assert_row(tree, 2, "0 read 1 50 50");
    assert_row(REPORT("tree", trace, "--calls", "--function", "import"), 1, "1 read 20 600 600");
}

static void a_probe_that_was_in_for_less_time_is_no_faster(void **state) {
    (void)state;
    enum { CALLS = 400, CALL_NS = 2000000 };
    TraceCall calls[CALLS];
    for (int64_t i = 0; i < CALLS; i++) {
        calls[i] = (TraceCall)CALL(OUTER, 0, i * (DURATION_NS / CALLS), CALL_NS, 0, .weight = 1);
    }
    const char *whole = write_trace("whole.sonde", calls, CALLS, DURATION_NS);
    const char *part = write_trace("part.sonde", calls, CALLS / 4, DURATION_NS / 4);
    const char *fewer = write_trace("fewer.sonde", calls, CALLS / 4, DURATION_NS);
    const char *compared = SONDE_OK("diff", part, whole).out;
    assert_contains(compared, "only part of the recording");
    assert_lacks(compared, "slower");
    assert_contains(SONDE_OK("diff", fewer, whole).out, "slower");
    assert_int_equal(strtol(json_at(REPORT("probes", part), "$.rows[0].calls_per_second"), NULL, 10), CALLS);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_nest_under_their_labels),
        cmocka_unit_test(calls_whose_callers_were_not_kept_count_where_they_belong),
        cmocka_unit_test(a_probe_that_was_in_for_less_time_is_no_faster),
    };
    return RUN_TESTS(tests, count, arguments);
}
