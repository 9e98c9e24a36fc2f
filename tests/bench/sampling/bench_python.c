/* What reading Python's frames adds to the user-mode sampler's cost. The floor is the same interpreter
 * without its PDB, which is sampled with native frames alone. */
#include "tests/bench/bench.h"
#include "tests/symbols/interpreter/bare_python.h"

#include <stdlib.h>

enum { ROUNDS = 5 };

/* Works ten calls deep for a number of seconds, and prints the microseconds of one turn. */
static const char job[] = "import sys, time\n"
                          "def step(n): return sum([i * i for i in range(n)])\n"
                          "def descend(depth): return descend(depth - 1) if depth else step(500)\n"
                          "print('ready', flush=True)\n"
                          "start, turns = time.perf_counter(), 0\n"
                          "while time.perf_counter() < start + float(sys.argv[1]):\n"
                          "    descend(8)\n"
                          "    turns += 1\n"
                          "print((time.perf_counter() - start) * 1e6 / turns)\n";

typedef struct {
    Rounds attached_holds, holds, turns;
} Costs;

static double mean_hold_ns(bool has_frames) {
    assert_int_equal(query_integer("job.sonde", "SELECT count(*) > 0 FROM frames WHERE function = 'descend'"),
                     has_frames);
    return (double)query_integer("job.sonde", "SELECT value / (SELECT count(*) FROM samples) FROM "
                                              "meta WHERE key = 'sampler.held_ns'");
}

static void measure_attached(const char *python, bool has_frames, Costs *costs) {
    Process *process = run_start(WORDS(python, "-S", scratch_write("job.py", job), "60"), NULL);
    assert_true(process_await_output(process, STR("ready"), 60000));
    SONDE_OK("record", "--sample", "user", "--force", "-o", "job.sonde", "--duration", "2s", "--pid",
             formatted("%u", process_id(process)));
    process_kill(process);
    run_finish(process);
    rounds_add(&costs->attached_holds, mean_hold_ns(has_frames));
}

static void measure_started(const char *python, bool has_frames, Costs *costs) {
    Run result = SONDE_OK("record", "--sample", "user", "--force", "-o", "job.sonde", "--", python, "-S",
                          scratch_write("job.py", job), "1.5");
    rounds_add(&costs->turns, strtod(result.out + strlen("ready"), NULL));
    rounds_add(&costs->holds, mean_hold_ns(has_frames));
}

static void python_frames(void **state) {
    (void)state;
    const char *bare_python = python_without_pdb(), *python = outside_path("cpython/python.exe");
    Costs bare = {0}, framed = {0}, newer = {0};
    for (int round = 0; round < ROUNDS; round++) {
        measure_attached(bare_python, false, &bare);
        measure_attached(python, true, &framed);
        measure_attached(outside_path("cpython-3.13/python.exe"), true, &newer);
        measure_started(bare_python, false, &bare);
        measure_started(python, true, &framed);
    }
    const char *floor = "3.11 with native frames alone", *goal = "at most 1.25 times";
    bench_section("User-mode sampler: Python's frames");
    bench_row("the pause for one sample, 3.11 at work", &framed.attached_holds, floor, &bare.attached_holds,
              "ns", goal);
    bench_row("the same, 3.13", &newer.attached_holds, floor, &bare.attached_holds, "ns", goal);
    bench_row("the same, 3.11 from its start", &framed.holds, floor, &bare.holds, "ns", goal);
    bench_row("a turn of work while sampled, 3.11", &framed.turns, floor, &bare.turns, "us", goal);
}

int main(int count, char **arguments) {
    const struct CMUnitTest rows[] = {cmocka_unit_test(python_frames)};
    return RUN_TESTS(rows, count, arguments);
}
