/* --group-by in the views that run once for each group, or sum their own rows: the groups add up. */
#include "base/map.h"
#include "tests/report/fixture.h"
#include "tests/trace/store/dump.h"

enum { THREADS = 6, STEP_PROBE = 1, INNER_PROBE };

/* A sample, and a call that lasts as long, with another inside it. */
static void take_step(TraceWriter *writer, TraceId thread, int64_t at_ms, int kind) {
    TraceId call = trace_add_call(writer, &(TraceCall){.probe = STEP_PROBE,
                                                       .thread = thread,
                                                       .start_ns = at_ms * MS,
                                                       .duration_ns = MS - 1000 + at_ms,
                                                       .callees_ns = 1000});
    trace_add_call(writer, &(TraceCall){.probe = INNER_PROBE,
                                        .thread = thread,
                                        .parent = call,
                                        .start_ns = at_ms * MS + 1,
                                        .duration_ns = 1000});
    const char *stack = kind ? "zip.dll!hash step main" : "parse step main";
    trace_add_sample(writer, &(TraceSample){at_ms * MS + 2000, MS, thread, fixture_stack(writer, stack),
                                            .call = call, .cpu = (uint16_t)(at_ms % 3), .has_cpu = true});
}

/* Three processes of two threads each. The second cc.exe reuses the first one's pid and tids. Thread N works
 * for 10 N ms, and the first of each process also waits N ms for a lock that the other holds. */
static int write_build(void **state) {
    (void)state;
    TraceWriter *writer = trace_writer_open(scratch_path("t.sonde"), NULL);
    for (const char *const *source = WORDS("samples", "waits", "calls", "aggregates"); *source; source++) {
        trace_add_source(writer, *source);
    }
    trace_set_meta_number(writer, "duration_ns", 600 * MS);
    int64_t calls = 0, total_ns = 0;
    for (int64_t n = 1; n < THREADS; n += 2) {
        uint32_t pid = n < 5 ? 10 : 20;
        int64_t at_ms = (n - 1) * 100 + 1;
        TraceId process = trace_start_process(
            writer,
            &(TraceProcess){.pid = pid, .path = n < 5 ? "cc.exe" : "link.exe", .start_ns = at_ms * MS});
        TraceId threads[] = {trace_start_thread(writer, process, pid + 1, at_ms * MS),
                             trace_start_thread(writer, process, pid + 2, at_ms * MS)};
        for (int64_t i = 0; i < 10 * (2 * n + 1); i++, calls++) {
            take_step(writer, threads[i >= 10 * n], at_ms + i, (int)(i % 2));
            total_ns += MS - 1000 + at_ms + i;
        }
        trace_add_wait(writer, &(TraceWait){.start_ns = (at_ms + 10 * n) * MS,
                                            .duration_ns = n * MS,
                                            .thread = threads[0],
                                            .waker = threads[1],
                                            .stack = fixture_stack(
                                                writer, "ntdll.dll!RtlEnterCriticalSection enter main"),
                                            .reason = "WrAlertByThreadId"});
        trace_end_thread(writer, threads[0], (at_ms + 150) * MS);
        trace_end_thread(writer, threads[1], (at_ms + 150) * MS);
        trace_end_process(writer, process, (at_ms + 150) * MS, 0);
    }
    TraceProbe probe = {.module = "game.exe", .status = "active", .calls = calls, .kept = calls};
    for (probe.id = STEP_PROBE; probe.id <= INNER_PROBE; probe.id++) {
        probe.function = probe.id == STEP_PROBE ? "step" : "inner";
        probe.total_ns = probe.id == STEP_PROBE ? total_ns : calls * 1000;
        probe.self_ns = probe.id == STEP_PROBE ? total_ns - calls * 1000 : calls * 1000;
        trace_add_probe(writer, &probe);
    }
    const char *stacks[] = {"ucrtbase.dll!malloc parse main", "ucrtbase.dll!calloc parse main", "grow main"};
    for (int i = 0; i < 3; i++) {
        trace_add_aggregate(writer,
                            &(TraceAggregate){"heap", "live", "sum", "bytes", NULL, STR(""),
                                              fixture_stack(writer, stacks[i]), 2, 100 << i, 1, 90 << i});
        trace_add_provider(writer, i ? "Kernel" : "Http", stacks[i], stacks[i], (uint64_t)10 << i);
    }
    return !trace_writer_finish(writer, NULL, NULL);
}

static int64_t sum_of(const char *lines) {
    int64_t sum = 0;
    for (Str rest = str_from(lines); rest.size;) {
        sum += strtoll(str_next(&rest, '\n').data, NULL, 10);
    }
    return sum;
}

static const char *next_word(Str *words) {
    Str word = str_next(words, ' ');
    return formatted("%.*s", STR_ARG(word));
}

/* A flag that is not needed is --native, which changes nothing here. */
static void check_adds_up(const char *view, const char *columns, const char *keys, const char *filter) {
    const char *flag = strcmp(view, "tree") == 0 ? "--calls" : "--native";
    const char *pruning = strcmp(view, "tree") == 0 ? "--min=0" : "--native";
    const char *whole = SONDE_OK("report", view, "t.sonde", flag, pruning, filter, "-n", "0", "--json").out;
    for (Str rest = str_from(keys); rest.size;) {
        const char *key = next_word(&rest);
        const char *groups =
            SONDE_OK("report", view, "t.sonde", flag, pruning, filter, "-n", "0", "--group-by", key, "--json")
                .out;
        for (Str names = str_from(columns); names.size;) {
            const char *column = next_word(&names);
            int64_t expected = sum_of(columns_at(whole, "$.rows", column));
            int64_t found = sum_of(columns_at(groups, "$.rows", column));
            if (expected == 0 || found != expected) {
                fail_msg("%s by %s, %s: %s adds up to %lld, not %lld", view, key, filter, column,
                         (long long)found, (long long)expected);
            }
        }
    }
}

#define OWNERS "thread process program"
#define OWNERS_AND_CPUS OWNERS " cpu program,cpu"

static void groups_add_up_to_the_whole(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"summary", "cpu_ns samples wait_ns calls", OWNERS},
        {"summary", "cpu_ns samples", "cpu cpu,thread"},
        {"probes", "calls total_ns self_ns kept", OWNERS " function,thread"},
        {"tree", "calls inclusive_ns exclusive_ns", OWNERS},
        {"locks", "total_ns waits", OWNERS " object,program"},
        {"path", "time_ns", OWNERS " function module,thread"},
        {"threads", "cpu_ns", OWNERS_AND_CPUS},
        {"threads", "wait_ns", OWNERS},
        {"processes", "cpu_ns", "program cpu program,cpu"},
        {"modules", "cpu_ns", OWNERS_AND_CPUS},
        {"aggregates", "count sum", "name key function module,stack"},
        {"providers", "records", "provider"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        check_adds_up(cases[i][0], cases[i][1], cases[i][2], "--native");
    }
    check_adds_up("summary", "cpu_ns", "thread cpu", "--from=205ms");
    check_adds_up("probes", "calls total_ns", "program", "--from=205ms");
    check_adds_up("locks", "total_ns", "thread", "--from=232ms");
    check_adds_up("summary", "cpu_ns calls", "process", "--process=cc");
    check_adds_up("summary", "cpu_ns", "program,cpu", "--exclude=hash");
}

static void keys_stand_in_front_and_reused_ids_stay_apart(void **state) {
    (void)state;
    assert_string_equal(
        COLUMNS("pid tid samples calls", "report", "summary", "t.sonde", "--group-by", "thread"),
        "20|22|60|120\n20|21|50|100\n10|12|40|80\n10|11|30|60\n10|12|20|40\n10|11|10|20");
    assert_string_equal(
        COLUMNS("program samples wait_ns exit_code", "report", "summary", "t.sonde", "--group-by", "program"),
        "link.exe|110|5000000|ABSENT\ncc.exe|100|4000000|ABSENT");
    assert_string_equal(
        COLUMNS("wait_ns calls", "report", "summary", "t.sonde", "--group-by", "cpu", "-n", "1"),
        "NULL|NULL");
    assert_string_equal(COLUMNS("program threads", "report", "threads", "t.sonde", "--group-by", "program"),
                        "link.exe|2\ncc.exe|4");
    assert_string_equal(
        COLUMNS("function sum max", "report", "aggregates", "t.sonde", "--group-by", "function"),
        "grow|400|360\nparse|300|180");
    assert_string_equal(
        COLUMNS("program waits total_ns", "report", "locks", "t.sonde", "--group-by", "program"),
        "link.exe|1|5000000\ncc.exe|2|4000000");
    assert_contains(SONDE_OK("report", "locks", "t.sonde", "--group-by", "process", "--csv").out,
                    "process,pid,total_ns,waits,max_ns,kind,");
    assert_contains(SONDE_OK("report", "probes", "t.sonde", "--group-by", "thread").out,
                    "--function step --process 20 --thread 22");
}

static void the_limit_counts_the_rows_of_all_groups(void **state) {
    (void)state;
    const char *json =
        SONDE_OK("report", "probes", "t.sonde", "--group-by", "thread", "-n", "2", "--json").out;
    assert_string_equal(columns_at(json, "$.rows", "tid function calls"), "22|step|60\n21|step|50");
    assert_string_equal(json_at(json, "$.omitted"), "10");
    assert_string_equal(COLUMNS("tid calls", "report", "probes", "t.sonde", "--group-by", "thread", "--where",
                                "function=inner", "--sort", "calls:asc", "-n", "1"),
                        "11|10");
    assert_contains(
        SONDE_OK("report", "tree", "t.sonde", "--calls", "--min=0", "--group-by", "thread", "-n", "3").out,
        "4 quieter groups");
    assert_string_equal(
        COLUMNS("trace program", "report", "summary", "t.*", "--group-by", "program", "-n", "1"),
        "t.sonde|link.exe");
}

static void each_group_has_its_own_findings_and_slowest_call(void **state) {
    (void)state;
    assert_string_equal(COLUMNS("kind function cost_ns", "report", "why", "t.sonde", "--group-by", "program",
                                "--where", "program=cc.exe"),
                        COLUMNS("kind function cost_ns", "report", "why", "t.sonde", "--process", "cc"));
    assert_contains(COLUMNS("program function", "report", "why", "t.sonde", "--group-by", "program"),
                    "link.exe|parse");
    assert_string_equal(COLUMNS("program call_id", "report", "explain", "t.sonde", "--group-by", "program",
                                "--where", "kind=call"),
                        "link.exe|419\ncc.exe|199");
    assert_string_equal(COLUMNS("tid call_id", "report", "explain", "t.sonde", "--group-by", "thread",
                                "--call", "1", "--all-threads", "--where", "kind=call"),
                        "11|1");
    assert_string_equal(
        COLUMNS("cpu", "report", "timeline", "t.sonde", "--group-by", "cpu", "--where", "state=waiting"), "");
    assert_string_equal(COLUMNS("program duration_ns", "report", "timeline", "t.sonde", "--group-by",
                                "program", "--where", "state=waiting", "-n", "0"),
                        "link.exe|5000000\ncc.exe|3000000\ncc.exe|1000000");
}

static void a_key_that_cannot_apply_is_refused_with_those_that_can(void **state) {
    (void)state;
    for (const char *const *view = WORDS("why", "probes", "explain", "locks", "path"); *view; view++) {
        assert_contains(expect_status(SONDE("report", *view, "t.sonde", "--group-by", "thread,cpu"), 2).err,
                        "thread, process, program");
    }
    assert_contains(expect_status(SONDE("report", "tree", "t.sonde", "--calls", "--group-by", "path"), 2).err,
                    "--label FIELD");
    assert_contains(expect_status(SONDE("report", "aggregates", "t.sonde", "--group-by", "thread"), 2).err,
                    "takes: name, key");
    fixture_write("game.sonde");
    assert_string_equal(COLUMNS("cpu", "report", "summary", "game.sonde", "--group-by", "cpu"), "NULL");
    assert_contains(SONDE_OK("report", "modules", "game.sonde", "--group-by", "cpu").out, "is not known");
}

static void a_trace_of_format_1_is_divided_too(void **state) {
    (void)state;
    assert_true(dump_restore("past_max_calls", scratch_path("old.sonde"), 0));
    assert_int_equal(
        sum_of(COLUMNS("kept", "report", "probes", "old.sonde", "--group-by", "thread", "-n", "0")),
        query_integer("old.sonde", "SELECT count(*) FROM calls"));
    assert_string_equal(COLUMNS("calls", "report", "probes", "old.sonde", "--group-by", "thread",
                                "--function", "read_setting"),
                        "NULL");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(groups_add_up_to_the_whole, write_build),
        cmocka_unit_test_setup(keys_stand_in_front_and_reused_ids_stay_apart, write_build),
        cmocka_unit_test_setup(the_limit_counts_the_rows_of_all_groups, write_build),
        cmocka_unit_test_setup(each_group_has_its_own_findings_and_slowest_call, write_build),
        cmocka_unit_test_setup(a_key_that_cannot_apply_is_refused_with_those_that_can, write_build),
        cmocka_unit_test(a_trace_of_format_1_is_divided_too),
    };
    return RUN_TESTS(tests, count, arguments);
}
