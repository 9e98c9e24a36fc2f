/* What a probe at a line costs the program, as the program itself measures it. */
#include "tests/bench/bench.h"
#include "tests/support/source_lines.h"

#include <stdlib.h>

enum { ROUNDS = 5 };
#define TRACE "lines.sonde"
#define SOURCE "tests/bench/agent/line_workload.c"

static double unprobed(void) {
    return strtod(expect_status(run(WORDS(built_target("line_workload.exe"))), 0).out, NULL);
}

/* With a limit of 0 every call is kept. The figure counts only if all were counted, and no value is null. */
static double probed(const char *probe, const char *max_calls) {
    Run result = SONDE_OK("record", "--force", "-o", TRACE, "--sample", "off", "--max-calls", max_calls,
                          "--ring-size", "256MB", "-p", probe, "--", built_target("line_workload.exe"));
    assert_string_equal(query_text(TRACE, "SELECT calls, lost, untimed FROM probes"), "300000|0|0");
    assert_lacks(query_text(TRACE, "SELECT fields FROM calls LIMIT 1"), "null");
    return strtod(result.out, NULL);
}

int main(void) {
    const char *line = formatted("line_workload.c:%d", line_in(SOURCE, "the line"));
    const char *span = formatted("%s-%d", line, line_in(SOURCE, "the span's end"));
    Rounds plain = {0}, counted = {0}, locals = {0}, fields = {0}, spans = {0}, calls = {0};
    for (int round = 0; round < ROUNDS; round++) {
        rounds_add(&plain, unprobed());
        rounds_add(&counted, probed(line, "1000"));
        rounds_add(&locals, probed(formatted("%s { inside, border }", line), "0"));
        rounds_add(&fields, probed("area { width, height }", "0"));
        rounds_add(&spans, probed(span, "1000"));
        rounds_add(&calls, probed("area", "1000"));
    }
    bench_section("Lines, per hit");
    bench_row("A counted line", &counted, "no probe", &plain, "ns", "at most +10 ns");
    bench_row("A line with two locals, kept", &locals, "a timed call with two fields", &fields, "ns",
              "at most 1");
    bench_row("A span", &spans, "a timed call", &calls, "ns", "none");
    return support_finish(0);
}
