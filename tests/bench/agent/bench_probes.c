/* What a probe costs the program, as the program itself measures it. */
#include "tests/bench/bench.h"

#include <stdlib.h>

enum { ROUNDS = 5 };
#define TRACE "probes.sonde"

static double unprobed(const char *mode) {
    return strtod(expect_status(run(WORDS(built_target("probe_workload.exe"), mode)), 0).out, NULL);
}

/* Every call is kept, and the figure counts only if none was lost. */
static double probed(const char *probe, const char *mode) {
    Run result =
        SONDE_OK("record", "--force", "-o", TRACE, "--sample", "off", "--max-calls", "0", "--ring-size",
                 "256MB", "-p", probe, "--", built_target("probe_workload.exe"), mode);
    assert_string_equal(query_text(TRACE, "SELECT sum(calls) > 0, sum(calls - kept) FROM probes"), "1|0");
    return strtod(result.out, NULL);
}

static void cost_of_a_call(void) {
    Rounds floor = {0}, one = {0}, two = {0}, many = {0}, nested = {0}, plain = {0}, fields = {0},
           stack = {0}, backtrace = {0};
    for (int round = 0; round < ROUNDS; round++) {
        rounds_add(&floor, unprobed("floor"));
        rounds_add(&one, probed("work", "1"));
        rounds_add(&two, probed("work", "2"));
        rounds_add(&many, probed("work", "64"));
        rounds_add(&nested, probed("work*", "nested"));
        rounds_add(&plain, probed("draw", "fields"));
        rounds_add(&fields,
                   probed("draw { image->width, image->height, image->scale, image->name }", "fields"));
        rounds_add(&stack, probed("work { stack }", "deep") - probed("work", "deep"));
        rounds_add(&backtrace, unprobed("backtrace"));
    }
    bench_section("Probes, per call");
    bench_row("Timed call, kept in the trace", &one, "a bare detour, two TSC reads, a 32-byte store", &floor,
              "ns", "at most 1.6");
    bench_row("The same from 2 threads", &two, "1 thread", &one, "ns", "at most 1.2");
    bench_row("The same from 64 threads", &many, "1 thread", &one, "ns", "at most 1.2");
    bench_row("The same inside another probed call", &nested, "outside any", &one, "ns", "at most 1.6");
    bench_row("Three fields and a short string", &fields, "a timed call", &plain, "ns", "at most +40 ns");
    bench_row("A stack 20 deep, on top of a timed call", &stack, "RtlCaptureStackBackTrace", &backtrace, "ns",
              "at most 0.2");
}

int main(void) {
    cost_of_a_call();
    return support_finish(0);
}
