/* The same empty call under Sonde in Wine and under uftrace natively. */
#include "base/path.h"
#include "base/system.h"
#include "tests/bench/bench.h"

#include <stdlib.h>

enum { ROUNDS = 5 };

static double printed(const char *const *words) {
    return strtod(expect_status(run(words), 0).out, NULL);
}

int main(void) {
    Arena arena = {0};
    const char *workload =
        path_join(&arena, path_folder(str_from(system_program_path(&arena))), STR("uftrace_workload"));
    bool has_peer = run(WORDS("sh", "-c", "command -v uftrace")).exit_code == 0;
    Rounds ours = {0}, theirs = {0};
    for (int round = 0; round < ROUNDS; round++) {
        rounds_add(&ours,
                   printed(WORDS("wine", source_path("build/windows/bin/sonde.exe"), "record", "--force",
                                 "-o", "run.sonde", "--sample", "off", "--max-calls", "0", "--ring-size",
                                 "256MB", "-p", "work", "--", built_target("probe_workload.exe"), "1")));
        if (has_peer) {
            rounds_add(&theirs, printed(WORDS("uftrace", "record", "--no-libcall", "--no-event", "-P",
                                              "^work$", workload)));
        }
    }
    bench_section("Probes beside uftrace, per call");
    if (has_peer) {
        bench_row("Timed call, kept in the trace", &ours, "uftrace, natively", &theirs, "ns", "at most 0.27");
    } else {
        bench_row_alone("Timed call, kept in the trace", &ours, "ns", "apt-get install uftrace");
    }
    arena_free(&arena);
    return support_finish(0);
}
