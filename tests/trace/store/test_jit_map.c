/* Names from a perf map, given to a stored trace. */
#include "tests/support/support.h"
#include "trace/store/writer.h"

/* Process 4 has a sample at each of the first three addresses, and process 8 at the last. */
static const char *trace_of_generated_code(const char *name) {
    static const uint64_t addresses[] = {0x1000, 0x101F, 0x1020, 0x1010};
    TraceWriter *writer = trace_writer_open(scratch_path(name), NULL);
    trace_add_source(writer, "samples");
    TraceId first = trace_start_process(writer, &(TraceProcess){.pid = 4, .path = "C:\\app.exe"});
    TraceId second = trace_start_process(writer, &(TraceProcess){.pid = 8, .path = "C:\\child.exe"});
    TraceId threads[] = {trace_start_thread(writer, first, 12, 0), trace_start_thread(writer, second, 16, 0)};
    for (int i = 0; i < 4; i++) {
        trace_add_sample(writer, &(TraceSample){.time_ns = i,
                                                .weight_ns = 1,
                                                .thread = threads[i / 3],
                                                .stack = trace_stack(writer, i < 3 ? first : second, i,
                                                                     &addresses[i], 1, 0)});
    }
    assert_true(trace_writer_finish(writer, NULL, NULL));
    return name;
}

static const char *names_in(const char *trace) {
    return query_text(trace, "SELECT function FROM samples ORDER BY time_ns");
}

static void a_map_names_its_ranges_in_its_process(void **state) {
    (void)state;
    const char *text = "\xEF\xBB\xBF# comment\r\n0x1000\t20  JS:*it's app.js:1\r\n\r\n1020";
    SONDE_OK("symbolize", trace_of_generated_code("a.sonde"), "--jit-map", scratch_write("a.map", text));
    assert_string_equal(names_in("a.sonde"), "JS:*it's app.js:1\nJS:*it's app.js:1\nNULL\nNULL");
    SONDE_OK("symbolize", "a.sonde", "--jit-map", scratch_write("perf-8.map", "1000 100 child\n"));
    assert_string_equal(names_in("a.sonde"), "JS:*it's app.js:1\nJS:*it's app.js:1\nNULL\nchild");
}

static void an_address_with_two_names_gets_neither(void **state) {
    (void)state;
    SONDE_OK("symbolize", trace_of_generated_code("b.sonde"), "--jit-map",
             scratch_write("b.map", "1000 20 old\n1018 10 new\n1000 8 old\n"));
    assert_string_equal(names_in("b.sonde"), "old\nNULL\nnew\nNULL");
    assert_contains(SONDE_OK("report", "top", "b.sonde").out, "several names for 1 of the addresses");
}

static void a_bad_line_is_named_and_changes_nothing(void **state) {
    (void)state;
    Run result = SONDE("symbolize", trace_of_generated_code("c.sonde"), "--jit-map",
                       scratch_write("c.map", "1000 20 good\ndraw 1000\n"));
    assert_contains(expect_status(result, 1).err, "c.map:2: a line of a perf map is START SIZE NAME");
    assert_string_equal(names_in("c.sonde"), "NULL\nNULL\nNULL\nNULL");
    assert_contains(SONDE_OK("report", "top", "c.sonde").out, "--jit-map");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_map_names_its_ranges_in_its_process),
                                       cmocka_unit_test(an_address_with_two_names_gets_neither),
                                       cmocka_unit_test(a_bad_line_is_named_and_changes_nothing)};
    return RUN_TESTS(tests, count, arguments);
}
