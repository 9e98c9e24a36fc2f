/* Spans between two lines. targets/spans.cpp explains how its calls of step() show where each one ran. */
#include "tests/agent/harm.h"
#include "tests/support/source_lines.h"

#define SOURCE "tests/probes/points/targets/spans.cpp"

static const char *const levels[] = {"O0", "O2"};

static const char *program(const char *level) {
    return built_target(formatted("spans_%s.exe", level));
}

static const char *span(const char *name) {
    return formatted("spans.cpp:%d-%d", line_in(SOURCE, formatted("%s starts", name)),
                     line_in(SOURCE, formatted("%s ends", name)));
}

/* For each row in order: how many calls of step() lie within its time, or "-" if it has none. */
static const char *steps_in(const char *name) {
    return query_text(
        TRACE,
        formatted("SELECT group_concat(steps, ' ') FROM (SELECT iif(duration_ns IS NULL, '-', (SELECT "
                  "count(*) FROM calls c WHERE function = 'step' AND tid = s.tid AND start_ns BETWEEN "
                  "s.start_ns AND s.start_ns + s.duration_ns)) AS steps FROM calls s WHERE function = "
                  "'%s' AND outcome = iif(duration_ns IS NULL, 'unfinished', 'returned') ORDER BY start_ns)",
                  span(name)));
}

static void check_all_spans(const char *level, const char *functions) {
    static const char *const expected[][2] = {{"loop_head", "5 0"},     {"each_turn", "- 2 - 2 -"},
                                              {"recursive", "4 - 2 1"}, {"optional", "- - 1"},
                                              {"caught", "- 1"},        {"first", "3"},
                                              {"second", "3"},          {"third", "1"},
                                              {"inlined", "- 1"},       {"never_ends", "-"}};
    const char *probes = formatted("%s\n%s", functions, span("plain"));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        probes = formatted("%s\n%s", probes, span(expected[i][0]));
    }
    record_unharmed(WORDS("--sample", "off", "-p", probes), WORDS(program(level)));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_string_equal(formatted("%s %s: %s", level, expected[i][0], steps_in(expected[i][0])),
                            formatted("%s %s: %s", level, expected[i][0], expected[i][1]));
    }
    assert_query(
        formatted(
            "SELECT steps, count(*), count(DISTINCT tid) FROM (SELECT s.tid, count(*) AS steps FROM calls s "
            "JOIN calls c ON c.parent_id = s.id WHERE s.function = '%s' GROUP BY s.id) GROUP BY 1",
            span("plain")),
        "2|100|1\n3|100|1");
    assert_query("SELECT count(*) FROM probes p WHERE status != 'active' OR lost OR untimed != (SELECT "
                 "count(*) FROM calls "
                 "WHERE function = p.function AND duration_ns IS NULL)",
                 "0");
}

static void only_a_span_that_reaches_its_end_has_a_time(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        check_all_spans(levels[i], "step");
    }
}

static void spans_lie_inside_the_calls_of_their_functions(void **state) {
    (void)state;
    check_all_spans("O2", "step\nplain\neach_turn\nrecursive\noptional\ncaught\noverlapping\nwith_copies");
    assert_query("SELECT function, calls, untimed FROM probes WHERE function IN ('each_turn', 'optional', "
                 "'recursive') "
                 "ORDER BY 1",
                 "each_turn|1|0\noptional|5|0\nrecursive|4|0");
    assert_query(formatted("SELECT DISTINCT p.function FROM calls s JOIN calls p ON p.id = s.parent_id WHERE "
                           "s.function IN ('%s', '%s')",
                           span("first"), span("second")),
                 "overlapping");
    /* Nor do reports give a time to a span that has none. */
    const char *json = SONDE_OK("report", "calls", TRACE, "--function", span("optional"), "--json").out;
    assert_string_equal(json_at(json, "$.rows[0].outcome"), "returned");
    assert_string_equal(json_at(json, "$.rows[1].duration_ns"), "NULL");
    /* The inner spans of a recursion are in the outermost one's time already. */
    assert_query(formatted("SELECT total_ns - max_ns FROM probes WHERE function = '%s'", span("recursive")),
                 "0");
}

static const char handlers_in_lua[] =
    "on_enter('%s', function(call) call.saved.total = call.args.total end)\n"
    "on_leave('%s', function(call) count('lua', call.args.total - call.saved.total, call.duration > 0) "
    "end)\n";
static const char handlers_in_c[] =
    "ON_ENTER(\"%s\") { call->saved[0] = call->args.total; }\n"
    "ON_LEAVE(\"%s\") { count(\"c\", call->args.total - call->saved[0], call->duration > 0); }\n";

static void captures_conditions_stacks_and_handlers(void **state) {
    (void)state;
    const char *plain = span("plain");
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        record_unharmed(
            WORDS("--sample", "off", "-p",
                  formatted("%s { total, after=out(total), stack } if steps == 3 && duration > 0", plain),
                  "-p", formatted("%s { seed, later=out(seed), timed=duration >= 0 }", span("each_turn")),
                  "-p", formatted("%s if duration < 1min", span("optional")), "-s",
                  scratch_write("span.lua", formatted(handlers_in_lua, plain, plain)), "-s",
                  scratch_write("span.c", formatted(handlers_in_c, plain, plain))),
            WORDS(program(levels[i])));
        assert_query(
            "SELECT fields, count(*), (SELECT group_concat(function) FROM frames f WHERE f.stack_id = "
            "c.stack_id AND depth < 2) FROM calls c WHERE stack_id GROUP BY 1",
            "{\"total\":4,\"after\":10}|100|plain,on_a_thread");
        assert_query("SELECT fields FROM calls WHERE fields ->> 'seed' LIMIT 2",
                     "{\"seed\":1,\"later\":null,\"timed\":null}\n{\"seed\":1,\"later\":1,\"timed\":true}");
        assert_query(
            formatted("SELECT calls, kept, untimed FROM probes WHERE function = '%s'", span("optional")),
            "3|1|2");
        assert_query("SELECT name, key, count FROM aggregates ORDER BY 1, 2",
                     "c|3, 1|100\nc|6, 1|100\nlua|3, true|100\nlua|6, true|100");
    }
}

static void what_is_no_span_is_explained(void **state) {
    (void)state;
    int start = line_in(SOURCE, "plain starts"), end = line_in(SOURCE, "plain ends");
    const char *const *words = WORDS(program("O0"));
    Run result =
        record(WORDS("-p", formatted("spans.cpp:%d-%d", start, line_in(SOURCE, "first ends"))), words);
    assert_contains(expect_status(result, 2).err, "a span's lines must be in one function");
    result = record(WORDS("-p", formatted("spans.cpp:%d-%d", start, end + 3)), words);
    assert_contains(expect_status(result, 1).err, formatted("line %d has none; the nearest line", end + 3));
    result = SONDE_OK("record", "--dry-run", "--csv", "-p", formatted("spans.cpp:%d-%d", end, start), "--",
                      *words);
    assert_contains(result.out, "no path leads from its first line to its last");
    assert_contains(expect_status(record(WORDS("-p", "spans.cpp:10-"), words), 2).err,
                    "app!loader.cpp:120-135");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_span_that_reaches_its_end_has_a_time),
        cmocka_unit_test(spans_lie_inside_the_calls_of_their_functions),
        cmocka_unit_test(captures_conditions_stacks_and_handlers),
        cmocka_unit_test(what_is_no_span_is_explained),
    };
    return RUN_TESTS(tests, count, arguments);
}
