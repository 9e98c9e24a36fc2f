/* Reading symbols: against other readers on python311.pdb, and against itself on a PDB ten times as large.
 * Every figure is the wall time of a whole process, with the files in the page cache. */
#include "base/file.h"
#include "base/map.h"
#include "base/system.h"
#include "symbols/pe/pe.h"
#include "tests/bench/bench.h"
#include "tests/bench/symbols/generated_dll.h"

enum { ROUNDS = 15, PEER_ROUNDS = 3, ADDRESSES = 10000, GROWTH = 10 };

static const char *random_addresses(const char *path) {
    ByteSpan file = {0};
    PeImage image;
    assert_true(file_map(path, &file, NULL) && pe_open(&image, file, PE_LAYOUT_FILE, NULL));
    PeSection code = pe_section(&image, 0);
    Text text = {0};
    for (uint64_t i = 0; i < ADDRESSES; i++) {
        text_printf(&text, "0x%x\n", code.rva + (uint32_t)(hash_mix(i, 5) % code.size));
    }
    file_unmap(&file);
    return text.data;
}

static double symbolize_ms(const char *image, const char *addresses) {
    return bench_run_ms(WORDS(sonde_path(), "symbolize", "--in", image, "--csv"), addresses);
}

static void against_llvm(const char *image) {
    const char *addresses = random_addresses(image);
    Rounds ours = {0}, theirs = {0};
    for (int round = 0; round < ROUNDS; round++) {
        rounds_add(&ours, symbolize_ms(image, addresses));
        if (round % (ROUNDS / PEER_ROUNDS) == 0) {
            rounds_add(
                &theirs,
                bench_run_ms(WORDS("llvm-symbolizer-19", "--relative-address", "--obj", image), addresses));
        }
    }
    bench_row("10,000 addresses, with lines and inlined frames", &ours, "llvm-symbolizer 19", &theirs, "ms",
              "at most 0.05x");
}

/* The example collects each function's name, address and size, which is what --brief prints. */
static void against_raw_pdb(const char *image, const char *pdb) {
    Arena arena = {0};
    const char *peer = system_variable(&arena, "SONDE_RAW_PDB");
    Rounds ours = {0}, theirs = {0};
    for (int round = 0; round < ROUNDS; round++) {
        rounds_add(&ours, bench_run_ms(WORDS(sonde_path(), "functions", "*", "--in", image, "--brief",
                                             "--limit", "0", "--csv"),
                                       NULL));
        if (peer) {
            rounds_add(&theirs, bench_run_ms(WORDS(peer, pdb), NULL));
        }
    }
    if (peer) {
        bench_row("list every function", &ours, "raw_pdb's example", &theirs, "ms", "at most 1x");
    } else {
        bench_row_alone("list every function", &ours, "ms",
                        "set SONDE_RAW_PDB to raw_pdb's example, built to run ExampleFunctionSymbols alone");
    }
    arena_free(&arena);
}

static double one_function_ms(const char *name, const char *image) {
    return bench_run_ms(WORDS(sonde_path(), "functions", name, "--in", image), NULL);
}

static double one_function_on_windows_ms(const char *name, const char *image) {
    return bench_run_ms(WORDS("wine", built_target("../bin/sonde.exe"), "functions", name, "--in", image),
                        NULL);
}

static double lookup_ms(const char *name, const char *image) {
    return bench_run_ms(WORDS(sonde_path(), "functions", name, "--in", image, "--brief"), NULL);
}

static void against_a_larger_pdb(const char *image, const char *pdb) {
    const char *large = generate_dll("large", GROWTH * file_info(pdb).size);
    const char *addresses = random_addresses(image);
    const char *large_addresses = random_addresses(large);
    Rounds lookup = {0}, lookup_large = {0}, one = {0}, one_large = {0}, many = {0}, many_large = {0};
    Rounds windows = {0}, windows_large = {0};
    for (int round = 0; round < ROUNDS; round++) {
        rounds_add(&lookup, lookup_ms("math_factorial", image));
        rounds_add(&lookup_large, lookup_ms(GENERATED_FUNCTION, large));
        rounds_add(&one, one_function_ms("math_factorial", image));
        rounds_add(&one_large, one_function_ms(GENERATED_FUNCTION, large));
        rounds_add(&windows, one_function_on_windows_ms("math_factorial", image));
        rounds_add(&windows_large, one_function_on_windows_ms(GENERATED_FUNCTION, large));
        rounds_add(&many, symbolize_ms(image, addresses));
        rounds_add(&many_large, symbolize_ms(large, large_addresses));
    }
    bench_row("resolve one function, PDB ten times as large", &lookup_large, "python311.pdb", &lookup, "ms",
              "at most 2x");
    /* Those two search all the code for branches, and every unit's list of what it inlined. */
    bench_row("the same with its inlined sites and entry check", &one_large, "python311.pdb", &one, "ms",
              "at most 2x");
    bench_row("the same by sonde.exe", &windows_large, "python311.pdb", &windows, "ms", "at most 2x");
    bench_row("10,000 addresses, PDB ten times as large", &many_large, "python311.pdb", &many, "ms",
              "at most 10x");
}

int main(int count, char **arguments) {
    support_start(count, arguments);
    const char *image = outside_path("cpython/python311.dll");
    const char *pdb = outside_path("cpython/python311.pdb");
    bench_section("Symbols");
    against_llvm(image);
    against_raw_pdb(image, pdb);
    against_a_larger_pdb(image, pdb);
    return support_finish(0);
}
