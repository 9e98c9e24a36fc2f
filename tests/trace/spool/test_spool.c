/* From a ring through a spool to a trace, with figures that are known exactly. */
#include "base/file.h"
#include "tests/support/support.h"
#include "tests/trace/spool/made_ring.h"
#include "trace/spool/build.h"
#include "trace/spool/passes/own_code.h"
#include "trace/store/format.h"

static void calls_get_parents_and_samples_get_calls(void **state) {
    (void)state;
    const char *trace = scratch_path("whole.sonde");
    made_ring_spool(made_ring(), scratch_path("whole.sonde.spool"));
    assert_true(spool_build_trace(trace, NULL, NULL));
    assert_string_equal(
        query_text(trace, "SELECT id, function, start_ns, duration_ns, outcome, parent_id FROM calls"),
        "1|outer|1000|1000|returned|NULL\n2|inner|1100|100|returned|1\n3|inner|1300|100|returned|1\n4|outer|"
        "3000|2000|unfinished|NULL");
    assert_string_equal(query_text(trace, "SELECT call_id FROM samples ORDER BY time_ns"), "2\n1\nNULL\n4");
    assert_string_equal(query_text(trace, "SELECT calls, total_ns, self_ns, kept, lost FROM probes"),
                        "2|3000|2800|2|0\n2|200|200|2|0");
}

static void a_spool_cut_anywhere_is_recovered(void **state) {
    (void)state;
    ByteSpan whole;
    made_ring_spool(made_ring(), scratch_path("source"));
    assert_true(file_map(scratch_path("source"), &whole, NULL));
    const char *trace = scratch_path("cut.sonde");
    int64_t calls = 0;
    for (size_t size = 0; size < whole.size; size += 61) {
        assert_true(file_write_all(scratch_path("cut.sonde.spool"), whole.data, size, NULL));
        assert_true(spool_build_trace(trace, NULL, NULL));
        assert_contains(query_text(trace, "SELECT text FROM notes"), "interrupted");
        assert_true(query_integer(trace, "SELECT count(*) FROM calls") >= calls);
        calls = query_integer(trace, "SELECT count(*) FROM calls");
        assert_int_equal(query_integer(trace, "SELECT coalesce(sum(calls), 0) FROM probes"), calls);
    }
    assert_true(calls >= 3);
    file_unmap(&whole);
}

static void any_command_recovers_a_trace(void **state) {
    (void)state;
    assert_true(folder_create(scratch_path("runs"), NULL));
    const char *const names[] = {"runs/a.sonde", "runs/a.sonde.spool", "runs", "runs/*.sonde"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        file_remove(scratch_path("runs/a.sonde"));
        made_ring_spool(made_ring(), scratch_path("runs/a.sonde.spool"));
        Run result = SONDE_OK("sql", "--json", "SELECT count(*) AS n FROM calls", names[i]);
        assert_contains(result.err, "recovered");
        assert_string_equal(json_at(result.out, "$.rows[0].n"), "4");
    }
    scratch_write("other.sonde.spool", "This is some other kind of file.");
    assert_contains(expect_status(SONDE("report", "top", "other.sonde"), 1).err,
                    "not an interrupted recording");
}

static void own_frames_leave_stacks(void **state) {
    (void)state;
    enum {
        AGENT = 0x100,
        THUNK = 0x200,
        MOVED = 0x300,
        STANDING_IN = 0x400,
        FUNCTION = 0x1000,
        WINDOWS = 0x2000,
        CALLER = 0x3000
    };
    OwnCode own = {0};
    own_code_add(&own, 1, (SpoolOwnCode){THUNK, THUNK + 16, FUNCTION, OWN_THUNK, 1, 0});
    own_code_add(&own, 1, (SpoolOwnCode){STANDING_IN, STANDING_IN + 16, FUNCTION, OWN_THUNK, 1, 64});
    own_code_add(&own, 1, (SpoolOwnCode){MOVED, MOVED + 16, FUNCTION, OWN_MOVED, 1, 0});
    own_code_add(&own, 1, (SpoolOwnCode){AGENT, AGENT + 16, 0, OWN_THUNK, 0, 0});
    uint64_t cases[][2][6] = {
        {{FUNCTION + 9, THUNK, CALLER}, {FUNCTION + 9, CALLER}},
        {{WINDOWS, AGENT, WINDOWS, AGENT, THUNK, CALLER}, {TRACE_OVERHEAD_ADDRESS, CALLER}},
        {{THUNK, CALLER}, {TRACE_OVERHEAD_ADDRESS, CALLER}},
        {{MOVED, THUNK, CALLER}, {FUNCTION + 1, CALLER}},
        {{WINDOWS, MOVED, THUNK, CALLER}, {WINDOWS, FUNCTION + 1, CALLER}},
        {{WINDOWS, AGENT, WINDOWS, CALLER}, {0}},
        {{WINDOWS, THUNK, CALLER}, {WINDOWS, CALLER}},
        {{WINDOWS, STANDING_IN, CALLER}, {WINDOWS, FUNCTION + 1, CALLER}},
        {{WINDOWS, FUNCTION + 64, STANDING_IN, CALLER}, {WINDOWS, FUNCTION + 64, CALLER}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t counts[2] = {0};
        for (size_t side = 0; side < 2; side++) {
            while (counts[side] < 6 && cases[i][side][counts[side]]) {
                counts[side]++;
            }
        }
        assert_int_equal(own_code_filter(&own, 1, cases[i][0], counts[0]), counts[1]);
        assert_memory_equal(cases[i][0], cases[i][1], counts[1] * sizeof(uint64_t));
    }
    own_code_free(&own);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_get_parents_and_samples_get_calls),
        cmocka_unit_test(a_spool_cut_anywhere_is_recovered),
        cmocka_unit_test(any_command_recovers_a_trace),
        cmocka_unit_test(own_frames_leave_stacks),
    };
    return RUN_TESTS(tests, count, arguments);
}
