/* The self-test's trials of the samplers. Their workloads are in sampling_workloads_windows.c. */
#include "cli/commands/doctor/trial.h"

#define SPIN_AND_NAP(sampler)                                                                                \
    .words = {"record", "--sample", sampler, "-p", "self_test_spin", "-p", "self_test_nap"},                 \
    .workload = "spin_and_nap", .is_sampled = true,                                                          \
    .question =                                                                                              \
        "SELECT iif(count(*) >= 10 AND avg(c.function IS 'self_test_spin') >= 0.95 AND "                     \
        "avg(s.stack_id IN (SELECT stack_id FROM frames WHERE function = 'self_test_spin_and_nap')) "        \
        ">= 0.95, 'samples in the right call', "                                                             \
        "count(*) || ' samples, ' || count(c.id) || ' in the call') || '; ' || "                             \
        "(SELECT count(DISTINCT c.id) FROM waits w JOIN calls c ON c.id = w.call_id "                        \
        "WHERE c.function = 'self_test_nap') || ' naps blocked' "                                            \
        "FROM samples s LEFT JOIN calls c ON c.id = s.call_id WHERE s.function = 'self_test_spin' "          \
        "AND s.unclipped_ns NOT NULL",                                                                       \
    .answer = "samples in the right call; 3 naps blocked"

#define CROWD(sampler)                                                                                       \
    .words = {"record", "--sample", sampler, "-p", "self_test_was_charged { ns=(int64_t)arg0 }"},            \
    .workload = "crowd", .is_sampled = true,                                                                 \
    .question =                                                                                              \
        "SELECT iif(percent BETWEEN 75 AND 125, 'within 25', percent) || '% of the CPU time charged' "       \
        "FROM (SELECT CAST(100.0 * total(weight_ns) / (SELECT fields->>'ns' FROM calls) AS INTEGER) AS "     \
        "percent "                                                                                           \
        "FROM samples WHERE function = 'self_test_spin')",                                                   \
    .answer = "within 25% of the CPU time charged"

const Trial sampling_trials[] = {
    {.name = "user-mode sampler", .need = NEEDS_WINDOWS, SPIN_AND_NAP("user")},
    {.name = "user-mode CPU total", .need = NEEDS_WINDOWS, CROWD("user")},
    {.name = "ETW sampler", .need = NEEDS_KERNEL, SPIN_AND_NAP("etw")},
    {.name = "ETW CPU total", .need = NEEDS_KERNEL, CROWD("etw")},
    {.name = "deadlock",
     .need = NEEDS_KERNEL,
     .words = {"record", "--sample", "etw"},
     .workload = "deadlock",
     .is_sampled = true,
     .question = "SELECT count(DISTINCT tid) || ' deadlocked threads name their function' FROM waits "
                 "WHERE duration_ns > 3e8 AND stack_id IN "
                 "(SELECT stack_id FROM frames WHERE function = 'self_test_lock_both')",
     .answer = "2 deadlocked threads name their function"},
    {.name = "counters",
     .need = NEEDS_COUNTERS,
     .words = {"record", "--sample", "etw", "--pmc", "llc-misses"},
     .workload = "miss",
     .question = "SELECT 'most cache misses are in ' || function FROM counters "
                 "WHERE function LIKE 'self_test%' GROUP BY function ORDER BY sum(value) DESC",
     .answer = "most cache misses are in self_test_miss"},
    {0}};
