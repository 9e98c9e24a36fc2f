/* Past --max-calls, the kept calls and their weights must tell the truth about all calls. phased.c knows it.
 */
#include "tests/injector/recordings.h"

#include <sqlite3.h>
#include <stdlib.h>

#define PHASED built_target("phased.exe")
#define CAPTURES "request { id, kind, slot, status, ret }"
#define REPORT(view, ...) SONDE_OK("report", view, TRACE, "--json", __VA_ARGS__).out
#define assert_near(value, truth, percent)                                                                   \
    assert_in_range(value, (truth) - (truth) * (percent) / 100, (truth) + (truth) * (percent) / 100)

enum { REQUESTS = 120000, WARMUP = REQUESTS / 4, STEADY = REQUESTS - WARMUP - 1 };

/* An SQL expression over the rows of a report, each of which is `value`. */
static int64_t of_rows(const char *json, const char *expression, const char *condition) {
    char *sql =
        sqlite3_mprintf("SELECT %s FROM json_each(%Q, '$.rows') WHERE %s", expression, json, condition);
    int64_t result = query_integer(TRACE, sql);
    sqlite3_free(sql);
    return result;
}

static int64_t figure(const char *json, const char *column) {
    return strtoll(json_at(json, formatted("$.rows[0].%s", column)), NULL, 10);
}

static int64_t calls_with(const char *field, const char *value) {
    return of_rows(REPORT("calls", "--function", "request", "--group-by", field), "sum(value ->> 'calls')",
                   formatted("value ->> '%s' = %s", field, value));
}

static const char *from_later_phase(void) {
    return formatted("--from=%sns", query_text(TRACE, "SELECT min(start_ns) FROM calls WHERE function = "
                                                      "'request' AND fields ->> 'kind' = 'steady'"));
}

static void groups_get_their_true_counts_and_rare_values_stay(void **state) {
    (void)state;
    const char *const ways[][2] = {{"1", "--ring-size=64MB"}, {"16", "--lossless"}};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        Run recorded =
            RECORD_PROBES("--max-calls", "20000", ways[i][1], "-p", CAPTURES, "--", PHASED, ways[i][0]);
        assert_contains(recorded.err, "The values of request are estimated from");
        assert_rows("SELECT calls, kept BETWEEN 10000 AND 20100, kept + skipped, unmatched FROM probes",
                    "120000|1|120000|0");
        assert_near(query_integer(TRACE, "SELECT sum(weight) FROM calls"), REQUESTS, 1);
        assert_near(calls_with("kind", "'steady'"), STEADY, 5);
        assert_near(calls_with("kind", "'warmup'"), WARMUP, 5);
        /* A stride is a power of two, so calls drawn at a fixed place in it would all have one slot. */
        assert_near(calls_with("slot", "0"), REQUESTS / 4, 5);
        assert_int_equal(calls_with("kind", "'once'"), 1);
        assert_int_equal(calls_with("status", "503"), 3);
        assert_int_equal(calls_with("ret", "-1"), 1);
        assert_near(query_integer(TRACE, "SELECT sum(weight * duration_ns) FROM calls"),
                    query_integer(TRACE, "SELECT total_ns FROM probes"), 5);
        assert_rows("SELECT abs(max(duration_ns) - max_ns) < max_ns / 100 FROM calls, probes", "1");
    }
    assert_near(of_rows(REPORT("calls", "--group-by", "thread"), "min(value ->> 'calls')", "1"),
                REQUESTS / 16, 10);
}

static void a_condition_comes_before_the_sample(void **state) {
    (void)state;
    RECORD_PROBES("--max-calls", "500", "-p", "request { slot, status } if slot == 3", "--", PHASED);
    assert_rows("SELECT unmatched, kept <= 600 FROM probes", "90000|1");
    assert_near(calls_with("slot", "3"), REQUESTS / 4, 1);
    assert_int_equal(calls_with("status", "503"), 3);
}

static void without_a_limit_every_call_stands_for_itself(void **state) {
    (void)state;
    RECORD_PROBES("--max-calls", "0", "--lossless", "-p", "request", "--", PHASED);
    assert_rows("SELECT count(*), max(weight) FROM calls", "120000|1");
    assert_rows("SELECT value FROM meta WHERE key = 'probes.timing'", "fenced");
}

/* Medians are compared within one phase of one run, so that the machine's speed does not matter. */
static void filters_and_exports_use_the_weights(void **state) {
    (void)state;
    RECORD_PROBES("--max-calls", "2000", "-p", CAPTURES, "-p", "late", "-p", "descend", "--", PHASED);
    const char *later = REPORT("probes", "--function=request", from_later_phase());
    assert_near(figure(later, "calls"), STEADY, 5);
    assert_near(figure(later, "p50_ns"), figure(REPORT("probes", "--function=late"), "p50_ns"), 25);
    assert_true(figure(later, "self_ns") < figure(later, "total_ns") * 9 / 10);
    assert_contains(later, "estimates");
    assert_near(figure(REPORT("probes", "--function=request", "--during=request"), "calls"), REQUESTS, 1);
    assert_contains(SONDE_OK("report", "explain", TRACE, "--function=request").out, "The usual call");

    const char *whole = REPORT("probes", "--function=descend");
    const char *part = REPORT("probes", "--function=descend", "--from=1ns");
    assert_true(figure(whole, "min_ns") <= figure(whole, "mean_ns"));
    assert_true(figure(whole, "mean_ns") > figure(whole, "total_ns") / 2000 / 10 * 2);
    assert_true(figure(part, "total_ns") < figure(part, "mean_ns") * figure(part, "calls") / 2);

    SONDE_OK("export", TRACE, "--as", "chrome", "--force", "-o", "calls.json", "--function=late");
    Text exported = {0};
    assert_true(file_read_text(scratch_path("calls.json"), &exported, NULL));
    assert_contains(exported.data, "\"$weight\":");
    text_free(&exported);
}

static void diff_sees_a_change_in_calls_past_the_limit(void **state) {
    (void)state;
    SONDE_OK("record", "-o", "slower.sonde", "--force", "--sample", "off", "--max-calls", "2000", "-p",
             "request", "--", PHASED, "1", "4");
    RECORD_PROBES("--max-calls", "2000", "-p", CAPTURES, "--", PHASED);
    expect_status(SONDE("diff", TRACE, "slower.sonde", "--from=1ns", "--fail-above", "50%"), 3);
}

static int64_t cpu_in_late(const char *filter) {
    return of_rows(REPORT("top", "--limit=0", filter), "sum(value ->> 'inclusive_ns')",
                   "value ->> 'function' = 'late'");
}

static void during_covers_the_calls_that_were_not_kept(void **state) {
    (void)state;
    RECORD("--sample", "user", "--max-calls", "20", "-p", CAPTURES, "--", PHASED);
    int64_t truth = cpu_in_late("--from=0s");
    assert_true(truth > 0);
    assert_near(cpu_in_late("--during=request"), truth, 1);
}

static void every_one_of_many_values_is_kept_or_the_field_is_named(void **state) {
    (void)state;
    RECORD_PROBES("--lossless", "-p", "lookup { id, key }", "--", built_target("chatty.exe"), "keys");
    assert_rows("SELECT count(DISTINCT fields ->> 'key'), sum(fields ->> 'key' = -1), count(*) < 130000 "
                "FROM calls",
                "20001|1|1");
    assert_near(query_integer(TRACE, "SELECT sum(weight) FROM calls"), 400000, 1);
    const char *calls = REPORT("calls", "--limit=1");
    assert_contains(calls, "rare ones may be missing: \\\"id\\\" of lookup (over 50,000). ");
    assert_lacks(REPORT("probes", "--limit=1"), "rare ones");
}

/* After a probe's first calls the stub runs its machine code, and hands back a call with a null or a bad
 * pointer. */
static void captures_stay_right_after_the_first_calls(void **state) {
    (void)state;
    RECORD_PROBES(
        "-p", "lookup { id, size=thing->size, name=thing->name, fifth, tid, last_error } if id % 1000 == 7",
        "--", built_target("chatty.exe"), "keys");
    assert_rows("SELECT count(*), count(fields ->> 'name'), sum(fields ->> 'size'), sum(fields ->> 'fifth' = "
                "-(fields ->> 'id') AND "
                "fields ->> 'tid' = tid AND fields ->> 'last_error' = (fields ->> 'id') + 1) FROM calls",
                "400|267|1335|400");
    assert_rows("SELECT calls, unmatched FROM probes", "400000|399600");
}

/* The probes inside it take about a hundred times as long as it does. */
static void a_caller_of_tiny_calls_is_timed_by_its_samples(void **state) {
    (void)state;
    RECORD("--sample", "user", "--max-calls", "100", "-p", "chatter", "-p", "tiny", "--",
           built_target("chatty.exe"));
    const char *probe = REPORT("probes", "--function=chatter");
    assert_contains(probe, "only as exact as the samples");
    assert_true(figure(probe, "total_ns") < figure(probe, "overhead_ns") / 5);
    assert_near(figure(REPORT("calls", "--function=chatter"), "duration_ns"), figure(probe, "total_ns"), 5);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(groups_get_their_true_counts_and_rare_values_stay),
        cmocka_unit_test(a_condition_comes_before_the_sample),
        cmocka_unit_test(without_a_limit_every_call_stands_for_itself),
        cmocka_unit_test(filters_and_exports_use_the_weights),
        cmocka_unit_test(diff_sees_a_change_in_calls_past_the_limit),
        cmocka_unit_test(during_covers_the_calls_that_were_not_kept),
        cmocka_unit_test(every_one_of_many_values_is_kept_or_the_field_is_named),
        cmocka_unit_test(captures_stay_right_after_the_first_calls),
        cmocka_unit_test(a_caller_of_tiny_calls_is_timed_by_its_samples),
    };
    return RUN_TESTS(tests, count, arguments);
}
