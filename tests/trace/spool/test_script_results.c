/* From the shared section to the trace and to `report aggregates`. */
#include "tests/support/support.h"
#include "tests/trace/spool/section.h"
#include "trace/spool/script_results.h"

/* Frees the sections. */
static void write_trace(const char *name, Section *sections, size_t count) {
    Error error = {0};
    TraceWriter *writer = trace_writer_open(scratch_path(name), &error);
    assert_non_null(writer);
    Text texts[2] = {0};
    ScriptSnapshot snapshots[2];
    for (size_t i = 0; i < count; i++) {
        script_results_collect(span_of(sections[i].bytes.data, sections[i].bytes.size), sections[i].root,
                               &texts[i]);
        snapshots[i] = (ScriptSnapshot){trace_process_at(writer, 100 + (uint32_t)i, 0), 0,
                                        span_of(texts[i].data, texts[i].size)};
    }
    script_results_write(writer, snapshots, count);
    assert_true(trace_writer_finish(writer, NULL, &error));
    for (size_t i = 0; i < count; i++) {
        text_free(&texts[i]);
        text_free(&sections[i].bytes);
    }
}

static void processes_are_merged_and_reported(void **state) {
    (void)state;
    write_trace("two.sonde", (Section[]){section_example(1500, 12), section_example(5000, 14)}, 2);
    assert_string_equal(
        query_text("two.sonde", "SELECT script, name, unit, count, sum, min, max, histogram FROM aggregates"),
        "demo|opens|NULL|600|NULL|NULL|NULL|NULL\n"
        "demo|wait_ns|ns|4|13000|1500|5000|[[1024,2048,2],[4096,8192,2]]");

    const char *text = SONDE_OK("report", "aggregates", "two.sonde").out;
    assert_contains(text, "opens (demo):");
    assert_contains(text, "0x1234");
    assert_lacks(text, "\x1b");
    assert_contains(text, "2.05 us  4.10 us      0\n");
    assert_contains(text, "warning: demo.lua:3: oops (the handler failed 4 times)");
    assert_contains(SONDE_OK("report", "summary", "two.sonde").out, "wait_ns (demo):");

    const char *json = SONDE_OK("report", "aggregates", "two.sonde", "--json", "--where", "count<10").out;
    assert_string_equal(json_at(json, "$.rows[0].histogram[1][0]"), "4096");
    assert_string_equal(
        json_at(SONDE_OK("report", "aggregates", "two.sonde", "--json").out, "$.rows[0].stack[0]"), "0x1234");
}

static void a_section_that_was_overwritten_says_so(void **state) {
    (void)state;
    Section section = section_example(1, 2);
    uint64_t outside = UINT64_MAX;
    memcpy(section.bytes.data + section.root, &outside, sizeof outside);
    write_trace("damaged.sonde", &section, 1);
    assert_string_equal(query_text("damaged.sonde", "SELECT name FROM aggregates"), "wait_ns");
    assert_contains(query_text("damaged.sonde", "SELECT text FROM notes"), "were overwritten in the target");
}

static void events_become_json(void **state) {
    (void)state;
    uint64_t words[VALUE_MOST_WORDS];
    size_t size = event_example(words).count * sizeof *words;
    ScriptEvent event = {0};
    assert_true(script_event_decode(span_of(words, size), &event));
    assert_string_equal(event.name.data, "load");
    assert_string_equal(event.fields.data, "{\"7\":[0.5,\"0xff\",true,\"\\\"\"]}");
    assert_int_equal(event.depth, 2);
    assert_int_equal(event.stack[1], 0x20);
    assert_int_equal(event.stack_flags, TRACE_STACK_TRUNCATED);
    for (size_t cut = 0; cut < size; cut++) {
        assert_false(script_event_decode(span_of(words, cut), &event));
    }
    script_event_free(&event);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(processes_are_merged_and_reported),
        cmocka_unit_test(a_section_that_was_overwritten_says_so),
        cmocka_unit_test(events_become_json),
    };
    return RUN_TESTS(tests, count, arguments);
}
