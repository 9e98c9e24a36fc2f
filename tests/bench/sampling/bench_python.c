/* What reading Python's frames adds to the user-mode sampler's cost. The floor is the same interpreter
 * without its PDB, which is sampled with native frames alone. */
#include "tests/bench/bench.h"
#include "tests/symbols/interpreter/bare_python.h"

#include <stdlib.h>

enum { ROUNDS = 5 };

/* Prints the microseconds of one turn of work, ten calls deep. */
static const char job[] = "import time\n"
                          "def step(n): return sum([i * i for i in range(n)])\n"
                          "def descend(depth): return descend(depth - 1) if depth else step(500)\n"
                          "start, turns = time.perf_counter(), 0\n"
                          "while time.perf_counter() < start + 1.5:\n"
                          "    descend(8)\n"
                          "    turns += 1\n"
                          "print((time.perf_counter() - start) * 1e6 / turns)\n";

static void measure(const char *python, Rounds *turns, Rounds *holds) {
    Run result = SONDE_OK("record", "--sample", "user", "--force", "-o", "job.sonde", "--", python, "-S",
                          scratch_write("job.py", job));
    rounds_add(turns, strtod(result.out, NULL));
    rounds_add(holds, (double)query_integer("job.sonde", "SELECT value / (SELECT count(*) FROM samples) FROM "
                                                         "meta WHERE key = 'sampler.held_ns'"));
}

static void python_frames(void **state) {
    (void)state;
    const char *bare = python_without_pdb();
    Rounds turns = {0}, holds = {0}, bare_turns = {0}, bare_holds = {0};
    for (int round = 0; round < ROUNDS; round++) {
        measure(bare, &bare_turns, &bare_holds);
        measure(outside_path("cpython/python.exe"), &turns, &holds);
        assert_true(query_integer("job.sonde", "SELECT count(*) FROM frames WHERE function = 'descend'") > 0);
    }
    bench_section("User-mode sampler: Python's frames");
    bench_row("the pause for one sample", &holds, "with native frames alone", &bare_holds, "ns",
              "at most 1.25 times");
    bench_row("a turn of work while sampled", &turns, "with native frames alone", &bare_turns, "us", "none");
}

int main(int count, char **arguments) {
    const struct CMUnitTest rows[] = {cmocka_unit_test(python_frames)};
    return RUN_TESTS(rows, count, arguments);
}
