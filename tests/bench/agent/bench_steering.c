/* What it costs to change probes while a program runs, and that many changes leave nothing behind. */
#include "tests/bench/bench.h"
#include "tests/injector/steered.h"

enum { ROUNDS = 15, MANY_ROUNDS = 500 };

static Process *start(const char *threads) {
    Process *recorder =
        run_start(RECORD_WORDS("--sample", "off", "--max-calls", "100", "--", STEERED, threads), NULL);
    order("call 0");
    return recorder;
}

static double finish_and_weigh(Process *recorder) {
    assert_int_equal(order("end"), 0);
    return (double)expect_status(run_finish(recorder), 0).peak_memory / (1 << 20);
}

static void adding_one_probe(const char *threads) {
    Process *recorder = start(threads);
    Rounds command = {0}, floor = {0}, change = {0}, pause = {0}, line = {0};
    for (int round = 0; round < ROUNDS; round++) {
        rounds_add(&floor, bench_run_ms(WORDS(sonde_path(), "--version"), NULL));
        rounds_add(&command, bench_run_ms(WORDS(sonde_path(), "probe", "add",
                                                formatted("work { value + %d }", round), TRACE),
                                          NULL));
        steer(recorder, CONTROL_REMOVE, "work");
        int64_t started_ns = system_now_ns();
        rounds_add(&pause,
                   (double)steer(recorder, CONTROL_ADD, formatted("work { value - %d }", round)) / 1e3);
        rounds_add(&change, (double)(system_now_ns() - started_ns) / 1e3);
        steer(recorder, CONTROL_REMOVE, "work");
        const char *probe = line_probe(1, formatted(" { global + %d }", round));
        rounds_add(&line, bench_run_ms(WORDS(sonde_path(), "probe", "add", probe, TRACE), NULL));
        steer(recorder, CONTROL_REMOVE, probe);
    }
    finish_and_weigh(recorder);
    bench_section(formatted("Adding one probe, with %s busy threads", threads));
    bench_row("sonde probe add", &command, "sonde --version", &floor, "ms", "under 100 ms");
    bench_row("The same for a line", &line, "sonde --version", &floor, "ms", "under 100 ms");
    bench_row("The pause for a probe", &pause, "the whole change", &change, "us", "under 2,000 us");
}

static void weigh_rounds(int rounds, Rounds *program, Rounds *recorder_peak) {
    Process *recorder = start("8");
    int64_t code = order("code");
    for (int round = 0; round < rounds; round++) {
        steer_one_round(recorder);
    }
    expect_original_code(recorder, code);
    rounds_add(program, (double)order("memory") / (1 << 20));
    rounds_add(recorder_peak, finish_and_weigh(recorder));
}

static void many_rounds(void) {
    Rounds program[2] = {0}, recorder[2] = {0};
    weigh_rounds(MANY_ROUNDS, &program[0], &recorder[0]);
    weigh_rounds(ROUNDS, &program[1], &recorder[1]);
    bench_section(
        "500 rounds of four changes under 8 busy threads: no wrong result, and the original code back");
    bench_row("The program's private memory", &program[0], "after 15 rounds", &program[1], "MB", "1");
    bench_row("The recorder's peak memory", &recorder[0], "after 15 rounds", &recorder[1], "MB", "about 1");
}

int main(void) {
    adding_one_probe("1");
    adding_one_probe("8");
    many_rounds();
    return support_finish(0);
}
