/* 32-bit programs, recorded by the real sonde.exe. */
#include "base/memory.h"
#include "tests/support/support.h"

#define RECORD(...) SONDE_OK("record", "--force", "-o", "t.sonde", __VA_ARGS__)

/* The calls in narrow.c, as "callee caller". */
#define CALLS                                                                                                \
    "('in_registers takes_its_arguments', 'takes_its_arguments between_pointers', 'litter litter', "         \
    "'litter chooses', 'between_pointers chooses', 'fills allocates', 'fills aligns', "                      \
    "'fills has_large_frame', 'allocates chooses', 'aligns chooses', 'has_large_frame chooses', "            \
    "'adds_up recurses', 'recurses recurses', 'recurses chooses', 'sorts chooses', 'chooses works', "        \
    "'works main', 'works never_returns')"
#define HAS_FRAME(condition) "EXISTS(SELECT 1 FROM frames WHERE stack_id = s.stack_id AND " condition ")"
#define IS_WORK HAS_FRAME("module LIKE 'narrow%'")

static int64_t count_samples(const char *condition) {
    return query_integer(
        "t.sonde",
        formatted("SELECT count(*) FROM samples s JOIN stacks USING (stack_id) WHERE %s", condition));
}

/* The calls that the stacks show and the program does not make. */
static const char *false_calls(void) {
    return query_text(
        "t.sonde",
        "WITH real AS (SELECT function, module, lead(function) OVER (PARTITION BY stack_id ORDER BY "
        "depth) AS caller FROM frames WHERE NOT inlined) "
        "SELECT DISTINCT function || ' ' || caller AS call FROM real WHERE module LIKE 'narrow%' "
        "AND call NOT IN " CALLS " AND instr('"
        "in_registers takes_its_arguments between_pointers "
        "litter fills allocates aligns has_large_frame adds_up recurses sorts chooses works "
        "', function || ' ')");
}

/* The more samples, the more instructions are met, but a busy machine gives few. */
static void assert_whole_and_true(const char *program) {
    enum { FEWEST_SAMPLES = 400, LONGEST_MS = 20000 };
    int64_t all = 0;
    for (int ms = 500; all < FEWEST_SAMPLES && ms < LONGEST_MS; ms *= 3) {
        assert_contains(
            RECORD("--rate", "4000", "--", built_target(program), "work", formatted("%d", ms)).out, "done");
        all = count_samples(IS_WORK);
    }
    assert_true(all >= FEWEST_SAMPLES);
    assert_string_equal(false_calls(), "");
    assert_in_range(count_samples(IS_WORK " AND truncated"), 0, all / 100);
    assert_int_equal(count_samples("NOT truncated AND " HAS_FRAME(
                         "function = 'compares'") " AND NOT " HAS_FRAME("function = 'sorts'")),
                     0);
    assert_int_equal(count_samples("NOT truncated AND " HAS_FRAME("function = 'works'") " AND NOT " HAS_FRAME(
                         "function = 'BaseThreadInitThunk'")),
                     0);
}

static const char *guessed_callers_in(const char *module) {
    return query_text("t.sonde", formatted("SELECT DISTINCT guessed FROM frames WHERE module = '%s' AND "
                                           "function IN ('works', 'never_returns') AND depth > 1",
                                           module));
}

static void a_program_without_frame_pointers_has_whole_stacks(void **state) {
    (void)state;
    assert_whole_and_true("narrow.exe");
    assert_string_equal(guessed_callers_in("narrow.exe"), "0");
    assert_string_equal(query_text("t.sonde",
                                   "SELECT DISTINCT inlined, line > 0, file LIKE '%narrow.c' FROM frames "
                                   "WHERE function = 'stir' AND line"),
                        "1|1|1");
    assert_string_equal(
        query_text("t.sonde", "SELECT DISTINCT lower(path) FROM modules WHERE module = 'kernel32.dll'"),
        "c:\\windows\\syswow64\\kernel32.dll");
    assert_string_equal(
        query_text(
            "t.sonde",
            "SELECT DISTINCT reason FROM waits s WHERE " HAS_FRAME("function = 'sleeps'") " AND " HAS_FRAME(
                "function = 'rests'") " AND reason != 'Preempted'"),
        "DelayExecution");
    assert_int_equal(query_integer("t.sonde", "SELECT count(*) FROM threads"), 3);
}

static void a_program_with_frame_pointers_has_whole_stacks(void **state) {
    (void)state;
    assert_whole_and_true("narrow_ebp.exe");
}

static void without_a_pdb_the_callers_are_guessed(void **state) {
    (void)state;
    assert_whole_and_true("narrow_gcc.exe");
    assert_string_equal(guessed_callers_in("narrow_gcc.exe"), "1");
}

static void probes_are_refused_and_sampling_goes_on(void **state) {
    (void)state;
    const char *const *const cases[] = {WORDS("-p", "narrow!works"), WORDS("-s", "files"),
                                        WORDS("--locks", "--force")};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Run recording = RECORD(cases[i][0], cases[i][1], "--", built_target("narrow.exe"), "work", "50");
        assert_contains(recording.err, "No probes in narrow.exe: it is a 32-bit program");
        assert_contains(recording.out, "done");
        assert_true(count_samples(IS_WORK) > 0);
    }
    assert_contains(SONDE_OK("functions", "works", "--in", built_target("narrow.exe"), "--csv").out,
                    "refused");
}

static void a_running_program_is_attached_to(void **state) {
    (void)state;
    Process *program = run_start(WORDS(built_target("narrow.exe"), "work", "600000"), NULL);
    RECORD("--name", "narrow.exe", "--wait", "--duration", "50ms");
    Run listed = SONDE_OK("functions", "takes_its_arguments", "--pid",
                          query_text("t.sonde", "SELECT pid FROM processes"), "--csv");
    RECORD("--name", "narrow.exe", "--duration", "500ms", "--kill");
    run_finish(program);
    assert_contains(listed.out, "narrow.exe");
    assert_true(count_samples("NOT truncated AND " HAS_FRAME("function = 'works'")) > 0);
    assert_string_equal(false_calls(), "");
    assert_string_equal(query_text("t.sonde", "SELECT name FROM threads WHERE name = 'sleeper'"), "sleeper");
}

static void children_are_followed_whatever_their_parent_is(void **state) {
    (void)state;
    const char *const *const cases[] = {WORDS("wide.exe", "start", "narrow.exe"),
                                        WORDS("narrow.exe", "start", "narrow_ebp.exe"),
                                        WORDS("narrow.exe", "launch", "wide.exe")};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Run recording = RECORD("--children", "--", built_target(cases[i][0]), cases[i][1],
                               formatted("%s work 200", built_target(cases[i][2])));
        assert_lacks(recording.err, "No probes");
        assert_string_equal(query_text("t.sonde",
                                       "SELECT DISTINCT process FROM samples s JOIN stacks USING (stack_id) "
                                       "WHERE NOT truncated AND " HAS_FRAME("function = 'works'")),
                            cases[i][2]);
    }
}

static void the_child_of_a_32_bit_parent_gets_its_probes(void **state) {
    (void)state;
    Run recording =
        RECORD("--children", "--stop-on", "wide!works", "--kill", "--", built_target("narrow.exe"), "start",
               formatted("%s work 600000", built_target("wide.exe")));
    assert_contains(recording.err, "wide.exe got its probes only after it had started");
    assert_true(query_integer("t.sonde", "SELECT count(*) FROM calls") > 0);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_program_without_frame_pointers_has_whole_stacks),
                                       cmocka_unit_test(a_program_with_frame_pointers_has_whole_stacks),
                                       cmocka_unit_test(without_a_pdb_the_callers_are_guessed),
                                       cmocka_unit_test(probes_are_refused_and_sampling_goes_on),
                                       cmocka_unit_test(a_running_program_is_attached_to),
                                       cmocka_unit_test(children_are_followed_whatever_their_parent_is),
                                       cmocka_unit_test(the_child_of_a_32_bit_parent_gets_its_probes)};
    return RUN_TESTS(tests, count, arguments);
}
