#include "base/text.h"
#include "probes/language/spec.h"
#include "tests/support/support.h"

static Arena arena;

static const char *head_of(const char *text) {
    Error error;
    const ProbeSpec *spec = probe_parse(&arena, str_from(text), &error);
    return spec ? formatted("%.*s|%.*s|%x", STR_ARG(spec->module), STR_ARG(spec->pattern), spec->rva)
                : formatted("%s", error.message);
}

static void splits_module_from_function(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"load", "|load|0"},
        {" App.exe ! load { ret } if 1 ", "App.exe|load|0"},
        {"app:Renderer::*", "app|Renderer::*|0"},
        {"Renderer::draw(int, char *) if arg0", "|Renderer::draw(int,char*)|0"},
        {"Vec::operator!=", "|Vec::operator!=|0"},
        {"operator!", "|operator!|0"},
        {"app!operator+", "app|operator+|0"},
        {"My Game (x64)!notify{}", "My Game (x64)|notify|0"},
        {"notepad++ +0x1A2B0 { arg0 }", "notepad++|0x1A2B0|1a2b0"},
        {"C:\\tools\\app.exe!0x10", "C:\\tools\\app.exe|0x10|10"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(head_of(cases[i][0]), cases[i][1]);
    }
}

static void keys_are_names_or_text(void **state) {
    (void)state;
    const ProbeSpec *spec =
        probe_parse(&arena, STR("f { args, n = out(*w), a==b , stack, (args), args->#1, }"), NULL);
    Text keys = {0};
    for (size_t i = 0; i < spec->capture_count; i++) {
        text_printf(&keys, "%d %.*s;", spec->captures[i].kind, STR_ARG(spec->captures[i].key));
    }
    assert_string_equal(text_cstr(&keys), "1 args;0 n;0 a==b;2 stack;0 (args);0 args->#1;");
    text_free(&keys);
}

static void the_caret_stands_under_the_mistake(void **state) {
    (void)state;
    assert_string_equal(head_of("caf\xC3\xA9!f { a bcd }"), "expected `,` or `}`\n"
                                                            "    caf\xC3\xA9!f { a bcd }\n"
                                                            "               ^~~");
}

static void mistakes_are_explained(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"", "expected a function's name"},
                                           {"!f", "expected a module's name"},
                                           {"0x10", "needs its module"},
                                           {"app+0x1G", "hexadecimal offset"},
                                           {"f { a", "expected `,` or `}`"},
                                           {"f { a, a }", "captured twice"},
                                           {"f { a-> }", "a field's name"},
                                           {"f if", "expected a value"},
                                           {"f if a = 1", "to compare, write `==`"},
                                           {"f if a { b }", "captures come before"},
                                           {"f if a == 'x", "no closing '"},
                                           {"f if a > 2parsecs", "not a number"},
                                           {"f if a > 99999999999999999999", "does not fit"},
                                           {"f if strlen(a)", "cannot call `strlen`"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_contains(head_of(cases[i][0]), cases[i][1]);
    }
}

static void limits_are_stated(void **state) {
    (void)state;
    static const char *const repeated[] = {"(", "-", "1+", "1?1:", "a->"};
    for (size_t i = 0; i < COUNT_OF(repeated); i++) {
        Text text = {0};
        text_add(&text, "f if ");
        for (int count = 0; count < 2000; count++) {
            text_add(&text, repeated[i]);
        }
        assert_contains(head_of(text_cstr(&text)), "nested too deeply");
        text_repeat(&text, 'x', PROBE_LONGEST_TEXT);
        assert_contains(head_of(text_cstr(&text)), "at most 8192 bytes");
        text_free(&text);
    }
}

static void a_file_holds_several_probes(void **state) {
    (void)state;
    ProbeSpecList specs = {0};
    Error error;
    Str file = STR("# files\na!f {\n  x,\n  // why\n  y == '}'\n}\nif x\n\nb!g if s == '{'\nh\n");
    assert_true(probe_parse_lines(&arena, file, &specs, &error));
    assert_int_equal(specs.count, 3);
    assert_string_equal(specs.items[0]->text, "a!f { x, y == '}' } if x");
    assert_false(probe_parse_lines(&arena, STR("f\n\ng { , }"), &specs, &error));
    assert_contains(error.message, "line 3: ");
    assert_false(probe_parse_lines(&arena, STR("# nothing\n"), &specs, &error));
    vector_free(&specs);
}

static void modules_match_loosely(void **state) {
    (void)state;
    assert_true(probe_module_matches(STR("KernelBase"), STR("C:\\Windows\\KERNELBASE.dll")));
    assert_true(probe_module_matches(STR("python3*"), STR("python311.dll")));
    assert_true(probe_module_matches(STR("\xC3\x89t\xC3\xA9.Core"), STR("\xC3\xA9t\xC3\xA9.core.dll")));
    assert_false(probe_module_matches(STR("app.dll"), STR("app.exe")));
    assert_false(probe_module_matches(STR("python"), STR("python311.dll")));
    const ProbeSpec *anywhere = probe_parse(&arena, STR("f"), NULL);
    assert_true(probe_applies_to(anywhere, STR("app.exe"), false));
    assert_false(probe_applies_to(anywhere, STR("ntdll.dll"), true));
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(splits_module_from_function),
                                       cmocka_unit_test(keys_are_names_or_text),
                                       cmocka_unit_test(the_caret_stands_under_the_mistake),
                                       cmocka_unit_test(mistakes_are_explained),
                                       cmocka_unit_test(limits_are_stated),
                                       cmocka_unit_test(a_file_holds_several_probes),
                                       cmocka_unit_test(modules_match_loosely)};
    return RUN_TESTS(tests, count, arguments);
}
