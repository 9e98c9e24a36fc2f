/* Walking real .etl files beside snail-server's reader, importing one beside that walk, and importing
 * generated ones of two sizes. */
#include "base/file.h"
#include "base/system.h"
#include "tests/bench/bench.h"
#include "tests/trace/etl/etl_builder.h"

enum { ROUNDS = 15, LARGE_ROUNDS = 3, CPUS = 8, THREADS = 64, MB = 1 << 20 };

static void compare_on(const char *name, const char *peer, bool import_too) {
    const char *path = outside_path(formatted("etl/%s", name));
    Rounds walk = {0}, import = {0}, theirs = {0};
    for (int round = 0; round < ROUNDS; round++) {
        rounds_add(&walk, bench_run_ms(WORDS(COUNT_RECORDS, path), NULL));
        if (peer) {
            rounds_add(&theirs, bench_run_ms(WORDS(peer, path), NULL));
        }
        if (import_too) {
            file_remove(scratch_path("real.sonde"));
            rounds_add(&import, bench_run_ms(WORDS(sonde_path(), "import", path, "-o", "real.sonde"), NULL));
        }
    }
    const char *work = formatted("walk %s", name);
    if (peer) {
        bench_row(work, &walk, "snail-server's walk", &theirs, "ms", "at most 0.67");
    } else {
        bench_row_alone(work, &walk, "ms",
                        "set SONDE_SNAIL_WALK to a program that walks an .etl with snail-server's etl_file");
    }
    if (import_too) {
        bench_row(formatted("import %s", name), &import, "Sonde's own walk", &walk, "ms", "at most 3");
        Rounds trace_kb = {0}, input_kb = {0};
        rounds_add(&trace_kb, (double)file_info(scratch_path("real.sonde")).size / 1024);
        rounds_add(&input_kb, (double)file_info(path).size / 1024);
        bench_row("its trace", &trace_kb, "the compressed input", &input_kb, "KB", "at most 0.25");
    }
}

static void real_traces(void **state) {
    (void)state;
    Arena arena = {0};
    const char *peer = system_variable(&arena, "SONDE_SNAIL_WALK");
    bench_section("Reading .etl files");
    compare_on("net.4.5.2.x64.etl", peer, true);
    compare_on("TraceLoggingTester.etl", peer, false);
    arena_free(&arena);
}

static uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return *state >> 33;
}

/* One path in three is new, so the number of distinct stacks grows with the file. */
static void add_stack(EtlBuilder *etl, uint32_t tid, uint64_t *random, uint64_t leaf) {
    uint64_t kernel[6] = {leaf};
    uint64_t user[24];
    uint64_t path = next_random(random);
    path = path % 3 ? path % 1000 : path;
    for (size_t i = 1; i < COUNT_OF(kernel); i++) {
        kernel[i] = 0xFFFFF80000000000u + i * 64;
    }
    for (size_t i = 0; i < COUNT_OF(user); i++) {
        user[i] = 0x140000000u + next_random(&path) % 50000 * 16;
    }
    build_stack(etl, build_time(etl), 100, tid, kernel, COUNT_OF(kernel));
    build_stack(etl, build_time(etl), 100, tid, user, COUNT_OF(user));
}

/* Samples, and threads that wake each other and switch, all with stacks in two halves. */
static const char *generate(const char *name, uint64_t size) {
    const char *path = scratch_path(name);
    EtlBuilder *etl = build_etl(path, &(EtlSettings){.cpus = CPUS});
    assert_non_null(etl);
    build_process(etl, BUILD_RUNDOWN_AT_START, 100, 4, "app.exe", "app", 0);
    build_image(etl, BUILD_RUNDOWN_AT_START, 100, 0x140000000u,
                &(ModuleIdentity){.path = "app.exe", .size = MB});
    build_image(etl, BUILD_RUNDOWN_AT_START, 0, 0xFFFFF80000000000u,
                &(ModuleIdentity){.path = "ntoskrnl.exe", .size = MB});
    build_interval(etl, 0, 10000, "Timer");
    uint64_t random = 1;
    for (uint64_t step = 0; step % 4096 || file_info(path).size < size; step++) {
        unsigned cpu = step % CPUS;
        uint32_t old_tid = 1000 + (uint32_t)(step % THREADS) * 4;
        uint32_t new_tid = 1000 + (uint32_t)((step + CPUS) % THREADS) * 4;
        build_at(etl, step * 100 + 10, cpu, 100, old_tid);
        build_sample(etl, old_tid, 0xFFFFF80000001000u, 0);
        add_stack(etl, old_tid, &random, 0xFFFFF80000001000u);
        build_at(etl, step * 100 + 20, cpu, 100, old_tid);
        build_ready(etl, new_tid, 0);
        add_stack(etl, old_tid, &random, 0xFFFFF80000002000u);
        build_at(etl, step * 100 + 30, cpu, 100, new_tid);
        build_switch(etl, new_tid, old_tid, BUILD_STATE_WAITING, BUILD_WAIT_USER_REQUEST, NULL, 0);
        add_stack(etl, new_tid, &random, 0xFFFFF80000003000u);
    }
    build_finish(etl);
    return path;
}

static void measure_import(const char *sonde, const char *path, Rounds *times, Rounds *memory) {
    int64_t start_ns = system_now_ns();
    Run result = expect_status(run(WORDS(sonde, "import", path, "-o", "large.sonde")), 0);
    rounds_add(times, (double)(system_now_ns() - start_ns) / 1e6);
    rounds_add(memory, (double)result.peak_memory / (double)MB);
    file_remove(scratch_path("large.sonde"));
}

static void large_traces(void **state) {
    (void)state;
    const char *small = generate("small.etl", UINT64_C(200) * MB);
    const char *large = generate("large.etl", UINT64_C(2000) * MB);
    Arena arena = {0};
    const char *released = system_variable(&arena, "SONDE_RELEASED");
    Rounds small_ms = {0}, large_ms = {0}, small_mb = {0}, large_mb = {0}, walk_ms = {0}, released_ms = {0};
    for (int round = 0; round < LARGE_ROUNDS; round++) {
        rounds_add(&walk_ms, bench_run_ms(WORDS(COUNT_RECORDS, large), NULL));
        measure_import(sonde_path(), small, &small_ms, &small_mb);
        measure_import(sonde_path(), large, &large_ms, &large_mb);
        if (released) {
            measure_import(released, large, &released_ms, &(Rounds){0});
        }
    }
    const char *work = "import a generated 2 GB .etl";
    if (released) {
        bench_row(work, &large_ms, "release 1.0.0", &released_ms, "ms", "at most 0.5");
    } else {
        bench_row_alone(work, &large_ms, "ms", "set SONDE_RELEASED to the Linux build of release 1.0.0");
    }
    file_remove(small);
    file_remove(large);
    arena_free(&arena);
    bench_row("the same", &large_ms, "Sonde's own walk", &walk_ms, "ms", "none; this is the floor");
    bench_row("the same", &large_ms, "200 MB", &small_ms, "ms", "at most 12");
    bench_row("its peak memory, mapped pages included", &large_mb, "200 MB", &small_mb, "MB", "under 512 MB");
}

int main(int count, char **arguments) {
    const struct CMUnitTest benchmarks[] = {cmocka_unit_test(real_traces), cmocka_unit_test(large_traces)};
    return RUN_TESTS(benchmarks, count, arguments);
}
