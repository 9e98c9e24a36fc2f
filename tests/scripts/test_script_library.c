/* The bundled scripts, but for `files` and `allocations`, against a program with known answers, and the 600
 * opens of CPython. */
#include "base/memory.h"
#include "scripts/bundled.h"
#include "tests/scripts/recording.h"
#include "tests/support/c_runtime.h"

static Run record_bundled(const char *name, const char *setting) {
    return record_cleanly(name, setting, built_target("script_everyday.exe"), name);
}

static void locks(void **state) {
    (void)state;
    record_bundled("locks", "least=0");
    assert_string_equal(by_function("blocked_at_ns", "enter_section", "key, count"), "critical section|1");
    assert_string_equal(by_function("blocked_at_ns", "enter_own_section", "key"), "");
    assert_string_equal(by_function("blocked_at_ns", "take_slim_lock", "key, count"), "SRW lock|1");
    assert_string_equal(by_function("blocked_at_ns", "nap", "key, sum(count), sum(sum) > 20e6"), "sleep|2|1");
    assert_string_equal(by_function("blocked_at_ns", "wait_in_vain", "key, count, sum > 10e6"), "wait|1|1");
}

static void locks_leave_an_idle_thread_idle(void **state) {
    (void)state;
    SONDE_OK("record", "--force", "-o", TRACE, "-s", "locks", "-p", "work_slowly", "--",
             built_target("script_everyday.exe"), "idlers");
    assert_string_equal(by_function("blocked_at_ns", "doze", "key, count"), "sleep|1");
    const char *waits = SONDE_OK("report", "waits", TRACE, "--csv", "--limit", "0").out;
    assert_contains(waits, "work_slowly");
    assert_lacks(waits, "doze");
    assert_contains(SONDE_OK("report", "waits", TRACE, "--csv", "--limit", "0", "--idle").out, "doze");
}

static void exceptions(void **state) {
    (void)state;
    const char *printed =
        record_cleanly("exceptions", NULL, built_target("script_everyday.exe"), "exceptions").err;
    assert_contains(printed, "  parse (everyday.cpp:");
    assert_contains(printed, "  follow_null (everyday.cpp:");
    assert_string_equal(
        aggregate("exceptions", "count"),
        "0xe0001234|1\naccess violation|2\nconst char *|1\ndisk::full_error|1\njson::parse_error|5");
    assert_string_equal(by_function("thrown_by", "parse", "key, sum(count)"), "json::parse_error|5");
    assert_string_equal(by_function("thrown_by", "follow_null", "key, sum(count)"), "access violation|2");
    assert_string_equal(by_function("thrown_by", "main", "sum(count) >= 8"), "1");
}

static void registry(void **state) {
    (void)state;
    record_bundled("registry", NULL);
    assert_string_equal(by_key("reads", "HKCU\\SondeTestKey\\Volume", "count"), "12");
    assert_string_equal(by_key("writes", "%SondeTestKey\\Volume", "count"), "1");
    assert_string_equal(by_key("missing", "%SondeTestKey\\Absent", "count"), "1");
    assert_string_equal(by_key("reads", "%Tagged", "key, count"), "HKCU\\SondeTestKey\\Tagged|1");
}

static void libraries(void **state) {
    (void)state;
    record_bundled("libraries", NULL);
    assert_string_equal(by_key("load_ns", "script_plugin.dll", "count, sum > 0"), "3|1");
    assert_string_equal(aggregate("failures", "count"), "absent_plugin.dll, 0xc0000135|1");
    assert_string_equal(by_function("loaded_by", "libraries", "sum(count)"), "5");
    assert_string_equal(by_function("loaded_by", "call_delayed", "key, count"), "version.dll|1");
}

static void libraries_sees_a_delay_load_that_passes_no_loader_function(void **state) {
    (void)state;
    record_cleanly(script_with_stand_in("libraries", "LdrResolveDelayLoadedAPI"), NULL,
                   built_target("script_everyday.exe"), "delayed");
    assert_string_equal(by_function("loaded_by", "call_delayed", "key, count"), "version.dll|1");
    assert_string_equal(aggregate("failures", "count"), "");
}

static void processes(void **state) {
    (void)state;
    Run result = record_bundled("processes", NULL);
    assert_string_equal(aggregate("start_ns", "count"),
                        "absent_program.exe|1\nscript_everyday.exe nothing|1");
    assert_string_equal(aggregate("failures", "count"), "absent_program.exe, error 2|1");
    assert_string_equal(formatted("%s\n", json_at(events("process"), "$.pid")), result.out);
    assert_string_equal(
        query_text(TRACE,
                   "SELECT count(*) FROM events JOIN frames USING (stack_id) WHERE function = 'start'"),
        "1");
}

static void sockets(void **state) {
    (void)state;
    Str printed = str_trim(str_from(record_bundled("sockets", NULL).out));
    const char *server = formatted("%.*s", STR_ARG(printed));
    assert_string_equal(by_key("connect_ns", server, "count"), "1");
    assert_string_equal(by_key("sent_bytes", server, "count, sum"), "5|404");
    assert_string_equal(by_key("received_bytes", server, "count, sum"), "1|7");
    assert_string_equal(by_key("received_bytes", "127.0.0.1:%", "sum(sum)"), "411");
    assert_string_equal(by_key("sent_bytes", "127.0.0.1:%", "sum(sum)"), "411");
    assert_string_equal(aggregate("pending", "count"), "");
    assert_string_equal(by_key("accepted", "127.0.0.1:%", "count"), "1");

    Run offline = SONDE_OK("record", "--force", "-o", TRACE, "-s", "sockets", "--",
                           built_target("script_subject.exe"), "types");
    assert_lacks(offline.err, "ws2_32");
}

static void latency(void **state) {
    (void)state;
    record_bundled("latency", "function=render");
    assert_string_equal(aggregate("latency_ns", "count, max > 300e6"), "render|40|1");
    assert_string_equal(by_key("slowest_ns", "render at % page=page1 milliseconds=400", "max > 300e6"), "1");
}

static void repeats(void **state) {
    (void)state;
    record_bundled("repeats", "function=render");
    assert_string_equal(aggregate("time_ns", "count"), "first calls|5\nrepeats: what a cache would save|35");
    assert_string_equal(by_key("repeated_ns", "render(''page1'', 0)", "count"), "8");
}

static void help_lists_every_script_and_prints_its_source(void **state) {
    (void)state;
    const char *page = SONDE_OK("help", "scripts").out;
    size_t count = 0;
    for (BundledScript script; bundled_script_at(count, &script); count++) {
        assert_contains(page, formatted("| `%.*s` |", STR_ARG(script.name)));
        assert_contains(page, formatted("%.*s", STR_ARG(script.question)));
        assert_contains(script.source.data, formatted("> sonde record -s %.*s ", STR_ARG(script.name)));
    }
    assert_int_equal(count, 10);
    assert_contains(SONDE_OK("help", "scripts", "locks").out, "ON_LEAVE(\"ntdll!NtDelayExecution\")");
}

static void cpython_opens_one_file_600_times(void **state) {
    (void)state;
    const char *python = outside_path("cpython/python.exe");
    scratch_write("wanted.txt", "text");
    scratch_write("job.py", "import math\nfor i in range(600): open('wanted.txt').read()\nfor i in "
                            "range(137): math.factorial(i)\n");
    scratch_write("short.lua",
                  "on_enter('kernelbase!CreateFileW', function(call) count('lua', wide(call.arg0)) end)\n"
                  "on_enter('python311!math_factorial', function(call) count('lua', "
                  "call.args.arg.ob_type.tp_name) end)");
    scratch_write("short.c", "ON_ENTER(\"kernelbase!CreateFileW\") { count(\"c\", wide(call->arg0)); }\n"
                             "ON_ENTER(\"python311!math_factorial\") { PyObject *arg = call->args.arg; "
                             "count(\"c\", arg->ob_type->tp_name); }");
    SONDE_OK("record", "--force", "-o", TRACE, "-s", "files", "-s", "short.lua", "-s", "short.c", "--",
             python, "job.py");
    assert_c_runtime(TRACE);
    assert_string_equal(script_notes(), "");
    static const char *const languages[] = {"lua", "c"};
    for (size_t i = 0; i < COUNT_OF(languages); i++) {
        assert_string_equal(by_key(languages[i], "wanted.txt", "count"), "600");
        assert_string_equal(by_key(languages[i], "int", "count"), "137");
    }
    const char *report = SONDE_OK("report", "aggregates", TRACE, "--json", "--where", "script=files").out;
    assert_string_equal(json_at(report, "$.rows[0].name"), "opens");
    assert_contains(json_at(report, "$.rows[0].key"), "wanted.txt");
    assert_string_equal(json_at(report, "$.rows[0].count"), "600");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(locks),
        cmocka_unit_test(locks_leave_an_idle_thread_idle),
        cmocka_unit_test(exceptions),
        cmocka_unit_test(registry),
        cmocka_unit_test(libraries),
        cmocka_unit_test(libraries_sees_a_delay_load_that_passes_no_loader_function),
        cmocka_unit_test(processes),
        cmocka_unit_test(sockets),
        cmocka_unit_test(latency),
        cmocka_unit_test(repeats),
        cmocka_unit_test(help_lists_every_script_and_prints_its_source),
        cmocka_unit_test(cpython_opens_one_file_600_times),
    };
    return RUN_TESTS(tests, count, arguments);
}
