/* What probes on every function of a large program add to a real job, as the job itself measures it. */
#include "base/console.h"
#include "base/file.h"
#include "tests/bench/bench.h"

#include <stdlib.h>

enum { ROUNDS = 3 };
#define TRACE "wildcard.sonde"

/* Parses, prints and compiles part of the standard library, and gives the time that took in ms. */
static const char job[] = "import argparse, ast, json, time\n"
                          "source = open(argparse.__file__, encoding='utf-8').read()\n"
                          "start = time.perf_counter()\n"
                          "tree = ast.parse(source)\n"
                          "compile(ast.unparse(tree), 'copy', 'exec')\n"
                          "json.loads(json.dumps([ast.dump(node) for node in tree.body], indent=1))\n"
                          "print((time.perf_counter() - start) * 1000)\n";

static double printed(const char *const *words) {
    return strtod(expect_status(run(words), 0).out, NULL);
}

static double recorded_ms(const char *sonde, const char *flag, const char *python) {
    return printed(WORDS(sonde, "record", "--force", "-o", TRACE, "--sample", "off", flag, "python311!*",
                         "--", python, "job.py"));
}

int main(void) {
    if (!file_exists(source_path("build/outside/cpython"))) {
        console_printf(CONSOLE_OUT,
                       "\nCPython is not measured: ./dev test fetches it where micromamba is installed.\n");
        return 0;
    }
    const char *python = outside_path("cpython/python.exe"), *released = getenv("SONDE_RELEASED");
    Rounds bare = {0}, timed = {0}, counted = {0}, earlier = {0};
    scratch_write("job.py", job);
    for (int round = 0; round < ROUNDS; round++) {
        rounds_add(&bare, printed(WORDS(python, "job.py")));
        double bare_ms = rounds_best(&bare);
        if (released) {
            rounds_add(&earlier, recorded_ms(released, "-p", python) - bare_ms);
        }
        rounds_add(&timed, recorded_ms(sonde_path(), "-p", python) - bare_ms);
        rounds_add(&counted, recorded_ms(sonde_path(), "--count", python) - bare_ms);
    }
    bench_section(formatted("CPython on a real job under python311!*, %.1f million calls with its start",
                            (double)query_integer(TRACE, "SELECT sum(calls) FROM probes") / 1e6));
    bench_row("Time added by timing", &timed, "the job without Sonde", &bare, "ms", "none");
    bench_row("Time added by --count", &counted, "the job without Sonde", &bare, "ms", "none");
    if (released) {
        bench_row("Time added by timing", &timed, "that added by release 1.0.0", &earlier, "ms",
                  "at most 0.5");
        bench_row("Time added by --count", &counted, "that added by release 1.0.0", &earlier, "ms", "none");
    } else {
        bench_row_alone("Time added by timing", &timed, "ms",
                        "set SONDE_RELEASED to release 1.0.0's sonde.exe");
    }
    return support_finish(0);
}
