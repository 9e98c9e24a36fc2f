/* A captured value is right or null, whatever the optimiser did: in probes, and in scripts of both languages.
 */
#include "base/text.h"
#include "base/vector.h"
#include "tests/support/support.h"

static const char *first_fields(const char *trace, const char *function) {
    return query_text(
        trace,
        formatted("SELECT fields FROM calls WHERE function = '%s' ORDER BY start_ns LIMIT 1", function));
}

static const char *events(const char *trace, const char *name) {
    return query_text(trace, formatted("SELECT fields FROM events WHERE name = '%s' ORDER BY time_ns", name));
}

static Run record_dropped(const char *level) {
    const char *probes = scratch_write("probes", "unused_middle { args, ret, second=arg1, third=arg2 }\n"
                                                 "constant_first { args, ret, seven=factor == 0 }\n"
                                                 "*_result { a, ret }\n"
                                                 "flags { used, n }\n"
                                                 "public_* { args }\n");
    return SONDE_OK("record", "--sample", "off", "-o", formatted("%s.sonde", level), "-p",
                    formatted("@%s", probes), "--", built_target(formatted("dropped_%s.exe", level)));
}

static void what_the_optimiser_dropped_is_null(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"unused_middle", "{\"a\":1,\"c\":2001,\"arg2\":null,\"ret\":1,\"second\":null,\"third\":null}"},
        {"constant_first", "{\"factor\":null,\"a\":1,\"ret\":2,\"seven\":null}"},
        {"unused_result", "{\"a\":1,\"ret\":null}"},
        {"constant_result", "{\"a\":1,\"ret\":null}"},
        {"flags", "{\"used\":false,\"n\":1}"},
        {"public_unused", "{\"a\":1,\"arg1\":null,\"arg2\":null}"},
        {"public_on_stack", "{\"a\":1,\"b\":2,\"c\":3,\"d\":4,\"arg4\":null,\"f\":61}"},
        {"public_narrow",
         "{\"c\":-1,\"h\":-300,\"b\":true,\"p\":{\"x\":1,\"y\":10},\"f\":1.5,\"last\":false}"}};
    static const char *const levels[] = {"O2", "Os"};
    for (size_t level = 0; level < COUNT_OF(levels); level++) {
        assert_contains(record_dropped(levels[level]).err, "is null: it is unused or constant");
        const char *trace = formatted("%s.sonde", levels[level]);
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            assert_string_equal(first_fields(trace, cases[i][0]), cases[i][1]);
        }
        assert_string_equal(first_fields(trace, "large_result"),
                            "{\"a\":1,\"ret\":{\"a\":1,\"b\":0,\"c\":3}}");
    }
}

static void a_pointer_that_became_values_is_null(void **state) {
    (void)state;
    SONDE_OK("record", "--sample", "off", "-o", "O3.sonde", "-p", "promoted { x=arg0->x, z, ret }", "--",
             built_target("dropped_O3.exe"));
    assert_string_equal(first_fields("O3.sonde", "promoted"), "{\"x\":null,\"z\":301,\"ret\":312}");
}

static void unoptimised_code_has_every_value(void **state) {
    (void)state;
    record_dropped("O0");
    assert_string_equal(first_fields("O0.sonde", "unused_middle"),
                        "{\"a\":1,\"unused\":1001,\"c\":2001,\"ret\":1,\"second\":1001,\"third\":2001}");
    assert_string_equal(first_fields("O0.sonde", "unused_result"), "{\"a\":1,\"ret\":2}");
    assert_string_equal(first_fields("O0.sonde", "public_unused"),
                        "{\"a\":1,\"unused\":501,\"name\":\"one\"}");
}

static void a_dropped_name_is_explained(void **state) {
    (void)state;
    assert_contains(SONDE("record", "-o", "name.sonde", "-p", "public_unused { unused }", "--",
                          built_target("dropped_O2.exe"))
                        .err,
                    "has neither a name nor a value");
}

/* MSVC, at link time. Its records for optimised code leave out `module`, and list `func` last. */
static void microsofts_unused_parameters_are_null_and_the_rest_in_place(void **state) {
    (void)state;
    SONDE_OK("record", "--sample", "off", "-o", "python.sonde", "-p",
             "python311!_codecs_escape_encode_impl { module, kind=data->ob_type->tp_name, errors }", "-p",
             "python311!_PyPegen_lookahead_with_int { func, p->start_rule, is_token=arg < 1000 }", "--",
             outside_path("cpython/python.exe"), "-I", "-S", "-c",
             "import _codecs; _codecs.escape_encode(b'x')");
    assert_string_equal(first_fields("python.sonde", "_codecs_escape_encode_impl"),
                        "{\"module\":null,\"kind\":\"bytes\",\"errors\":null}");
    assert_string_equal(first_fields("python.sonde", "_PyPegen_lookahead_with_int"),
                        "{\"func\":null,\"p->start_rule\":257,\"is_token\":true}");
}

static const char escaped_texts[] = "caf\\x{E9} \\x{FC}\n"
                                    "caf\\x{E8} \\x{FC}\n"
                                    "caf\\x{5C}x{E9} C:\\x86 \uFFFD\n"
                                    "a\\u{D800}z\n"
                                    "a\\x{5C}u{D800}z";

static void scripts_get_the_same_values_as_captures(void **state) {
    (void)state;
    const char *lua = scratch_write(
        "values.lua",
        "on_enter('twin_*', function(call) emit('lua', { left = call.args.left, right = call.args.right }) "
        "end)\n"
        "on_enter('unused_middle', function(call) emit('place', { c = call.args.c, at = call.args[1] }) "
        "end)\n"
        "on_leave('unused_result', function(call) emit('lua_result', { none = call.result == nil }) end)\n"
        "on_enter('*_text', function(call) emit('text', { text = call.args.text }) end)\n");
    const char *c = scratch_write(
        "values.c",
        "ON_ENTER(\"twin_*\") { emit(\"c\", \"left\", call->args.left, \"right\", call->args.right); }\n"
        "ON_LEAVE(\"unused_result\") {\n"
        "    emit(\"c_result\", \"sum\", known(call->result) ? call->result + 1 : -known(call->args.a));\n"
        "}\n");
    SONDE_OK("record", "--sample", "off", "-o", "scripts.sonde", "-s", lua, "-s", c, "-p", "*_text { text }",
             "--", built_target("dropped_O2.exe"));
    for (size_t i = 0; i < 2; i++) {
        const char *sql = formatted("SELECT json_array(fields ->> 'left', fields ->> 'right') FROM events "
                                    "WHERE name = '%s' ORDER BY time_ns LIMIT 2",
                                    i ? "c" : "lua");
        assert_string_equal(query_text("scripts.sonde", sql), "[11,null]\n[null,21]");
    }
    assert_string_equal(events("scripts.sonde", "place"), "{\"c\":2001}\n{\"c\":2002}");
    assert_string_equal(events("scripts.sonde", "lua_result"), "{\"none\":true}\n{\"none\":true}");
    assert_string_equal(events("scripts.sonde", "c_result"), "{\"sum\":-1}\n{\"sum\":-1}");
    assert_string_equal(query_text("scripts.sonde",
                                   "SELECT fields ->> 'text' FROM calls WHERE function LIKE '%text' "
                                   "ORDER BY start_ns"),
                        escaped_texts);
    assert_string_equal(query_text("scripts.sonde",
                                   "SELECT fields ->> 'text' FROM events WHERE name = 'text' "
                                   "ORDER BY time_ns"),
                        escaped_texts);
}

static void c_does_not_compute_with_a_dropped_value(void **state) {
    (void)state;
    const char *c =
        scratch_write("sums.c", "ON_LEAVE(\"unused_result\") { sum(\"total\", call->result); }\n");
    Run result = SONDE("record", "-o", "sums.sonde", "-s", c, "--", built_target("dropped_O2.exe"));
    assert_int_not_equal(result.exit_code, 0);
    assert_contains(result.err, "if (known(call->result))");
}

static void a_coroutines_parts_are_apart_and_have_no_values(void **state) {
    (void)state;
    static const char *const levels[] = {"O2", "O0"};
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        const char *trace = formatted("coroutines_%s.sonde", levels[i]);
        SONDE_OK("record", "--sample", "off", "-o", trace, "-p", "job_global { id }", "-p",
                 "job_global.resume { arg0, ret }", "-p", "job_static* { a=arg0 }", "-p",
                 "Owner::job* { a=arg1 }", "-p", "main::*operator().resume", "--",
                 built_target(formatted("coroutines_%s.exe", levels[i])));
        assert_lacks(SONDE_OK("functions", "specialised*", "--in",
                              built_target(formatted("coroutines_%s.exe", levels[i])))
                         .out,
                     ".resume");
        assert_string_equal(
            query_text(trace, "SELECT function, count(*), fields FROM calls GROUP BY 1, 3 ORDER BY 1"),
            "Owner::job|1|{\"a\":9}\n"
            "Owner::job.destroy|1|{\"a\":null}\n"
            "Owner::job.resume|1|{\"a\":null}\n"
            "job_global|1|{\"id\":7}\n"
            "job_global.resume|4|{\"arg0\":null,\"ret\":null}\n"
            "job_static|1|{\"a\":8}\n"
            "job_static.destroy|1|{\"a\":null}\n"
            "job_static.resume|1|{\"a\":null}\n"
            "main::<lambda0>::operator().resume|1|{}");
    }
}

static void parts_with_microsofts_names_have_no_values(void **state) {
    (void)state;
    SONDE_OK("record", "--sample", "off", "-o", "msvc.sonde", "-p", "job$_ResumeCoro$1 { id, ret }", "-p",
             "job { id }", "-p", "job$_Destroy* { args }", "-p", "net::Owner::fetch* { id }", "-p",
             "*$_ResumeCoro$*::operator() { id }", "--", built_target("msvc_coroutines.exe"));
    assert_string_equal(query_text("msvc.sonde", "SELECT function, fields FROM calls"),
                        "job|{\"id\":7}\n"
                        "job$_DestroyCoro$2|{\"id\":null}\n"
                        "job$_ResumeCoro$1|{\"id\":null,\"ret\":null}\n"
                        "net::Owner::fetch<int>|{\"id\":8}\n"
                        "net::Owner::fetch$_InitCoro$2<int>|{\"id\":null}\n"
                        "net::Owner::fetch$_ResumeCoro$1<int>|{\"id\":null}\n"
                        "_lambda_1_$_ResumeCoro$1::operator()|{\"id\":null}");
}

static void debug_iterators_move_a_strings_fields(void **state) {
    (void)state;
    static const char *const programs[] = {"debug_holder", "debug_runtime"};
    const char *lua =
        scratch_write("strings.lua", "on_enter('greet', function(call)\n"
                                     "  emit('lua', { both = call.args.brief .. call.args.lengthy })\n"
                                     "end)\n");
    const char *c =
        scratch_write("strings.c", "ON_ENTER(\"greet\") { emit(\"c\", \"a\", text_of(call->args.brief), "
                                   "\"b\", text_of(call->args.lengthy)); }\n");
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        const char *trace = formatted("%s.sonde", programs[i]);
        SONDE_OK("record", "--sample", "off", "-o", trace, "-p", "greet { args }", "-s", lua, "-s", c, "--",
                 built_target(formatted("%s.exe", programs[i])));
        assert_string_equal(first_fields(trace, "greet"),
                            "{\"brief\":\"short\",\"lengthy\":\"this one is on the heap\"}");
        assert_string_equal(events(trace, "lua"), "{\"both\":\"shortthis one is on the heap\"}");
        assert_string_equal(events(trace, "c"), "{\"a\":\"short\",\"b\":\"this one is on the heap\"}");
    }
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_the_optimiser_dropped_is_null),
        cmocka_unit_test(a_pointer_that_became_values_is_null),
        cmocka_unit_test(unoptimised_code_has_every_value),
        cmocka_unit_test(a_dropped_name_is_explained),
        cmocka_unit_test(microsofts_unused_parameters_are_null_and_the_rest_in_place),
        cmocka_unit_test(scripts_get_the_same_values_as_captures),
        cmocka_unit_test(c_does_not_compute_with_a_dropped_value),
        cmocka_unit_test(a_coroutines_parts_are_apart_and_have_no_values),
        cmocka_unit_test(parts_with_microsofts_names_have_no_values),
        cmocka_unit_test(debug_iterators_move_a_strings_fields)};
    return RUN_TESTS(tests, count, arguments);
}
