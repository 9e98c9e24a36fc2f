/* Each export of a trace in which nearly every sample has a stack of its own, beside a plain SQL pass over
 * the same frames. */
#include "tests/bench/bench.h"
#include "tests/report/export/game_trace.h"

enum { SAMPLES = 200000, ROUNDS = 3 };

int main(void) {
    const char *trace = big_trace(SAMPLES);
    bench_section("Exports of 200,000 samples with distinct stacks, and 100,000 calls");
    for (const char *const *format =
             WORDS("html", "svg", "folded", "speedscope", "chrome", "firefox", "pprof");
         *format; format++) {
        Rounds ours = {0};
        Rounds floor = {0};
        for (int round = 0; round < ROUNDS; round++) {
            rounds_add(&ours, bench_run_ms(WORDS(sonde_path(), "export", trace, "--as", *format, "-o", "out",
                                                 "--force"),
                                           NULL));
            rounds_add(
                &floor,
                bench_run_ms(WORDS(sonde_path(), "sql", "SELECT count(function) FROM frames", trace), NULL));
        }
        bench_row(formatted("export --as %s", *format), &ours, "SQL over every frame", &floor, "ms",
                  "a small multiple");
    }
    return support_finish(0);
}
