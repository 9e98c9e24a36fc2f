/* The time that `report probes` gives a function, beside what its unprobed twin takes in the same run,
 * and what a weighted sample of calls gives, beside all of them. */
#include "tests/bench/bench.h"
#include "tests/bench/sampling/sampler_accuracy.h"

#include <stdlib.h>

enum { ROUNDS = 5 };

static double reported_ns(const char *function) {
    const char *json = SONDE_OK("report", "probes", "known.sonde", "--function", function, "--json").out;
    return strtod(json_at(json, "$.rows[0].p50_ns"), NULL);
}

/* `captures` follows each probe, and `note` each row's name. */
static void functions_of_known_length(const char *captures, const char *max_calls, const char *note) {
    struct {
        const char *function, *work;
        Rounds reported, twin;
    } rows[] = {{.function = "probed_alone", .work = "p50 of a function of about 1 us"},
                {.function = "probed_calling", .work = "the same, with ten short probed calls inside"},
                {.function = "probed_outer", .work = "the same, made of ten probed calls"},
                {.function = "probed_reals", .work = "about 100 ns of floating-point work"},
                {.function = "probed_inner", .work = "about 100 ns of integer work"},
                {.function = "probed_mixed", .work = "1 us, half of it in five probed calls"}};
    const size_t count = sizeof rows / sizeof *rows;
    for (int round = 0; round < ROUNDS; round++) {
        const char *twins =
            SONDE_OK("record", "-o", "known.sonde", "--force", "--sample", "off", "--max-calls", max_calls,
                     "-p", formatted("probed_*%s", captures), "--", built_target("known_length.exe"))
                .out;
        for (size_t i = 0; i < count; i++) {
            char *rest;
            rounds_add(&rows[i].twin, strtod(twins, &rest));
            rounds_add(&rows[i].reported, reported_ns(rows[i].function));
            twins = rest;
        }
    }
    for (size_t i = 0; i < count; i++) {
        bench_row(formatted("%s%s", rows[i].work, note), &rows[i].reported, "its unprobed twin",
                  &rows[i].twin, "ns", "within 10%");
    }
}

static void a_function_of_known_length(void **state) {
    (void)state;
    functions_of_known_length("", "0", "");
}

static void with_captures_and_few_calls_kept(void **state) {
    (void)state;
    functions_of_known_length(" { value, ret, stack }", "1000", " (captures)");
}

static void a_caller_of_tiny_calls(void **state) {
    (void)state;
    const char *chatty = built_target("chatty.exe");
    Rounds reported = {0}, error = {0}, unprobed = {0};
    for (int round = 0; round < ROUNDS; round++) {
        rounds_add(&unprobed, strtod(expect_status(run(WORDS(chatty)), 0).out, NULL));
        SONDE_OK("record", "-o", "known.sonde", "--force", "--sample", "user", "-p", "chatter", "-p", "tiny",
                 "--", chatty);
        const char *json = SONDE_OK("report", "probes", "known.sonde", "--function=chatter", "--json").out;
        rounds_add(&reported, strtod(json_at(json, "$.rows[0].total_ns"), NULL) / 1e6);
        rounds_add(&error, strtod(json_at(json, "$.rows[0].sampled_error_ns"), NULL) / 1e6);
    }
    bench_row("Total of a function made of two million tiny probed calls", &reported, "a run without probes",
              &unprobed, "ms", formatted("within its sampled_error_ns, %.1f ms", rounds_median(&error)));
}

static double figure_of(const char *column, const char *view, const char *filter) {
    const char *json = SONDE_OK("report", view, "phased.sonde", "--json", filter).out;
    return strtod(json_at(json, formatted("$.rows[0].%s", column)), NULL);
}

/* The truth is a recording that keeps every call. */
static void a_weighted_sample_of_calls(void **state) {
    (void)state;
    const char *const limits[] = {"0", "10000"};
    const char *const works[] = {"Calls with the commonest value, 10,000 of 120,000 kept",
                                 "Calls with a value that has a period of 4", "Calls from the later phase on",
                                 "Median call from the later phase on"};
    Rounds figures[2][sizeof works / sizeof *works] = {0};
    Rounds estimated = {0}, exact = {0};
    for (int round = 0; round < 2 * ROUNDS; round++) {
        SONDE_OK("record", "-o", "phased.sonde", "--force", "--sample", "off", "--lossless", "--max-calls",
                 limits[round % 2], "-p", "request { id, kind, slot }", "--", built_target("phased.exe"));
        const char *later = formatted(
            "--from=%sns",
            query_text("phased.sonde", "SELECT min(start_ns) FROM calls WHERE fields ->> 'kind' = 'steady'"));
        Rounds *rounds = figures[round % 2];
        rounds_add(rounds++, figure_of("calls", "calls", "--group-by=kind"));
        rounds_add(rounds++, figure_of("calls", "calls", "--group-by=slot"));
        rounds_add(rounds++, figure_of("calls", "probes", later));
        rounds_add(rounds, figure_of("p50_ns", "probes", later));
        if (round % 2) {
            rounds_add(&estimated, figure_of("total_ns", "probes", "--from=1ns") / 1e6);
            rounds_add(&exact, figure_of("total_ns", "probes", "--from=0ns") / 1e6);
        }
    }
    for (size_t i = 0; i < sizeof works / sizeof *works; i++) {
        bench_row(works[i], &figures[1][i], "with every call kept", &figures[0][i], i < 3 ? "calls" : "ns",
                  "within 5%");
    }
    bench_row("Total time, from the sample", &estimated, "that of every call in the same run", &exact, "ms",
              "within 5%");
}

int main(int count, char **arguments) {
    const struct CMUnitTest rows[] = {cmocka_unit_test(a_function_of_known_length),
                                      cmocka_unit_test(with_captures_and_few_calls_kept),
                                      cmocka_unit_test(a_caller_of_tiny_calls),
                                      cmocka_unit_test(a_weighted_sample_of_calls),
                                      cmocka_unit_test(sampled_shares),
                                      cmocka_unit_test(sampled_totals),
                                      cmocka_unit_test(sampled_calls_and_false_alarms)};
    bench_section("Reported times");
    return RUN_TESTS(rows, count, arguments);
}
