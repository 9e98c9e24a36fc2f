/* Probes on the functions of Windows and its C runtime: which calls they see, and what they say of the rest.
 */
#include "tests/scripts/recording.h"
#include "tests/support/c_runtime.h"

#define RECORD(...) SONDE_OK("record", "--sample", "off", "--force", "-o", TRACE, __VA_ARGS__)
#define DRY_RUN(...) SONDE_OK("record", "--dry-run", __VA_ARGS__, "--", built_target("script_files.exe"))

static int64_t calls_beneath(const char *probed, const char *caller) {
    return query_integer(TRACE, formatted("SELECT count(*) FROM calls WHERE function = '%s' AND stack_id IN "
                                          "(SELECT stack_id FROM frames WHERE function = '%s')",
                                          probed, caller));
}

/* Microsoft's runtime imports ReadFile from an API set, so it never passes kernel32's jump. */
static void a_probe_on_a_jump_to_an_import_sees_the_calls_that_go_around_it(void **state) {
    (void)state;
    provide_c_runtime();
    RECORD("-p", "kernel32!ReadFile { stack }", "-p", "close_file", "--", built_target("script_files.exe"));
    assert_c_runtime(TRACE);
    assert_string_equal(query_text(TRACE, "SELECT module, function FROM probes ORDER BY 1"),
                        "kernelbase.dll|ReadFile\nscript_files.exe|close_file");
    assert_true(calls_beneath("ReadFile", "read_with_the_runtime") >= 3);
    assert_int_equal(calls_beneath("ReadFile", "read_overlapped"), 1);
}

static void the_system_call_sees_every_open_and_a_probe_above_it_says_so(void **state) {
    (void)state;
    const char *program = built_target("script_files.exe");
    const char *script =
        scratch_write("opens.lua", "on_enter('kernelbase!CreateFileW', function() count('opens') end)");
    Run above = RECORD("-p", "kernelbase!CreateFileW { stack }", "-s", script, "--", program);
    assert_int_equal(calls_beneath("CreateFileW", "open_relative"), 0);
    assert_contains(above.err, "ntdll!NtCreateFile");
    const char *report = SONDE_OK("report", "probes", TRACE, "--json").out;
    assert_contains(json_at(report, "$.warnings"), "CreateFileW can miss calls: on Windows, CreateFileA");
    assert_contains(SONDE_OK("report", "aggregates", TRACE, "--json").out, "CreateFileW can miss calls");

    Run both = RECORD("-p", "kernelbase!CreateFileW", "-p", "ntdll!NtCreateFile { stack }", "--", program);
    assert_int_equal(calls_beneath("NtCreateFile", "open_relative"), 2);
    assert_lacks(both.err, "can miss");
}

static const char *warnings_for(const char *probe) {
    return json_at(DRY_RUN("--json", "-p", probe).out, "$.warnings");
}

static void other_ways_around_a_function_are_named(void **state) {
    (void)state;
    assert_contains(warnings_for("kernel32!VirtualAlloc"),
                    "ntdll!NtAllocateVirtualMemory and ntdll!NtAllocateVirtualMemoryEx");
    assert_contains(warnings_for("kernelbase!FindFirstFileW"), "Probe kernelbase!FindFirstFileA too");
    assert_contains(warnings_for("kernel32!GetTickCount"), "Probe kernelbase!GetTickCount too");
    assert_string_equal(warnings_for("kernelbase!CreateFile*"), "[]");
}

static void exceptions_pass_through_a_runtime_that_is_probed_whole(void **state) {
    (void)state;
    provide_c_runtime();
    const char *program = built_target("script_everyday.exe");
    const char *plain = expect_status(run(WORDS(program, "exceptions")), 0).out;
    assert_contains(plain, "caught");
    assert_string_equal(RECORD("--pass-exit-code", "-p", "ucrtbase!*", "--", program, "exceptions").out,
                        plain);
    assert_c_runtime(TRACE);
    assert_string_equal(
        query_text(TRACE, "SELECT calls FROM probes WHERE function IN ('puts', '_o_puts') AND calls > 0"),
        "6");
    assert_true(query_integer(TRACE, "SELECT count(*) FROM probes WHERE status = 'active'") > 1000);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_probe_on_a_jump_to_an_import_sees_the_calls_that_go_around_it),
        cmocka_unit_test(the_system_call_sees_every_open_and_a_probe_above_it_says_so),
        cmocka_unit_test(other_ways_around_a_function_are_named),
        cmocka_unit_test(exceptions_pass_through_a_runtime_that_is_probed_whole),
    };
    return RUN_TESTS(tests, count, arguments);
}
