/* The time that `report probes` gives a function, beside what its unprobed twin takes in the same run. */
#include "tests/bench/bench.h"
#include "tests/bench/sampling/sampler_accuracy.h"

#include <stdlib.h>

enum { ROUNDS = 5 };

static double reported_ns(const char *function) {
    const char *json = SONDE_OK("report", "probes", "known.sonde", "--function", function, "--json").out;
    return strtod(json_at(json, "$.rows[0].p50_ns"), NULL);
}

static void a_function_of_known_length(void **state) {
    (void)state;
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
        const char *twins = SONDE_OK("record", "-o", "known.sonde", "--force", "--sample", "off", "-p",
                                     "probed_*", "--", built_target("known_length.exe"))
                                .out;
        for (size_t i = 0; i < count; i++) {
            char *rest;
            rounds_add(&rows[i].twin, strtod(twins, &rest));
            rounds_add(&rows[i].reported, reported_ns(rows[i].function));
            twins = rest;
        }
    }
    for (size_t i = 0; i < count; i++) {
        bench_row(rows[i].work, &rows[i].reported, "its unprobed twin", &rows[i].twin, "ns", "within 10%");
    }
}

int main(int count, char **arguments) {
    const struct CMUnitTest rows[] = {cmocka_unit_test(a_function_of_known_length),
                                      cmocka_unit_test(sampled_shares_and_totals),
                                      cmocka_unit_test(sampled_calls_and_false_alarms)};
    bench_section("Reported times");
    return RUN_TESTS(rows, count, arguments);
}
