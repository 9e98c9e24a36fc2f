/* Samples and ready time in SQL, against the calls that they fell in. Times are in ns. */
#include "tests/support/support.h"
#include "trace/spool/passes/clip.h"

static TraceWriter *writer;

static TraceId add_call(TraceId parent, int64_t start, int64_t end) {
    return trace_add_call(
        writer,
        &(TraceCall){.parent = parent, .start_ns = start, .duration_ns = end ? end - start : TRACE_UNKNOWN});
}

static void add_sample(TraceId call, int64_t time, int64_t weight) {
    trace_add_sample(writer, &(TraceSample){.time_ns = time, .weight_ns = weight, .call = call});
}

static const char *clipped(const char *query) {
    assert_true(clip_to_calls(writer, NULL));
    assert_true(trace_writer_finish(writer, NULL, NULL));
    return query_text("t.sonde", query);
}

static const char samples[] =
    "SELECT time_ns, weight_ns, coalesce(unclipped_ns, 0), coalesce(call_id, 0) FROM samples ORDER BY 1, 2";

static void what_does_not_fit_goes_before_the_call(void **state) {
    (void)state;
    writer = trace_writer_open(scratch_path("t.sonde"), NULL);
    TraceId after_sleep = add_call(0, 1000, 1200), roomy = add_call(0, 2000, 2300),
            unfinished = add_call(0, 3000, 0);
    add_sample(after_sleep, 1050, 2900);
    add_sample(after_sleep, 1150, 100);
    add_sample(roomy, 2010, 150);
    add_sample(roomy, 2200, 150);
    add_sample(0, 2500, 700);
    add_sample(unfinished, 3010, 500);
    assert_string_equal(clipped(samples), "999|2800|0|0\n1050|100|2900|1\n1150|100|100|1\n2010|150|150|2\n"
                                          "2200|150|150|2\n2500|700|700|0\n3010|500|500|3");
}

static void a_caller_takes_the_rest_as_far_as_it_has_room(void **state) {
    (void)state;
    writer = trace_writer_open(scratch_path("t.sonde"), NULL);
    TraceId outer = add_call(0, 100, 600), middle = add_call(outer, 200, 300),
            inner = add_call(middle, 240, 260);
    add_sample(inner, 250, 1000);
    add_sample(outer, 550, 300);
    assert_string_equal(clipped(samples),
                        "99|800|0|0\n199|100|0|1\n239|80|0|2\n250|20|1000|3\n550|300|300|1");
}

static void estimated_ready_time_gets_what_the_waits_leave(void **state) {
    (void)state;
    writer = trace_writer_open(scratch_path("t.sonde"), NULL);
    TraceId estimated = add_call(0, 100, 200), measured = add_call(0, 300, 400);
    trace_add_wait(writer, &(TraceWait){.start_ns = 110,
                                        .duration_ns = 60,
                                        .ready_ns = TRACE_UNKNOWN,
                                        .estimated = true,
                                        .call = estimated});
    trace_add_wait(writer,
                   &(TraceWait){.start_ns = 190, .ready_ns = 500, .estimated = true, .call = estimated});
    trace_add_wait(writer,
                   &(TraceWait){.start_ns = 310, .duration_ns = 10, .ready_ns = 70, .call = measured});
    assert_string_equal(clipped("SELECT start_ns, duration_ns, coalesce(ready_ns, '?'), coalesce(call_id, 0) "
                                "FROM waits ORDER BY 1"),
                        "99|0|460|0\n110|60|?|1\n190|0|40|1\n310|10|70|2");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_does_not_fit_goes_before_the_call),
        cmocka_unit_test(a_caller_takes_the_rest_as_far_as_it_has_room),
        cmocka_unit_test(estimated_ready_time_gets_what_the_waits_leave),
    };
    return RUN_TESTS(tests, count, arguments);
}
