#include "tests/sampling/attribution.h"

#define SPIN_SAMPLES                                                                                         \
    "FROM samples s JOIN frames f ON f.stack_id = s.stack_id AND f.function GLOB 'spin_*' "                  \
    "AND s.unclipped_ns NOT NULL LEFT JOIN calls c ON c.id = s.call_id"

void assert_colours_are_attributed(const char *trace) {
    int64_t samples = query_integer(trace, "SELECT count(*) " SPIN_SAMPLES);
    assert_true(samples >= 30);
    int64_t in_right_call = query_integer(
        trace, "SELECT count(*) " SPIN_SAMPLES " WHERE f.function = 'spin_' || "
               "CASE c.fields->>'colour' WHEN 0 THEN 'red' WHEN 1 THEN 'green' WHEN 2 THEN 'blue' END "
               "AND s.time_ns BETWEEN c.start_ns AND c.start_ns + c.duration_ns");
    int64_t straight_to_main = query_integer(
        trace, "SELECT count(*) " SPIN_SAMPLES
               " WHERE (SELECT group_concat(coalesce(function, '?')) FROM frames WHERE "
               "stack_id = s.stack_id AND depth BETWEEN f.depth + 1 AND f.depth + 2) = 'paint,main'");
    assert_in_range(100 * in_right_call / samples, 99, 100);
    assert_in_range(100 * straight_to_main / samples, 99, 100);
    assert_int_equal(query_integer(trace, "SELECT count(*) FROM frames WHERE module LIKE 'sonde%'"), 0);
    /* The program loads nothing itself, so this would be the agent's arrival. */
    assert_int_equal(query_integer(trace, "SELECT count(*) FROM frames WHERE function = 'LoadLibraryW'"), 0);
    assert_int_equal(query_integer(trace, "SELECT count(*) FROM samples WHERE stack_id IS NULL"), 0);
}

/* Against the calls' own time, which is 900 ms on a quiet machine. On one so busy that the sampler misses
 * whole naps, they are made longer. */
void assert_naps_are_blocked(void (*record)(const char *nap_ms)) {
    const char *naps = "FROM waits w JOIN calls c ON c.id = w.call_id WHERE w.stack_id IN "
                       "(SELECT stack_id FROM frames WHERE function = 'nap')";
    int64_t naps_seen = 0;
    for (int nap_ms = 60; naps_seen < 15 && nap_ms < 2000; nap_ms *= 3) {
        record(formatted("%d", nap_ms));
        naps_seen = query_integer("t.sonde", formatted("SELECT count(DISTINCT c.id) %s", naps));
    }
    assert_int_equal(naps_seen, 15);
    assert_in_range(
        query_integer("t.sonde",
                      formatted("SELECT 100 * sum(w.duration_ns) / (SELECT total_ns FROM probes) %s", naps)),
        85, 115);
}
