/* Several --group-by keys in each view and export, the tree of processes, and the totals by stack. */
#include "base/map.h"
#include "tests/report/fixture.h"

static TraceId start(TraceWriter *writer, uint32_t pid, uint32_t parent, const char *path, int64_t at_ms) {
    TraceProcess process = {.pid = pid, .parent_pid = parent, .path = path, .start_ns = at_ms * MS};
    return trace_start_thread(writer, trace_start_process(writer, &process), pid + 1, at_ms * MS);
}

static void run_for(TraceWriter *writer, TraceId thread, uint16_t cpu, int ms, const char *stack) {
    for (int i = 0; i < ms; i++) {
        trace_add_sample(writer, &(TraceSample){(100 + i) * MS, MS, thread, fixture_stack(writer, stack),
                                                .cpu = cpu, .has_cpu = true});
    }
    trace_add_file_io(writer, &(TraceFileIo){.time_ns = 100 * MS,
                                             .bytes = ms,
                                             .thread = thread,
                                             .op = "read",
                                             .path = "a.h",
                                             .stack = fixture_stack(writer, stack)});
}

/* make starts a shell and a linker, and the shell two compilers. `orphan` names a parent whose pid was
 * reused. */
static int write_build(void **state) {
    (void)state;
    TraceWriter *writer = trace_writer_open(scratch_path("build.sonde"), NULL);
    trace_add_source(writer, "samples");
    trace_add_source(writer, "processes");
    trace_add_source(writer, "file_io");
    run_for(writer, start(writer, 10, 2, "make.exe", 1), 0, 1, "main");
    run_for(writer, start(writer, 90, 60, "orphan.exe", 2), 0, 2, "main");
    start(writer, 20, 10, "sh.exe", 3);
    run_for(writer, start(writer, 60, 10, "link.exe", 4), 1, 50, "zip.dll!hash merge main");
    TraceId compiler = start(writer, 30, 20, "cc.exe", 5);
    run_for(writer, compiler, 0, 30, "zip.dll!hash parse main");
    run_for(writer, compiler, 1, 10, "emit generate main");
    run_for(writer, start(writer, 40, 20, "cc.exe", 6), 1, 20, "zip.dll!hash parse main");
    return !trace_writer_finish(writer, NULL, NULL);
}

static void top_groups_by_processor_and_by_any_keys(void **state) {
    (void)state;
    assert_string_equal(COLUMNS("cpu samples", "report", "top", "build.sonde", "--group-by", "cpu"),
                        "1|80\n0|33");
    assert_string_equal(
        COLUMNS("cpu program module samples", "report", "top", "build.sonde", "--group-by",
                "program,cpu,module", "-n", "4"),
        "1|link.exe|zip.dll|50\n0|cc.exe|zip.dll|30\n1|cc.exe|zip.dll|20\n1|cc.exe|game.exe|10");
    assert_string_equal(COLUMNS("function tag samples threads", "report", "top", "build.sonde", "--group-by",
                                "tag,file,function", "-n", "1"),
                        "hash|NULL|100|3");
    assert_contains(
        expect_status(SONDE("report", "tree", "build.sonde", "--group-by", "cpu", "--waits"), 2).err,
        "Only samples");
    fixture_write("game.sonde");
    assert_string_equal(COLUMNS("cpu", "report", "top", "game.sonde", "--group-by", "cpu"), "NULL");
    assert_contains(SONDE_OK("report", "top", "game.sonde", "--group-by", "cpu").out, "is not known");
}

static void event_views_and_calls_take_several_keys(void **state) {
    (void)state;
    assert_string_equal(COLUMNS("program path bytes", "report", "files", "build.sonde", "--group-by",
                                "program,path", "--sort", "bytes", "-n", "2"),
                        "cc.exe|a.h|60\nlink.exe|a.h|50");
    assert_string_equal(COLUMNS("pid tid module bytes", "report", "files", "build.sonde", "--group-by",
                                "thread, process,module", "--process", "30", "--sort", "bytes"),
                        "30|31|zip.dll|30\n30|31|game.exe|10");
    fixture_write("calls.sonde");
    assert_string_equal(COLUMNS("program process calls", "report", "calls", "calls.sonde", "--group-by",
                                "program,process", "--function", "frame"),
                        "game.exe|100|10");
    assert_contains(
        expect_status(SONDE("report", "gc", "calls.sonde", "--group-by", "generation,type"), 2).err,
        "at once");
}

static void a_tree_has_a_level_for_each_key(void **state) {
    (void)state;
    assert_string_equal(
        COLUMNS("depth function samples", "report", "tree", "build.sonde", "--group-by", "program,cpu,module",
                "--process", "cc", "--min", "0"),
        "0|cc.exe|60\n1|CPU 0|30\n2|game.exe|30\n3|zip.dll|30\n1|CPU 1|30\n2|game.exe|30\n3|zip.dll|20");
    assert_string_equal(
        COLUMNS("function samples", "report", "tree", "build.sonde", "--group-by", "process", "--function",
                "parse", "--min", "0"),
        "cc.exe (process 30)|30\nparse|30\nhash|30\ncc.exe (process 40)|20\nparse|20\nhash|20");
}

static void callers_and_callees_stand_below_the_keys(void **state) {
    (void)state;
    const char *columns = "depth function samples";
    assert_string_equal(COLUMNS(columns, "report", "callers", "build.sonde", "--function", "hash",
                                "--group-by", "cpu,program"),
                        "0|CPU 1|70\n1|link.exe|50\n2|merge|50\n1|cc.exe|20\n2|parse|20\n0|CPU "
                        "0|30\n1|cc.exe|30\n2|parse|30");
    assert_string_equal(COLUMNS(columns, "report", "callees", "build.sonde", "--function", "main",
                                "--group-by", "program", "--process", "cc"),
                        "0|cc.exe|60\n1|parse|50\n1|generate|10");
    assert_string_equal(COLUMNS(columns, "report", "callees", "build.sonde", "--function", "main",
                                "--group-by", "module", "--depth", "2"),
                        "0|game.exe|110\n1|zip.dll|100");
}

static void recursion_counts_once_among_merged_callees(void **state) {
    (void)state;
    TraceWriter *writer = fixture_begin("deep.sonde");
    run_for(writer, fixture_thread(writer, 1), 0, 5, "leaf walk walk walk main");
    fixture_end(writer);
    assert_string_equal(COLUMNS("function inclusive_ns exclusive_ns", "report", "callees", "deep.sonde",
                                "--function", "walk", "--group-by", "module"),
                        "game.exe|5000000|5000000");
}

static void lines_are_divided_by_the_keys(void **state) {
    (void)state;
    TraceWriter *writer = fixture_begin("lines.sonde");
    run_for(writer, fixture_thread(writer, 1), 0, 2, "draw:10 main:3");
    run_for(writer, fixture_thread(writer, 1), 1, 3, "draw:20 main:3");
    run_for(writer, fixture_thread(writer, 2), 1, 7, "draw:10 main:3");
    fixture_end(writer);
    assert_string_equal(COLUMNS("tid cpu line exclusive_ns", "report", "lines", "lines.sonde", "--group-by",
                                "thread,cpu", "-n", "3"),
                        "2|1|10|7000000\n1|1|20|3000000\n1|0|10|2000000");
    assert_string_equal(COLUMNS("tid line inclusive_ns", "report", "lines", "lines.sonde", "--group-by",
                                "thread", "--function", "draw"),
                        "2|10|7000000\n1|10|2000000\n1|20|3000000");
}

/* The ids differ from run to run. Time moves between two programs, so no function's total changes. */
static void write_run(const char *name, uint32_t pid, int compiling_ms) {
    TraceWriter *writer = trace_writer_open(scratch_path(name), NULL);
    trace_add_source(writer, "samples");
    run_for(writer, start(writer, pid, 2, "cc.exe", 1), 0, compiling_ms, "zip.dll!hash main");
    run_for(writer, start(writer, pid + 10, 2, "link.exe", 1), 1, 1500 - compiling_ms, "zip.dll!hash main");
    assert_true(trace_writer_finish(writer, NULL, NULL));
}

static void diff_pairs_the_keys_by_name(void **state) {
    (void)state;
    write_run("before.sonde", 100, 500);
    write_run("after.sonde", 200, 1000);
    assert_string_equal(COLUMNS("verdict", "diff", "before.sonde", "after.sonde"), "");
    assert_string_equal(
        COLUMNS("verdict", "diff", "before.sonde", "after.sonde", "--group-by", "module,file,tag"), "");
    assert_string_equal(COLUMNS("verdict program module function delta_ns", "diff", "before.sonde",
                                "after.sonde", "--group-by", "process,function"),
                        "slower|cc.exe|zip.dll|hash|500000000\nfaster|link.exe|zip.dll|hash|-500000000");
    assert_string_equal(
        COLUMNS("verdict program thread cpu module function", "diff", "before.sonde", "after.sonde",
                "--group-by", "thread,cpu"),
        "slower|cc.exe|(first thread)|0|NULL|NULL\nfaster|link.exe|(first thread)|1|NULL|NULL");
    expect_status(
        SONDE("diff", "before.sonde", "after.sonde", "--group-by", "program,module", "--fail-above", "10%"),
        3);
    const char *picture = SONDE_OK("diff", "before.sonde", "after.sonde", "--group-by", "thread,module",
                                   "--as", "svg", "-o", "-")
                              .out;
    assert_contains(picture, "\"cc.exe: (first thread)\"");
    assert_lacks(picture, "\"hash\"");
}

static void every_export_takes_the_keys(void **state) {
    (void)state;
    assert_string_equal(SONDE_OK("export", "build.sonde", "--as", "folded", "-o", "-", "--group-by",
                                 "cpu,thread,module", "--process", "cc")
                            .out,
                        "CPU 0;cc.exe (thread 31);game.exe;zip.dll 30\nCPU 1;cc.exe (thread 31);game.exe "
                        "10\nCPU 1;cc.exe (thread 41);game.exe;zip.dll 20\n");
    for (const char *const *format = WORDS("html", "svg", "speedscope", "chrome", "firefox"); *format;
         format++) {
        assert_contains(
            SONDE_OK("export", "build.sonde", "--as", *format, "-o", "-", "--group-by", "cpu").out,
            "\"CPU 1\"");
        const char *sliced = SONDE_OK("export", "build.sonde", "--as", *format, "-o", "-", "--exclude",
                                      "gen*", "--fold", "zip!*")
                                 .out;
        assert_contains(sliced, "\"parse\"");
        assert_lacks(sliced, "\"emit\"");
        assert_lacks(sliced, "\"hash\"");
    }
}

static void processes_are_a_tree(void **state) {
    (void)state;
    assert_string_equal(
        COLUMNS("depth pid family_cpu_ns", "report", "processes", "build.sonde"),
        "0|10|111000000\n1|20|60000000\n2|30|40000000\n2|40|20000000\n1|60|50000000\n0|90|2000000");
    assert_contains(SONDE_OK("report", "processes", "build.sonde").out, "| +-cc.exe");
    assert_string_equal(COLUMNS("depth pid", "report", "processes", "build.sonde", "-n", "2"), "0|60\n0|30");
    assert_string_equal(COLUMNS("pid", "report", "processes", "build.sonde", "--sort", "cpu", "-n", "3"),
                        "60\n30\n40");
    assert_string_equal(COLUMNS("program processes cpu_ns", "report", "processes", "build.sonde",
                                "--group-by", "program", "-n", "2"),
                        "cc.exe|2|60000000\nlink.exe|1|50000000");
}

static void processes_that_name_each_other_are_all_listed(void **state) {
    (void)state;
    TraceWriter *writer = trace_writer_open(scratch_path("ring.sonde"), NULL);
    start(writer, 10, 20, "a.exe", 0);
    start(writer, 20, 10, "b.exe", 0);
    start(writer, 30, 30, "c.exe", 0);
    assert_true(trace_writer_finish(writer, NULL, NULL));
    assert_string_equal(COLUMNS("depth pid", "report", "processes", "ring.sonde"), "0|20\n1|10\n0|30");
}

/* On 150 threads, which take three words of bits. */
static void totals_by_stack_give_what_the_samples_give(void **state) {
    (void)state;
    static const char *const stacks[] = {"a main",           "b a main", "a b a main",
                                         "zip.dll!c b main", "main",     NULL};
    for (const char *const *name = WORDS("summed.sonde", "plain.sonde"); *name; name++) {
        TraceWriter *writer = fixture_begin(*name);
        for (uint64_t i = 0; i < 5000; i++) {
            uint64_t kind = hash_mix(i, 1) % COUNT_OF(stacks), tid = 1 + hash_mix(i, 2) % (25 + 25 * kind);
            trace_add_sample(
                writer, &(TraceSample){
                            (int64_t)(hash_mix(i, 3) % 9000) * MS, (int64_t)(hash_mix(i, 4) % MS),
                            fixture_thread(writer, (uint32_t)tid),
                            .stack = kind + 1 < COUNT_OF(stacks) ? fixture_stack(writer, stacks[kind]) : 0});
        }
        fixture_end(writer);
    }
    assert_int_equal(query_integer("summed.sonde", "SELECT sum(samples) FROM t_sample_total"), 5000);
    fixture_alter("plain.sonde", "DELETE FROM t_sample_total");
    const char *const *filters[] = {
        WORDS("--limit", "0"), WORDS("--function", "b"),      WORDS("--exclude", "zip!*"),
        WORDS("--fold", "a"),  WORDS("--group-by", "module"), WORDS("--thread", "7"),
        WORDS("--to", "2s")};
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        const char *columns =
            "function module exclusive_ns inclusive_ns samples threads first_ns last_ns depth";
        assert_string_equal(COLUMNS(columns, "report", "top", "summed.sonde", filters[i][0], filters[i][1]),
                            COLUMNS(columns, "report", "top", "plain.sonde", filters[i][0], filters[i][1]));
    }
    assert_string_equal(
        COLUMNS("threads", "report", "top", "summed.sonde", "--function", "c"),
        query_text("summed.sonde", "SELECT count(DISTINCT tid) FROM samples WHERE function = 'c'"));
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(top_groups_by_processor_and_by_any_keys, write_build),
        cmocka_unit_test_setup(event_views_and_calls_take_several_keys, write_build),
        cmocka_unit_test_setup(a_tree_has_a_level_for_each_key, write_build),
        cmocka_unit_test_setup(callers_and_callees_stand_below_the_keys, write_build),
        cmocka_unit_test(recursion_counts_once_among_merged_callees),
        cmocka_unit_test(lines_are_divided_by_the_keys),
        cmocka_unit_test(diff_pairs_the_keys_by_name),
        cmocka_unit_test_setup(every_export_takes_the_keys, write_build),
        cmocka_unit_test_setup(processes_are_a_tree, write_build),
        cmocka_unit_test(processes_that_name_each_other_are_all_listed),
        cmocka_unit_test(totals_by_stack_give_what_the_samples_give),
    };
    return RUN_TESTS(tests, count, arguments);
}
