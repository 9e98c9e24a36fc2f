/* Seeded events, stacks and calls come back as they went in, however the writer packs them: through the
 * public views in a plain SQLite, and through the SQL that reports use. */
#include "base/map.h"
#include "base/memory.h"
#include "tests/support/support.h"
#include "trace/store/packed_sql.h"
#include "trace/store/reader.h"
#include "trace/store/writer_state.h"

static const char trace[] = "packed.sonde";

static uint64_t below(uint64_t limit) {
    static uint64_t draws;
    return hash_mix(++draws, 1) % limit;
}

static TraceWriter *start(void) {
    TraceWriter *writer = trace_writer_open(scratch_path(trace), NULL);
    assert_non_null(writer);
    return writer;
}

static void assert_report_reads(const char *query, const char *expected) {
    Trace *opened = trace_open(scratch_path(trace), NULL);
    assert_non_null(opened);
    Text rows = {0};
    for (Cursor row = trace_select(opened, "%s", query); cursor_next(&row);) {
        text_printf(&rows, "%s%s|%s|%s|%s|%s", rows.size ? "\n" : "", cursor_text(&row, 0),
                    cursor_text(&row, 1), cursor_text(&row, 2), cursor_text(&row, 3),
                    cursor_is_null(&row, 4) ? "NULL" : cursor_text(&row, 4));
    }
    assert_string_equal(text_cstr(&rows), expected);
    text_free(&rows);
    trace_close(opened);
}

static void add_fields(Text *json, uint64_t kind, uint64_t variety) {
    static const char *const values[] = {"1",
                                         "\"plain\"",
                                         "\"0x7f00\"",
                                         "18446744073709551615",
                                         "-1.50e+300",
                                         "\"0x0\"",
                                         "\"0xffffffffffffffff\"",
                                         "\"0x8000000000000000\"",
                                         "\"0x10000000000000000\"",
                                         "\"0x07\"",
                                         "\"0xAB\"",
                                         "\"0x\"",
                                         "\"00ff\"",
                                         "\"0ff\"",
                                         "0",
                                         "0.50",
                                         "[0,[-0.5,0],10]",
                                         "\"\"",
                                         "\"a\\\":{[,]}\\\\\"",
                                         "\"\xC3\xA4\\u0000%s\"",
                                         "null",
                                         "true",
                                         "[]",
                                         "{}",
                                         "[1,\"]\",[2]]",
                                         "[{\"a\":1,\"b\":[{\"c\":\"d\"}]},{}]"};
    const size_t member_counts[] = {0, 1, 2, 5, 300};
    text_char(json, '{');
    for (size_t i = 0; i < member_counts[kind]; i++) {
        text_printf(json, "%s\"k:\\\"%zu\":%s", i ? "," : "", i % 4,
                    values[i % 4 == 1 ? 0 : below(1 + variety % COUNT_OF(values))]);
    }
    text_char(json, '}');
}

static void every_event_comes_back_in_its_order(void **state) {
    (void)state;
    enum { EVENTS = 3000 };
    const int64_t steps_ns[] = {
        0, 100, 300, 12300, 100, 100, 7, -500, 7000000, 700000000, INT64_C(9000000000)};
    TraceWriter *writer = start();
    Text fields = {0}, expected = {0};
    int64_t time_ns = -1000;
    for (uint64_t i = 0; i < EVENTS; i++) {
        /* Values begin to vary, and the clock to jump, only once there are forms and long lists of repeats.
         */
        uint64_t kind = below(below(20) ? 4 : 5);
        time_ns += steps_ns[below(i < EVENTS / 2 ? 6 : COUNT_OF(steps_ns))];
        text_truncate(&fields, 0);
        add_fields(&fields, kind, i / 100);
        TraceEvent event = {.time_ns = time_ns,
                            .stack = 1 + (TraceId)below(i % 500 < 100 ? 40 : 1),
                            .name = below(2) ? "P/a" : "P/b",
                            .fields = text_str(&fields),
                            .provider = below(200) ? "P" : NULL,
                            .activity = below(200) ? NULL : "an activity",
                            .is_in_no_call = true};
        trace_add_event(writer, &event);
        text_printf(&expected, "%s%lld|%s|%s|%u|%s", i ? "\n" : "", (long long)time_ns, event.name,
                    fields.data, event.stack, event.activity ? event.activity : "NULL");
        if (i == EVENTS / 3) {
            trace_writer_database(writer);
        }
    }
    assert_true(trace_writer_finish(writer, NULL, NULL));
#define SELECT "SELECT time_ns, name, fields, stack_id, activity_id FROM "
    assert_string_equal(query_text(trace, SELECT "events"), expected.data);
    assert_report_reads(SELECT SQL_EVENTS, expected.data);
    assert_report_reads(SELECT SQL_EVENTS_WHERE("true", "name, fields, activity_id"), expected.data);
    assert_in_range(query_integer(trace, "SELECT count(*) FROM t_event"), 100, EVENTS * 2 / 3);
    text_free(&fields);
    text_free(&expected);
}

static void every_stack_comes_back_whole(void **state) {
    (void)state;
    enum { STACKS = 1000, DEEPEST = 60 };
    TraceWriter *writer = start();
    uint64_t addresses[DEEPEST]; /* the root is last */
    size_t depth = 0;
    TraceId count = 0;
    Text expected = {0};
    for (size_t i = 0; i < STACKS; i++) {
        depth -= below(below(10) ? MIN(depth, 6) + 1 : depth + 1);
        for (uint64_t more = below(7) + !depth; more && depth < DEEPEST; more--) {
            addresses[DEEPEST - ++depth] = 1 + below(1500);
        }
        const uint64_t *stack = addresses + DEEPEST - depth;
        TraceId id = trace_stack(writer, 0, 0, stack, depth, TRACE_STACK_ALL_RETURNS);
        for (size_t level = 0; id > count && level < depth; level++) {
            text_printf(&expected, "%s%u|%zu|%llu|%zu", expected.size ? "\n" : "", id, level,
                        (unsigned long long)stack[level], depth);
        }
        count = MAX(count, id);
    }
    assert_true(trace_writer_finish(writer, NULL, NULL));
    assert_string_equal(query_text(trace, "SELECT stack_id, f.depth, rva, s.depth FROM frames f "
                                          "JOIN stacks s USING (stack_id) ORDER BY 1, 2"),
                        expected.data);
    assert_string_equal(
        query_text(trace, "SELECT s.id, j.key, f.rva, count(*) OVER (PARTITION BY s.id) FROM t_stack s, "
                          "json_each(" SQL_STACK_FRAMES ") j JOIN t_frame f ON f.id = j.value ORDER BY 1, 2"),
        expected.data);
    assert_true(query_integer(trace, "SELECT count(base_id) FROM t_stack") > count / 2);
    text_free(&expected);
}

static void frame_ids_of_every_length_are_written(void **state) {
    (void)state;
    TraceWriter *writer = start();
    Text expected = {0};
    for (uint64_t limit = 10; limit <= UINT64_C(10000000000); limit *= 10) {
        TraceId most = (TraceId)MIN(limit - 1, UINT32_MAX);
        const TraceId ids[] = {(TraceId)(limit / 10), 1 + (TraceId)below(most), most};
        stack_rows_id(&writer->stacks, ids, COUNT_OF(ids), false);
        text_printf(&expected, "%s[%u,%u,%u]", expected.size ? "\n" : "", ids[0], ids[1], ids[2]);
    }
    assert_true(trace_writer_finish(writer, NULL, NULL));
    assert_string_equal(query_text(trace, "SELECT frames FROM t_stack"), expected.data);
    text_free(&expected);
}

/* The stacks' ids differ only in their high bits, and the threads fill several words. */
static void totals_are_the_samples_summed(void **state) {
    (void)state;
    TraceWriter *writer = start();
    for (int64_t i = 0; i < 2000; i++) {
        trace_add_sample(writer, &(TraceSample){.time_ns = i,
                                                .weight_ns = (int64_t)below(1000),
                                                .thread = 1 + (TraceId)below(200),
                                                .stack = (TraceId)(1 + below(3) + (below(4) << 24))});
    }
    assert_true(trace_writer_finish(writer, NULL, NULL));
    assert_string_equal(
        query_text(trace,
                   "SELECT stack_id, thread_word, samples, weight_ns, first_ns, last_ns FROM t_sample_total"),
        query_text(trace,
                   "SELECT stack_id, thread_id / 64, count(*), sum(weight_ns), min(time_ns), max(time_ns) "
                   "FROM t_sample GROUP BY 1, 2"));
}

/* Columns keep one value throughout, or get a second one in a later batch, or only after the table was read.
 */
static void every_call_comes_back_whenever_a_column_first_varies(void **state) {
    (void)state;
    enum { CALLS = 4000 };
    TraceWriter *writer = start();
    Text expected = {0};
    for (int64_t i = 1; i <= CALLS; i++) {
        TraceCall call = {.start_ns = i < 1000 ? -5 : i,
                          .duration_ns = i == 1500 ? TRACE_UNKNOWN : INT64_MAX,
                          .overhead_ns = -INT64_MAX,
                          .parent = i == 2500 ? 7 : 0,
                          .fields = i == CALLS ? STR("{}") : STR(""),
                          .weight = i == 3500 ? 2 : 3};
        trace_add_call(writer, &call);
        text_printf(&expected, "%s%lld|%lld|%s|-9223372036854775807|%s|%s|%lld", i > 1 ? "\n" : "",
                    (long long)i, (long long)call.start_ns, i == 1500 ? "NULL" : "9223372036854775807",
                    call.parent ? "7" : "NULL", call.fields.size ? "'{}'" : "NULL", (long long)call.weight);
        if (i == 3000) {
            trace_writer_database(writer);
        }
    }
    assert_true(trace_writer_finish(writer, NULL, NULL));
    assert_string_equal(query_text(trace,
                                   "SELECT id, quote(start_ns), quote(duration_ns), quote(overhead_ns), "
                                   "parent_id, quote(fields), quote(weight) FROM t_call"),
                        expected.data);
    assert_string_equal(
        query_text(trace, "SELECT dflt_value FROM pragma_table_info('t_call') WHERE name = 'weight'"), "3");
    text_free(&expected);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_event_comes_back_in_its_order), cmocka_unit_test(every_stack_comes_back_whole),
        cmocka_unit_test(frame_ids_of_every_length_are_written),
        cmocka_unit_test(totals_are_the_samples_summed),
        cmocka_unit_test(every_call_comes_back_whenever_a_column_first_varies)};
    return RUN_TESTS(tests, count, arguments);
}
