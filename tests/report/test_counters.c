/* `report counters` on a generated .etl whose counter values are known. Its addresses are in sampled.exe. */
#include "base/file.h"
#include "symbols/pe/pe.h"
#include "tests/support/support.h"
#include "tests/trace/etl/etl_builder.h"

#include <sqlite3.h>

enum { PID = 100, FIRST_TID = 104, SECOND_TID = 108, LLC_MISSES = 29, BRANCHES = 6, BRANCH_MISSES = 11 };
#define BASE UINT64_C(0x140000000)

typedef struct {
    EtlBuilder *etl;
    uint64_t time, paint, nap, main;
} Recording;

static void move_on(Recording *recording, uint32_t tid) {
    build_at(recording->etl, recording->time += 100, 0, PID, tid);
}

static uint64_t address_of(const PeImage *image, Str name) {
    PeExport found;
    assert_true(pe_find_export(image, name, &found));
    return BASE + found.rva;
}

static void add_program(Recording *recording) {
    const char *path = built_target("sampled.exe");
    Arena arena = {0};
    ByteSpan bytes;
    PeImage image;
    assert_true(file_map(path, &bytes, NULL) && pe_open(&image, bytes, PE_LAYOUT_FILE, NULL));
    ModuleIdentity identity = pe_identity(&image, &arena, path);
    move_on(recording, FIRST_TID);
    build_process(recording->etl, BUILD_START, PID, 4, "sampled.exe", "sampled.exe", 0);
    build_thread(recording->etl, BUILD_START, PID, FIRST_TID, "first");
    build_thread(recording->etl, BUILD_START, PID, SECOND_TID, "second");
    build_image(recording->etl, BUILD_START, PID, BASE, &identity);
    recording->paint = address_of(&image, STR("paint"));
    recording->nap = address_of(&image, STR("nap"));
    recording->main = address_of(&image, STR("main"));
    file_unmap(&bytes);
    arena_free(&arena);
}

static void add_samples(Recording *recording, uint64_t address, uint16_t source, int count) {
    while (count-- > 0) {
        move_on(recording, FIRST_TID);
        source ? build_counter_sample(recording->etl, FIRST_TID, address, source)
               : build_sample(recording->etl, FIRST_TID, address, 0);
    }
}

/* The first thread runs twice, for 6,000 cycles and 2,000 instructions in all; the second for 1,000 and
 * 2,000. */
static void add_switches(Recording *recording) {
    const uint32_t tids[] = {0, FIRST_TID, SECOND_TID, FIRST_TID, 0};
    const uint64_t totals[][2] = {{500, 500}, {4500, 2000}, {5500, 4000}, {7500, 4500}};
    build_counter_names(recording->etl, (const char *const[]){"TotalCycles", "InstructionRetired"}, 2);
    for (size_t i = 0; i < COUNT_OF(totals); i++) {
        move_on(recording, tids[i]);
        build_switch(recording->etl, tids[i + 1], tids[i], BUILD_STATE_READY, 0, totals[i], 2);
    }
}

/* A loop in main whose turn is 10 branches: 3 calls of paint, 1 of nap, their returns, and 2 jumps. */
static void add_branch_records(Recording *recording) {
    const uint64_t from = recording->main + 8, paint = recording->paint;
    const uint64_t turn[] = {from, paint, from, paint,          from, recording->main,
                             from, paint, from, recording->nap, from, recording->main};
    for (int i = 0; i < 5; i++) {
        add_samples(recording, recording->main, BRANCHES, 1);
        build_last_branches(recording->etl, PID, FIRST_TID, turn, COUNT_OF(turn) / 2);
    }
}

static void make_trace(void) {
    Recording recording = {.etl = build_etl(scratch_path("known.etl"), &(EtlSettings){.start = 1000}),
                           .time = 1000};
    add_program(&recording);
    build_interval(recording.etl, 0, 10000, "Timer");
    build_interval(recording.etl, LLC_MISSES, 10000, "LLCMisses");
    build_interval(recording.etl, BRANCH_MISSES, 5000, "BranchMispredictions");
    build_interval(recording.etl, BRANCHES, 100000, "BranchInstructions");
    add_samples(&recording, recording.paint, 0, 20);
    add_samples(&recording, recording.paint, LLC_MISSES, 7);
    add_samples(&recording, recording.nap, 0, 1);
    add_samples(&recording, recording.nap, LLC_MISSES, 3);
    add_samples(&recording, recording.nap, BRANCH_MISSES, 4);
    add_switches(&recording);
    add_branch_records(&recording);
    build_finish(recording.etl);
    SONDE_OK("import", "known.etl", "-o", "known.sonde");
}

static const char *report(const char *flag, const char *value) {
    if (!file_exists(scratch_path("known.sonde"))) {
        make_trace();
    }
    return SONDE_OK("report", "counters", "known.sonde", "--json", flag, value).out;
}

/* The named values of one row, with spaces between. */
static const char *cells(const char *json, const char *row, const char *const *keys) {
    const char *text = json_at(json, formatted("$.%s.%s", row, *keys));
    while (*++keys) {
        text = formatted("%s %s", text, json_at(json, formatted("$.%s.%s", row, *keys)));
    }
    return text;
}

static void events_are_given_for_each_function_and_line(void **state) {
    (void)state;
    const char *const *keys = WORDS("function", "llc_misses", "branch_misses", "cpu_ns");
    const char *json = report(NULL, NULL);
    assert_string_equal(cells(json, "rows[0]", keys), "paint 70000 0 20000000");
    assert_string_equal(cells(json, "rows[1]", keys), "nap 30000 20000 1000000");
    assert_contains(json, "no estimate of the wait for memory");
    assert_string_equal(json_at(report("--counter", "branch-misses"), "$.rows[0].function"), "nap");
    assert_string_equal(
        json_at(SONDE_OK("report", "top", "known.sonde", "--counter", "llc-misses", "--json").out,
                "$.rows[0].function"),
        "paint");
    assert_contains(json_at(report("--group-by", "line"), "$.rows[0].file"), "sampled.c");
    assert_contains(expect_status(SONDE("report", "counters", "known.sonde", "--counter", "cycles"), 2).err,
                    "LLCMisses");
}

static void cycles_per_instruction_are_given_for_each_thread_and_process(void **state) {
    (void)state;
    const char *json = report(NULL, NULL);
    const char *const *keys = WORDS("thread", "cpi", "cycles", "instructions");
    assert_string_equal(cells(json, "threads.rows[0]", keys), "first 3 6000 2000");
    assert_string_equal(cells(json, "threads.rows[1]", keys), "second 0.5 1000 2000");
    assert_string_equal(cells(report("--group-by", "process"), "rows[0]", WORDS("process", "cpi")),
                        "sampled.exe 1.75");
}

static void several_keys_divide_the_events(void **state) {
    (void)state;
    const char *json = report("--group-by", "thread,function,program");
    const char *const *keys = WORDS("program", "tid", "function", "llc_misses");
    assert_string_equal(cells(json, "rows[0]", keys), "sampled.exe 104 paint 70000");
    assert_string_equal(cells(json, "rows[1]", keys), "sampled.exe 104 nap 30000");
    assert_string_equal(
        cells(report("--group-by", "program,thread"), "rows[1]", WORDS("program", "tid", "cpi")),
        "sampled.exe 108 0.5");
}

/* Only nap has branch misses, though paint has nearly all the CPU time. */
static void exports_are_weighed_by_a_counter(void **state) {
    (void)state;
    report(NULL, NULL);
    for (const char *const *format = WORDS("folded", "html", "svg", "speedscope", "chrome", "firefox");
         *format; format++) {
        const char *out =
            SONDE_OK("export", "known.sonde", "--as", *format, "-o", "-", "--counter", "branch-misses").out;
        bool is_folded = strcmp(*format, "folded") == 0;
        assert_contains(out, is_folded ? "nap 20000\n" : "\"nap\"");
        assert_lacks(out, is_folded ? "paint" : "\"paint\"");
    }
}

static void calls_are_estimated_from_branch_records(void **state) {
    (void)state;
    const char *json = report("--group-by", "callee");
    const char *const *keys = WORDS("function", "calls", "seen");
    assert_string_equal(cells(json, "rows[0]", keys), "paint 150000 15");
    assert_string_equal(cells(json, "rows[1]", keys), "nap 50000 5");
    assert_lacks(json, "\"main\"");
    assert_string_equal(
        cells(report("--group-by", "callee,program"), "rows[0]", WORDS("program", "function", "calls")),
        "sampled.exe paint 150000");
}

static void the_wait_for_memory_is_capped_at_the_cpu_time(void **state) {
    (void)state;
    report(NULL, NULL);
    sqlite3 *database;
    assert_int_equal(sqlite3_open(scratch_path("known.sonde"), &database), SQLITE_OK);
    assert_int_equal(
        sqlite3_exec(database, "INSERT INTO t_meta VALUES('memory_latency_ns', '80.0')", NULL, NULL, NULL),
        SQLITE_OK);
    sqlite3_close(database);
    const char *json = report(NULL, NULL);
    assert_string_equal(json_at(json, "$.rows[0].memory_wait_ns"), "5600000");
    assert_string_equal(json_at(json, "$.rows[1].memory_wait_ns"), "1000000");
    assert_contains(json, "TLB misses");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_are_given_for_each_function_and_line),
        cmocka_unit_test(cycles_per_instruction_are_given_for_each_thread_and_process),
        cmocka_unit_test(several_keys_divide_the_events),
        cmocka_unit_test(exports_are_weighed_by_a_counter),
        cmocka_unit_test(calls_are_estimated_from_branch_records),
        cmocka_unit_test(the_wait_for_memory_is_capped_at_the_cpu_time),
    };
    return RUN_TESTS(tests, count, arguments);
}
