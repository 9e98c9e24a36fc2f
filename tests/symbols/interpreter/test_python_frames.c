/* Python's functions in the stacks, against what Python itself says of them in job.py. SONDE_PYTHON may name
 * a python.exe to try in place of the second. */
#include "tests/symbols/interpreter/bare_python.h"

#include <stdlib.h>

#define TRACE "job.sonde"

/* For each stack that is in `work` or `nap`: their callers, in the words of job.py. */
#define WITH_CALLERS                                                                                         \
    "WITH python AS MATERIALIZED (SELECT * FROM frames WHERE module IN (SELECT module FROM modules WHERE "   \
    "symbols = 'interpreted') ORDER BY stack_id, depth), "                                                   \
    "leaves AS MATERIALIZED (SELECT stack_id, depth, function FROM python WHERE function IN ('work', "       \
    "'nap')), callers AS MATERIALIZED (SELECT stack_id, group_concat(place, ' < ') AS text FROM (SELECT "    \
    "p.stack_id, p.function || ' ' || file || ':' || line AS place FROM python p JOIN leaves l ON "          \
    "l.stack_id = p.stack_id AND p.depth > l.depth ORDER BY p.stack_id, p.depth) GROUP BY stack_id) "

static Run record_job(const char *python, const char *flag, const char *value) {
    return SONDE_OK("record", "--force", "-o", TRACE, "--sample", strcmp(flag, "--rate") ? "off" : "user",
                    flag, value, "--", python, source_path("tests/symbols/interpreter/job.py"));
}

/* Without the line end, as a query gives them. */
static const char *stacks_printed(Run job, const char *unwanted_caller) {
    const char *kept = "";
    for (Str rest = str_from(job.out); rest.size;) {
        Str line = str_next(&rest, '\n');
        if (!str_starts_with(line, str_from(unwanted_caller))) {
            kept = formatted("%s%s%.*s", kept, *kept ? "\n" : "", STR_ARG(line));
        }
    }
    assert_contains(kept, "größe");
    return kept;
}

static void check_samples(const char *python) {
    const char *truth = stacks_printed(record_job(python, "--rate", "1000"), "-");
    assert_string_equal(query_text(TRACE, WITH_CALLERS "SELECT DISTINCT text FROM callers ORDER BY 1"),
                        truth);

    /* From the first sample of `work` to the last, hardly any stack in the evaluator lacks Python's frames.
     */
    const char *counts = WITH_CALLERS
        ", span AS (SELECT min(time_ns) AS first, max(time_ns) AS last FROM samples JOIN leaves "
        "USING(stack_id) "
        "WHERE leaves.function = 'work') SELECT count(*) FROM samples, span WHERE time_ns BETWEEN first AND "
        "last "
        "AND stack_id IN (SELECT stack_id FROM frames WHERE function = '_PyEval_EvalFrameDefault') "
        "AND stack_id %s IN (SELECT stack_id FROM python)";
    int64_t with = query_integer(TRACE, formatted(counts, ""));
    int64_t without = query_integer(TRACE, formatted(counts, "NOT"));
    print_message("%lld samples with Python's frames, %lld without\n", (long long)with, (long long)without);
    assert_in_range(without, 0, 2 + with / 100);

    /* The C library's sort stands between the callback and the function that called it. */
    assert_string_equal(query_text(TRACE,
                                   "SELECT module FROM frames WHERE stack_id = (SELECT min(stack_id) FROM "
                                   "frames WHERE function = 'compare') AND (function IN ('compare', 'qsort') "
                                   "OR function = 'main' AND module = 'job.py') ORDER BY depth"),
                        "job.py\nmsvcrt.dll\njob.py");
}

static void samples_and_waits_agree_with_python_3_11(void **state) {
    (void)state;
    check_samples(outside_path("cpython/python.exe"));
}

static void reports_fold_the_interpreter_unless_asked(void **state) {
    (void)state;
    if (!file_exists(scratch_path(TRACE))) {
        record_job(outside_path("cpython/python.exe"), "--rate", "1000");
    }
    const char *folded = SONDE_OK("report", "tree", TRACE, "--limit", "0").out;
    assert_contains(folded, "Worker.run");
    assert_lacks(folded, "_PyEval_EvalFrameDefault");
    assert_contains(SONDE_OK("report", "tree", TRACE, "--limit", "0", "--native").out,
                    "_PyEval_EvalFrameDefault");
    assert_contains(SONDE_OK("report", "top", TRACE, "--function", "math_factorial").out, "math_factorial");
    assert_contains(SONDE_OK("report", "lines", TRACE, "--function", "work").out, "job.py");
}

static const char *second_python(void) {
    const char *chosen = getenv("SONDE_PYTHON");
    return chosen ? chosen : outside_path("cpython-3.13/python.exe");
}

static void samples_and_waits_agree_with_another_python(void **state) {
    (void)state;
    check_samples(second_python());
}

static void the_files_script_names_the_python_function(void **state) {
    (void)state;
    const char *truth = stacks_printed(record_job(second_python(), "-s", "files"), "main ");
    assert_string_equal(query_text(TRACE, WITH_CALLERS "SELECT DISTINCT text FROM callers ORDER BY 1"),
                        truth);
    assert_contains(SONDE_OK("report", "aggregates", TRACE, "--function", "work", "--limit", "0").out,
                    "work (job.py:24) < ");
}

static void a_probe_names_its_python_caller(void **state) {
    (void)state;
    SONDE_OK("record", "--force", "-o", TRACE, "--sample", "off", "-p", "python311!math_factorial { stack }",
             "--", outside_path("cpython/python.exe"), "-c",
             "import math\ndef outer(): math.factorial(5)\nouter()");
    assert_string_equal(query_text(TRACE,
                                   "SELECT frames.function, line FROM calls JOIN frames USING(stack_id) "
                                   "WHERE file = '<string>' ORDER BY depth"),
                        "outer|2\n<module>|3");
    assert_contains(SONDE_OK("report", "calls", TRACE, "--json").out, "outer");
}

/* The first recursion stays in one call of the evaluator, and the second makes one at each level. */
static void deep_stacks_keep_their_root(void **state) {
    (void)state;
    const char *job = scratch_write("deep.py", "import math, sys, time\n"
                                               "sys.setrecursionlimit(5000)\n"
                                               "def leaf(): math.factorial(5); time.sleep(0.2)\n"
                                               "def plain(n): plain(n - 1) if n else leaf()\n"
                                               "def mixed(n): list(map(mixed, [n - 1])) if n else leaf()\n"
                                               "def root(): plain(3000); mixed(400)\n"
                                               "root()\n");
    SONDE_OK("record", "--force", "-o", TRACE, "--sample", "user", "-p", "python311!math_factorial { stack }",
             "--", outside_path("cpython/python.exe"), "-S", job);
    static const char *const tables[] = {"waits", "calls"};
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
        assert_string_equal(
            query_text(
                TRACE,
                formatted(
                    "SELECT DISTINCT truncated, (SELECT group_concat(function, ' ') FROM (SELECT function "
                    "FROM frames WHERE stack_id = x.stack_id AND (module = 'deep.py' OR function IN "
                    "('[frames left out]', 'Py_RunMain')) GROUP BY 1 ORDER BY min(depth))) FROM %s x JOIN "
                    "stacks USING (stack_id) WHERE stack_id IN (SELECT stack_id FROM frames WHERE "
                    "function = 'leaf') ORDER BY 2",
                    tables[i])),
            "0|leaf mixed [frames left out] root <module> Py_RunMain\n"
            "0|leaf plain [frames left out] root <module> Py_RunMain");
    }
}

static void a_missing_pdb_is_told(void **state) {
    (void)state;
    SONDE_OK("record", "--force", "-o", TRACE, "--sample", "user", "--", python_without_pdb(), "-c",
             "import time; time.sleep(0.2)");
    assert_contains(SONDE_OK("report", "waits", TRACE, "--json").out, "Stacks have no Python functions");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_and_waits_agree_with_python_3_11),
        cmocka_unit_test(reports_fold_the_interpreter_unless_asked),
        cmocka_unit_test(samples_and_waits_agree_with_another_python),
        cmocka_unit_test(the_files_script_names_the_python_function),
        cmocka_unit_test(a_probe_names_its_python_caller),
        cmocka_unit_test(deep_stacks_keep_their_root),
        cmocka_unit_test(a_missing_pdb_is_told),
    };
    return RUN_TESTS(tests, count, arguments);
}
