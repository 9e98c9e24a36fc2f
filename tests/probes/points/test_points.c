/* Probes at lines, instructions and inlined copies, against programs that log the truth themselves. */
#include "tests/agent/harm.h"
#include "tests/support/source_lines.h"

#define SOURCE "tests/probes/points/targets/logged.c"

static const char *logged(const char *level) {
    return built_target(formatted("logged_%s.exe", level));
}

static int line_of(const char *part) {
    return line_in(SOURCE, part);
}

/* For each NOTE(x, y, z), a probe with { a=x, b=y, c=z }. */
static const char *probes_at_notes(void) {
    Text probes = {0};
    Str rest = str_from(source_text(SOURCE));
    for (int number = 1; rest.size; number++) {
        Str line = str_trim(str_next(&rest, '\n'));
        if (str_starts_with(line, STR("NOTE("))) {
            line = str_slice(line, strlen("NOTE("), line.size - strlen(");"));
            Str first = str_next(&line, ','), second = str_next(&line, ',');
            text_printf(&probes, "logged.c:%d { a=%.*s, b=%.*s, c=%.*s }\n", number, STR_ARG(first),
                        STR_ARG(second), STR_ARG(line));
        }
    }
    return probe_file(&probes);
}

/* "lines logged|hits at the same line in the same order|wrong values|percentage that is not null". */
static const char *compare_with_log(const char *log) {
    Text rows = {0};
    for (Str rest = str_from(log); rest.size;) {
        Str line = str_next(&rest, '\n');
        text_printf(&rows, "%s%.*s", rows.size ? "," : "", STR_ARG(line));
    }
    const char *result = query_text(
        TRACE,
        formatted(
            "WITH log AS (SELECT key + 1 AS id, value AS row FROM json_each('[%s]') WHERE value ->> 0), "
            "names(name, at) AS (VALUES ('a', 1), ('b', 2), ('c', 3)), "
            "pairs AS (SELECT fields ->> name AS got, row ->> at AS truth FROM log JOIN calls USING (id), "
            "names "
            "WHERE function = 'logged.c:' || (row ->> 0) AND outcome = 'hit' AND duration_ns IS NULL) "
            "SELECT (SELECT count(*) FROM log), (SELECT count(*) FROM calls), count(*) / 3, sum(got != "
            "truth), 100 * count(got) / count(*) FROM pairs",
            text_cstr(&rows)));
    text_free(&rows);
    return result;
}

static void each_local_is_right_or_null(void **state) {
    (void)state;
    static const char *const levels[] = {"O0", "O2", "LTO"};
    static const char exact[] = "36|36|36|0|";
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        Run result =
            record_unharmed(WORDS("--sample", "off", "-p", probes_at_notes()), WORDS(logged(levels[i])));
        const char *compared = compare_with_log(result.out);
        assert_string_equal(formatted("%.*s", (int)strlen(exact), compared), exact);
        assert_in_range(strtol(compared + strlen(exact), NULL, 10), i ? 90 : 100, 100);
    }
}

static void a_struct_in_pieces_is_put_together(void **state) {
    (void)state;
    const char *probe = formatted("logged.c:%d { size } if size.scale > 1", line_of("NOTE(size.width"));
    record_unharmed(WORDS("--sample", "off", "-p", probe), WORDS(logged("O0")));
    const char *whole = query_text(TRACE, "SELECT fields FROM calls");
    assert_contains(whole, "\"scale\":6.75}");
    record_unharmed(WORDS("--sample", "off", "-p", probe), WORDS(logged("O2")));
    assert_query("SELECT fields FROM calls", whole);

    probe = formatted("logged.c:%d { size=rest.size }", line_of("the stepped piece"));
    record_unharmed(WORDS("--sample", "off", "-p", probe), WORDS(logged("O2")));
    assert_query("SELECT count(*), total(fields ->> 'size' != 11 - 3 * id) FROM calls", "3|0.0");
}

/* A probe on each line that `sonde locals` lists for these functions. */
static const char *probes_at_every_line(const char *functions, const char *program, const char *file,
                                        const char *captures) {
    Text probes = {0};
    add_line_probes(&probes, lines_of(functions, program), file, "", captures);
    return probe_file(&probes);
}

static void the_stack_unwinds_at_every_instruction(void **state) {
    (void)state;
    const char *probes = probes_at_every_line("*", logged("O2"), "logged.c", "");
    Run result = record_unharmed(WORDS("--sample", "off", "-p", probes), WORDS(logged("O2"), "step"));
    assert_string_equal(result.out, "0 broken\n");
    assert_contains(result.err, "stepped through copies");
    assert_true(query_integer(TRACE, "SELECT count(*) FROM probes WHERE calls > 0") > 40);
}

static void every_line_can_have_a_probe_at_once(void **state) {
    (void)state;
    const char *probes = probes_at_every_line("*", logged("O2"), "logged.c", "{ args, locals, stack }");
    record_unharmed(WORDS("--sample", "off", "-p", probes), WORDS(logged("O2")));
    assert_query("SELECT count(*) FROM calls LEFT JOIN stacks USING (stack_id) WHERE truncated IS NOT 0",
                 "0");
    assert_string_equal(probe_state(formatted("logged.c:%d", line_of("total += step"))), "active|5");
    assert_string_equal(probe_state(formatted("logged.c:%d", line_of("value ^= seed"))), "active|1");

    const char *program = built_target("harm_exceptions.exe");
    probes = probes_at_every_line("*er", program, "exceptions.cpp", "{ locals }");
    record_unharmed(WORDS("--sample", "off", "-p", probes), WORDS(program));
    assert_true(query_integer(TRACE, "SELECT count(*) FROM probes WHERE calls = 1000") >= 4);
}

static void a_line_counts_each_turn_of_an_unrolled_loop(void **state) {
    (void)state;
    Text probes = {0}, expected = {0};
    Str rest = str_from(source_text("tests/probes/points/targets/unrolled.c"));
    for (int number = 1; rest.size; number++) {
        Str line = str_next(&rest, '\n');
        const char *comment = strstr(formatted("%.*s", STR_ARG(line)), " /* 1");
        if (comment) {
            text_printf(&probes, "unrolled.c:%d\n", number);
            text_printf(&expected, "unrolled.c:%d|%.4s\n", number, comment + strlen(" /* "));
        }
    }
    record_unharmed(WORDS("--sample", "off", "-p", probe_file(&probes)), WORDS(built_target("unrolled.exe")));
    assert_string_equal(formatted("%s\n", query_text(TRACE, "SELECT function, calls FROM probes ORDER BY 1")),
                        text_cstr(&expected));
    text_free(&expected);
}

static void conditions_stacks_scripts_and_instructions(void **state) {
    (void)state;
    int line = line_of("NOTE(turn");
    const char *script = scratch_write(
        "line.lua",
        formatted("on_enter('logged.c:%d', function(call) emit('seen', {step = call.args.step}) end)\n",
                  line));
    record_unharmed(WORDS("--sample", "off", "-p",
                          formatted("logged_O0!targets/LOGGED.c:%d { turn, stack } if step > 20",
                                    line_of("total += step")),
                          "-p", "logged_O0!with_scopes+0x0 { n=(int)rcx }", "-p", "in_a_loop", "-s", script),
                    WORDS(logged("O0")));
    assert_query("SELECT c.fields, p.function, (SELECT function || ':' || line FROM frames f WHERE "
                 "f.stack_id = c.stack_id AND depth = 0) "
                 "FROM calls c JOIN calls p ON p.id = c.parent_id WHERE c.stack_id",
                 formatted("{\"turn\":7}|in_a_loop|in_a_loop:%d", line + 1));
    assert_query("SELECT group_concat(fields ->> 'step') FROM events WHERE name = 'seen'", "10,13,16,19,22");
    assert_query("SELECT group_concat(fields ->> 'n') FROM calls WHERE function = 'with_scopes+0x0'",
                 "0,1,2,3,4,5");
}

static void hits_past_the_limit_are_still_counted(void **state) {
    (void)state;
    int line = line_of("return value * seed");
    record_unharmed(
        WORDS("--sample", "off", "--max-calls", "2", "-p", formatted("logged.c:%d", line), "-p", "next"),
        WORDS(logged("O0")));
    assert_query("SELECT count(*), count(DISTINCT calls), min(calls) > 40, sum(lost), sum(untimed) FROM "
                 "probes WHERE skipped",
                 "2|1|1|0|0");
}

static void inlined_copies_are_hits_of_their_function(void **state) {
    (void)state;
    record_unharmed(WORDS("--sample", "off", "-p", "only_inlined { factor, ret }", "-p", "also_inlined"),
                    WORDS(logged("O2")));
    static const char counts[] = "SELECT function, calls, inlined_hits FROM probes ORDER BY 1";
    assert_query(counts, "also_inlined|6|NULL\nonly_inlined|12|12");
    assert_query("SELECT DISTINCT outcome, fields ->> 'ret' FROM calls WHERE function = 'only_inlined'",
                 "hit|NULL");
    record_unharmed(WORDS("--sample", "off", "--inlined", "-p", "*_inlined"), WORDS(logged("O2")));
    assert_query(counts, "also_inlined|12|6\nonly_inlined|12|12");
    assert_query("SELECT outcome, count(*) FROM calls WHERE function = 'also_inlined' GROUP BY 1",
                 "hit|6\nreturned|6");
}

static void what_cannot_be_probed_names_the_nearest_line(void **state) {
    (void)state;
    int line = line_of("SEPARATE int next(");
    Run result =
        expect_status(record(WORDS("-p", formatted("logged.c:%d", line - 1)), WORDS(logged("O0"))), 1);
    assert_contains(result.err, formatted("the nearest line that can be probed is logged.c:%d", line));
    result = SONDE_OK("record", "--dry-run", "--csv", "-p", "logged_O0!in_a_loop+0x1", "--", logged("O0"));
    assert_contains(result.out,
                    "in the middle of an instruction; the nearest line that can be probed is logged.c:");
    result = expect_status(
        record(WORDS("-p", formatted("logged.c:%d { stpe }", line_of("NOTE(turn"))), WORDS(logged("O0"))), 2);
    assert_contains(result.err, "`step`");
}

static void locals_lists_the_variables_in_scope(void **state) {
    (void)state;
    const char *json =
        SONDE_OK("locals", formatted("logged.c:%d", line_of("NOTE(turn")), "--in", logged("O0"), "--json")
            .out;
    assert_string_equal(json_at(json, "$.rows[0].variables"), "count, start, total, turn, step");
    json = SONDE_OK("locals", "in_a_loop", "--in", logged("O0"), "--json").out;
    assert_string_equal(json_at(json, "$.rows[0].null"), "count, start, total"); /* there is no frame yet */
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_local_is_right_or_null),
        cmocka_unit_test(a_struct_in_pieces_is_put_together),
        cmocka_unit_test(the_stack_unwinds_at_every_instruction),
        cmocka_unit_test(every_line_can_have_a_probe_at_once),
        cmocka_unit_test(a_line_counts_each_turn_of_an_unrolled_loop),
        cmocka_unit_test(conditions_stacks_scripts_and_instructions),
        cmocka_unit_test(hits_past_the_limit_are_still_counted),
        cmocka_unit_test(inlined_copies_are_hits_of_their_function),
        cmocka_unit_test(what_cannot_be_probed_names_the_nearest_line),
        cmocka_unit_test(locals_lists_the_variables_in_scope),
    };
    return RUN_TESTS(tests, count, arguments);
}
