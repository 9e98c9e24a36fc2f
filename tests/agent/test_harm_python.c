/* CPython's own test suites, on Microsoft's C runtime, with every function of whole modules probed. */
#include "tests/agent/harm.h"
#include "tests/support/c_runtime.h"

typedef struct {
    const char *count;
    const char *results; /* without probes */
    uint32_t exit_code;
} Suite;

/* The lines in which unittest names what did not pass, and its totals without the time taken. */
static const char *results_in(const char *output) {
    Text results = {0};
    for (Str rest = str_from(output); rest.size;) {
        Str line = str_next(&rest, '\n');
        if (str_starts_with(line, STR("Ran "))) {
            text_append(&results, str_next(&line, 'i'));
        } else if (str_starts_with(line, STR("FAIL")) || str_starts_with(line, STR("ERROR: ")) ||
                   str_starts_with(line, STR("OK"))) {
            text_printf(&results, "%.*s\n", STR_ARG(line));
        }
    }
    const char *kept = formatted("%s", text_cstr(&results));
    text_free(&results);
    return kept;
}

static void check_suite(Suite *suite, const char *const *words, const char *probes) {
    if (!suite->results) {
        Run plain = run(words);
        suite->results = results_in(plain.err);
        suite->exit_code = plain.exit_code;
        assert_contains(suite->results, suite->count);
    }
    Run probed = expect_status(record(WORDS("--sample", "off", "--max-calls", "10", "-p", probes), words),
                               suite->exit_code);
    assert_string_equal(results_in(probed.err), suite->results);
    assert_true(query_integer(TRACE, "SELECT sum(calls) FROM probes") > 1000);
    assert_c_runtime(TRACE);
}

static void check_suites(const char *probes) {
    static Suite ctypes = {.count = "Ran 505 tests"}, unittest = {.count = "Ran 517 tests"};
    const char *python = outside_path("cpython/python.exe"), *library = outside_path("cpython/Lib");
    check_suite(&ctypes, WORDS(python, "-m", "unittest", "ctypes.test"), probes);
    check_suite(&unittest,
                WORDS(python, "-m", "unittest", "discover", "-s", outside_path("cpython/Lib/unittest/test"),
                      "-t", library),
                probes);
}

static void python_passes_with_all_its_own_functions_probed(void **state) {
    (void)state;
    check_suites("python311!*");
    assert_true(query_integer(TRACE, "SELECT count(*) FROM probes WHERE status = 'active'") * 100 >=
                7709 * 99);
    assert_in_range(query_integer(TRACE, "SELECT count(*) FROM probes WHERE status = 'refused'"), 0, 10);
}

/* All three at once, since a run of the suites costs more than the probes do. */
static void python_passes_with_the_c_runtime_kernelbase_and_ntdll_probed(void **state) {
    (void)state;
    check_suites("ucrtbase!*\nkernelbase!*\nntdll!*");
    assert_string_equal(query_text(TRACE, "SELECT module FROM probes WHERE status = 'active' GROUP BY 1 "
                                          "HAVING count(*) > 500 AND sum(calls) > 1000 ORDER BY 1"),
                        "kernelbase.dll\nntdll.dll\nucrtbase.dll");
    assert_true(
        query_integer(
            TRACE, "SELECT count(*) FROM probes WHERE status = 'active' AND module = 'ucrtbase.dll'") > 2000);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(python_passes_with_all_its_own_functions_probed),
        cmocka_unit_test(python_passes_with_the_c_runtime_kernelbase_and_ntdll_probed),
    };
    return RUN_TESTS(tests, count, arguments);
}
