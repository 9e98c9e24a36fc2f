/* CPython's own test suites, on Microsoft's C runtime, with every function of whole modules probed. */
#include "base/map.h"
#include "tests/agent/harm.h"
#include "tests/support/c_runtime.h"
#include "tests/support/source_lines.h"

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

static void check_ctypes(const char *probes) {
    static Suite ctypes = {.count = "Ran 505 tests"};
    check_suite(&ctypes, WORDS(outside_path("cpython/python.exe"), "-m", "unittest", "ctypes.test"), probes);
}

static void check_suites(const char *probes) {
    static Suite unittest = {.count = "Ran 517 tests"};
    const char *python = outside_path("cpython/python.exe"), *library = outside_path("cpython/Lib");
    check_ctypes(probes);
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

/* The interpreter's loop, and those that the suites call most, but for helpers of a line or two. */
static const char hot_functions[] =
    " _PyEval_EvalFrameDefault visit_decref visit_reachable _PyObject_Free pymalloc_alloc "
    "unicodekeys_lookup_unicode"
    " _Py_dict_lookup _PyObject_Malloc _PyPegen_expect_token PyObject_Free tok_nextc func_traverse "
    "get_line_delta"
    " _PyType_Lookup _PyArena_Malloc object_dealloc _PyObject_GC_Link unicode_hash descr_traverse "
    "PyObject_GC_Del"
    " PyDict_GetItemWithError PyObject_Hash _PyObject_GenericGetAttrWithDict _PyObject_DictPointer gc_alloc"
    " _PyPegen_update_memo PyObject_GetAttr _PyLong_FromMedium PyUnicode_InternInPlace _PyLong_FromSTwoDigits"
    " tupledealloc PyUnicode_New tuple_alloc _PyFrame_Clear _PyThreadState_PopFrame tupletraverse"
    " PyObject_GenericGetAttr unicode_dealloc _PyObject_GC_New _PyDict_SetItem_Take2 PyLong_AsSsize_t "
    "term_rule PyObject_GetItem insertdict subtype_traverse _Py_CheckFunctionResult _PyNumber_Index "
    "PyLong_FromLong dict_traverse PyNumber_AsSsize_t ";

/* The second suite takes minutes with these, and runs only by hand: SONDE_ALL_SUITES=1. */
static void python_passes_with_every_line_of_its_hot_functions_probed(void **state) {
    (void)state;
    Text probes = {0};
    StrMap functions = {0};
    Str rest = str_from(lines_of("*", outside_path("cpython/python311.dll")));
    size_t lines = 0, active = 0;
    for (ListedLine line; next_listed_line(&rest, &line); lines++) {
        active += line.is_active;
        if (line.is_active && strstr(hot_functions, formatted(" %.*s ", STR_ARG(line.function)))) {
            text_printf(&probes, "python311!%.*s:%d\n", STR_ARG(line.file), line.number);
            (void)str_map_slot(&functions, line.function);
        }
    }
    print_message("%zu of python311.dll's %zu lines can be probed\n", active, lines);
    assert_true(lines > 100000 && active * 100 >= lines * 95);
    assert_int_equal(functions.count, 50);
    str_map_free(&functions);
    (getenv("SONDE_ALL_SUITES") ? check_suites : check_ctypes)(probe_file(&probes));
    assert_true(query_integer(TRACE, "SELECT 100 * sum(calls > 0) / count(*) FROM probes") >= 75);
    assert_true(query_integer(TRACE, "SELECT 100 * sum(status = 'active') / count(*) FROM probes") >= 99);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(python_passes_with_all_its_own_functions_probed),
        cmocka_unit_test(python_passes_with_the_c_runtime_kernelbase_and_ntdll_probed),
        cmocka_unit_test(python_passes_with_every_line_of_its_hot_functions_probed),
    };
    return RUN_TESTS(tests, count, arguments);
}
