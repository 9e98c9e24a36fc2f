/* What a recording costs around the calls: starting, installing, draining and building the trace. */
#include "base/console.h"
#include "base/file.h"
#include "base/system.h"
#include "base/units.h"
#include "tests/bench/bench.h"

#include <sqlite3.h>

enum { ROUNDS = 7, LONG_ROUNDS = 3, MILLION = 1000000 };
#define TRACE "recording.sonde"
#define RECORD(...) WORDS(sonde_path(), "record", "--force", "-o", TRACE, __VA_ARGS__)

static double meta_ms(const char *key) {
    return (double)query_integer(TRACE, formatted("SELECT value FROM meta WHERE key = '%s'", key)) / 1e6;
}

static void starting(void) {
    if (!file_exists(source_path("build/outside/cpython"))) {
        console_printf(
            CONSOLE_OUT,
            "\nStarting CPython is not measured: ./dev test fetches it where micromamba is installed.\n");
        return;
    }
    const char *python = outside_path("cpython/python.exe");
    Rounds bare = {0}, one = {0}, install = {0}, pause = {0};
    for (int round = 0; round < ROUNDS; round++) {
        rounds_add(&bare, bench_run_ms(WORDS(python, "-c", "pass"), NULL));
        rounds_add(&one,
                   bench_run_ms(RECORD("-p", "python311!math_factorial", "--", python, "-c", "pass"), NULL));
        bench_run_ms(RECORD("--sample", "off", "-p", "python311!*", "--", python, "-c", "pass"), NULL);
        rounds_add(&install, meta_ms("probes.install_ns"));
        rounds_add(&pause, meta_ms("probes.pause_ns"));
    }
    bench_section("Starting and ending");
    bench_row("CPython -c pass, sampled, with one probe", &one, "the same without Sonde", &bare, "ms",
              "at most +250 ms");
    bench_row("Installing python311!*, from symbols to patches", &install, "CPython -c pass", &bare, "ms",
              "under 1000 ms");
    bench_row("The pause for it", &pause, "installing", &install, "ms", "under 50 ms");
}

/* Rows like a trace's calls, one prepared statement each, with no journal and no index. */
static double plain_insert_ms(int rows) {
    const char *path = scratch_path("plain.db");
    file_remove(path);
    int64_t start = system_now_ns();
    sqlite3 *database = NULL;
    sqlite3_stmt *insert = NULL;
    sqlite3_open(path, &database);
    sqlite3_exec(database,
                 "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; CREATE TABLE calls(probe, thread, "
                 "start, duration, parent); BEGIN",
                 NULL, NULL, NULL);
    sqlite3_prepare_v2(database, "INSERT INTO calls VALUES(1, 1, ?, ?, NULL)", -1, &insert, NULL);
    for (int row = 0; row < rows; row++) {
        sqlite3_bind_int64(insert, 1, row * INT64_C(200));
        sqlite3_bind_int(insert, 2, 10 + row % 7);
        assert_int_equal(sqlite3_step(insert), SQLITE_DONE);
        sqlite3_reset(insert);
    }
    sqlite3_finalize(insert);
    sqlite3_exec(database, "COMMIT", NULL, NULL, NULL);
    sqlite3_close(database);
    return (double)(system_now_ns() - start) / 1e6;
}

/* From the program's end to Sonde's, so with naming the frames and printing the summary. */
static double build_ms(const char *mode, Rounds *megabytes) {
    Run result = expect_status(run(RECORD("--sample", "off", "--max-calls", "0", "-p", "work*", "--",
                                          built_target("probe_workload.exe"), mode)),
                               0);
    rounds_add(megabytes, (double)result.peak_memory / (1 << 20));
    return ((double)system_now_ns() - strtod(strchr(result.out, '\n'), NULL)) / 1e6;
}

static void ten_million_calls(void) {
    Rounds made = {0}, kept = {0}, large = {0}, small = {0}, plain = {0}, large_memory = {0},
           small_memory = {0};
    for (int round = 0; round < LONG_ROUNDS; round++) {
        rounds_add(&large, build_ms("paced", &large_memory));
        rounds_add(&made, (double)query_integer(TRACE, "SELECT sum(calls) FROM probes") / (double)MILLION);
        rounds_add(&kept, (double)query_integer(TRACE, "SELECT count(*) FROM t_call") / (double)MILLION);
        rounds_add(&small, build_ms("million", &small_memory));
        rounds_add(&plain, plain_insert_ms(10 * MILLION));
    }
    bench_section("Ten million calls in two seconds, default ring");
    bench_row("Calls in the trace", &kept, "calls made", &made, "million", "1: none lost");
    bench_row("Building the trace", &large, "SQLite's plain prepared insert", &plain, "ms", "at most 0.8");
    bench_row("The same", &large, "one million calls", &small, "ms", "about 10, or less");
    bench_row("The recorder's peak memory", &large_memory, "one million calls", &small_memory, "MB",
              "under 256 MB");
}

int main(void) {
    starting();
    ten_million_calls();
    return support_finish(0);
}
