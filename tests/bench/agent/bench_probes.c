/* What a probe costs the program, as the program itself measures it. */
#include "tests/bench/bench.h"

#include <stdlib.h>

enum { ROUNDS = 5 };
#define TRACE "probes.sonde"

static double unprobed(const char *mode) {
    return strtod(expect_status(run(WORDS(built_target("probe_workload.exe"), mode)), 0).out, NULL);
}

static double recorded(const char *flag, const char *probe, const char *max_calls, const char *mode) {
    Run result =
        SONDE_OK("record", "--force", "-o", TRACE, "--sample", "off", "--max-calls", max_calls, "--ring-size",
                 "256MB", flag, probe, "--", built_target("probe_workload.exe"), mode);
    assert_string_equal(query_text(TRACE, "SELECT sum(calls) > 0, sum(lost) FROM probes"), "1|0");
    return strtod(result.out, NULL);
}

/* Every call is kept, and the figure counts only if none was lost. */
static double probed(const char *probe, const char *mode) {
    return recorded("-p", probe, "0", mode);
}

static void timing_and_counting(void) {
    Rounds detour = {0}, floor = {0}, fenced = {0}, fenced_nested = {0};
    Rounds counted = {0}, counted_by_two = {0}, one = {0}, two = {0}, many = {0}, nested = {0};
    for (int round = 0; round < ROUNDS; round++) {
        rounds_add(&detour, unprobed("detour"));
        rounds_add(&counted, recorded("--count", "work", "0", "1"));
        rounds_add(&counted_by_two, recorded("--count", "work", "0", "2"));
        rounds_add(&floor, unprobed("floor"));
        rounds_add(&fenced, unprobed("fenced"));
        rounds_add(&one, probed("work", "1"));
        rounds_add(&two, probed("work", "2"));
        rounds_add(&many, probed("work", "64"));
        rounds_add(&fenced_nested, unprobed("fenced-nested"));
        rounds_add(&nested, probed("work*", "nested"));
    }
    bench_row("A call that is only counted", &counted, "a bare detour", &detour, "ns", "at most 2");
    bench_row("The same from 2 threads", &counted_by_two, "1 thread", &counted, "ns", "at most 1.2");
    bench_row("Timed call, kept in the trace", &one, "a bare detour, two TSC reads, a 32-byte store", &floor,
              "ns", "at most 1.35");
    bench_row("That floor with the three fences that accuracy needs", &fenced, "the floor without them",
              &floor, "ns", "the least that the row above can be");
    bench_row("Timed call, kept in the trace", &one, "the floor with fences", &fenced, "ns", "at most 1.35");
    bench_row("The same from 2 threads", &two, "1 thread", &one, "ns", "at most 1.2");
    bench_row("The same from 64 threads", &many, "1 thread", &one, "ns", "at most 1.2");
    bench_row("The same inside another probed call", &nested, "the floor with four reads and six fences",
              &fenced_nested, "ns", "at most 1.35");
}

static void captures_and_conditions(void) {
    const char *captures = "draw { image->width, image->height, image->scale, image->name }";
    Rounds plain = {0}, fields = {0}, failing = {0}, plain_thinned = {0}, fields_thinned = {0}, stack = {0},
           backtrace = {0};
    for (int round = 0; round < ROUNDS; round++) {
        rounds_add(&plain, probed("draw", "fields"));
        rounds_add(&fields, probed(captures, "fields"));
        rounds_add(&failing, probed("draw { image->name } if image->height > 4096", "fields"));
        rounds_add(&plain_thinned, recorded("-p", "draw", "1000", "fields"));
        rounds_add(&fields_thinned, recorded("-p", captures, "1000", "fields"));
        rounds_add(&stack, probed("work { stack }", "deep") - probed("work", "deep"));
        rounds_add(&backtrace, unprobed("backtrace"));
    }
    bench_row("Three fields and a short string", &fields, "a timed call", &plain, "ns", "at most +15 ns");
    bench_row("A condition that fails", &failing, "a timed call", &plain, "ns", "at most +5 ns");
    bench_row("The four fields past --max-calls, searched for rare values", &fields_thinned,
              "a timed call past it", &plain_thinned, "ns", "none");
    bench_row("A stack 20 deep, on top of a timed call", &stack, "RtlCaptureStackBackTrace", &backtrace, "ns",
              "at most 0.2");
}

int main(void) {
    bench_section("Probes, per call");
    timing_and_counting();
    captures_and_conditions();
    return support_finish(0);
}
