/* Weights from the ring to the trace, with figures that are known exactly. */
#include "base/file.h"
#include "tests/support/support.h"
#include "tests/trace/spool/made_ring.h"
#include "trace/spool/build.h"

/* 300 calls of `inner`, which has a limit of 100. After the first 200, each stands for four. The first
 * 100 are the slowest, and one is unwound. */
static void write_spool(const char *path) {
    MadeRing *ring = made_ring();
    ring->lane.top = &ring->lane.root;
    ring->inner = (ProbeTally){.probe = 2, .calls = 600, .skipped = 300, .shortest = 1, .longest = 1};
    ring->chunk.used = 0;
    for (uint32_t i = 0; i < 300; i++) {
        RingRecord record = {.size = sizeof record,
                             .depth = 1,
                             .probe = 2,
                             .level = i < 200 ? 0 : 2,
                             .kind = i == 150 ? RECORD_UNWOUND : RECORD_RETURNED,
                             .tid = MADE_TID,
                             .start = MADE_BEGIN + 10 * i,
                             .duration = i < 100 ? 9 : 1};
        memcpy(ring->chunk.bytes + ring->chunk.used, &record, sizeof record);
        ring->chunk.used += sizeof record;
    }
    made_ring_spool(ring, path);
}

static void thinning_keeps_the_slowest_the_rare_and_the_sum_of_weights(void **state) {
    (void)state;
    const char *trace = scratch_path("thin.sonde");
    write_spool(scratch_path("thin.sonde.spool"));
    assert_true(spool_build_trace(trace, NULL, NULL));
    assert_string_equal(
        query_text(trace, "SELECT duration_ns, count(*) <= 100, sum(weight) FROM calls GROUP BY 1"),
        "1|1|500\n9|1|100");
    assert_string_equal(
        query_text(trace, "SELECT max(weight) FROM calls WHERE duration_ns = 9 OR outcome = 'unwound'"), "1");
    assert_string_equal(query_text(trace, "SELECT start_ns FROM calls WHERE outcome = 'unwound'"), "1500");
    assert_in_range(query_integer(trace, "SELECT sum(weight) FROM calls WHERE start_ns >= 2000"), 394, 406);
    assert_string_equal(
        query_text(trace, "SELECT calls, kept + skipped FROM probes WHERE function = 'inner'"), "600|600");
}

static void a_killed_recorder_leaves_counts_that_agree_with_the_weights(void **state) {
    (void)state;
    ByteSpan whole;
    write_spool(scratch_path("source"));
    assert_true(file_map(scratch_path("source"), &whole, NULL));
    const char *trace = scratch_path("cut.sonde");
    bool had_calls_without_totals = false;
    for (size_t cut = 8; cut < 400; cut += 56) {
        assert_true(file_write_all(scratch_path("cut.sonde.spool"), whole.data, whole.size - cut, NULL));
        assert_true(spool_build_trace(trace, NULL, NULL));
        int64_t weight = query_integer(trace, "SELECT coalesce(sum(weight), 0) FROM calls");
        assert_string_equal(query_text(trace, "SELECT calls, lost FROM probes WHERE function = 'inner'"),
                            formatted("%d|0", (int)weight));
        /* The ring's own totals have no time in them. */
        had_calls_without_totals |=
            query_integer(trace, "SELECT total_ns FROM probes WHERE function = 'inner'") == 1400;
    }
    assert_true(had_calls_without_totals);
    file_unmap(&whole);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(thinning_keeps_the_slowest_the_rare_and_the_sum_of_weights),
        cmocka_unit_test(a_killed_recorder_leaves_counts_that_agree_with_the_weights),
    };
    return RUN_TESTS(tests, count, arguments);
}
