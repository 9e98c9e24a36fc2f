/* Probes compiled against a real PDB and run on made-up calls. test_probe_captures.c has the real calls. */
#include "probes/run/format.h"
#include "tests/probes/language/fake_call.h"
#include "tests/probes/language/targets/shapes.h"
#include "tests/support/support.h"

#include <xmmintrin.h>

static Arena arena;
static ProbeModule module = {.name = "language.exe"};
static CallState call;

static Item second = {.id = 2, .name = "second", .colour = (Colour)77};
static Item first = {1, "first", BLUE, 5, -3, true, "abcd", {{1, 2}, {3, 4}}, 0.1f, &second};

static uint64_t fake_text(const char *text) {
    return fake_memory(text, strlen(text) + 1);
}

static int set_up(void **state) {
    (void)state;
    static SymbolSearch *search;
    if (!search) {
        search = symbol_search_new(NULL, NULL);
        module.symbols = symbol_module_open(search, built_target(module.name), NULL);
        fake_memory(&second, sizeof second);
        fake_text(first.name);
        fake_text(second.name);
    }
    call = (CallState){.registers = {fake_memory(&first, sizeof first), 0xDEADBEEF00000001}, .result = GREEN};
    return !module.symbols;
}

static bool compile(const char *text, CompiledProbe *compiled, Error *error) {
    const ProbeSpec *spec = probe_parse(&arena, str_from(text), error);
    ProbeTargetList targets = {0};
    bool ok = spec && probe_resolve(spec, &module, NULL, &arena, &targets, NULL, error) == PROBE_RESOLVED &&
              probe_compile(spec, targets.items, NULL, &arena, compiled, error);
    vector_free(&targets);
    return ok;
}

/* The fields, or where the call was dropped, or the error. */
static const char *outcome(const char *text) {
    Error error = {0};
    CompiledProbe compiled;
    if (!compile(text, &compiled, &error)) {
        return formatted("%s", error.message);
    }
    Text fields = {0};
    Fate fate = fake_call(&compiled, &call, &fields);
    const char *result = formatted("%s", fate == KEPT               ? text_cstr(&fields)
                                         : fate == DROPPED_AT_ENTER ? "enter"
                                                                    : "leave");
    text_free(&fields);
    return result;
}

static void check_values(const char *const cases[][2], size_t count) {
    for (size_t i = 0; i < count; i++) {
        const char *got = outcome(formatted("use_item { v=%s }", cases[i][0]));
        if (strcmp(got, formatted("{\"v\":%s}", cases[i][1])) != 0) {
            fail_msg("%s gave %s, not %s", cases[i][0], got, cases[i][1]);
        }
    }
}

static void arithmetic_is_that_of_c(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"1 + 2 * 3 - 8 / 4 % 3", "5"},
                                           {"-7 / 2", "-3"},
                                           {"-7 % 2", "-1"},
                                           {"1 << 4 | 3 & 6 ^ 1", "19"},
                                           {"-16 >> 2", "-4"},
                                           {"~0u", "4294967295"},
                                           {"0xFFFFFFFF == -1", "true"},
                                           {"-1 < 1u", "false"},
                                           {"2147483647 + 1", "-2147483648"},
                                           {"2147483647 + 1ll", "2147483648"},
                                           {"010 + 0b11", "11"},
                                           {"1 / 0", "null"},
                                           {"(-9223372036854775807 - 1) / -1", "-9223372036854775808"},
                                           {"1 << 70", "0"},
                                           {"(char)200", "-56"},
                                           {"(unsigned char)-1", "255"},
                                           {"(bool)256", "true"},
                                           {"(DWORD)-1", "4294967295"},
                                           {"1 / 4.0", "0.25"},
                                           {"-10.0625", "-10.0625"},
                                           {"0.1 + 0.2", "0.30000000000000004"},
                                           {"1e-5", "1e-05"},
                                           {"(int)-2.9", "-2"},
                                           {"(int)1e300", "null"},
                                           {"1 / 0.0", "\"inf\""},
                                           {"0.1f + 0", "0.1"},
                                           {"(float)16777217", "16777216"},
                                           {"1.5ms + 2us", "1502000"},
                                           {"2KB", "2048"},
                                           {"index ? 1.5 : 2", "1.5"},
                                           {"!index ? 1 : index > 0 ? 2 : 3", "2"},
                                           {"(index) * 3", "3"},
                                           {"'a' + 1", "98"},
                                           {"1 / 0 || 1", "true"},
                                           {"1 / 0 && 0", "false"},
                                           {"1 / 0 && 1", "null"}};
    check_values(cases, COUNT_OF(cases));
}

static void fields_follow_the_pdb(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"item->next->name", "\"second\""},
        {"arg0->#1", "\"first\""},
        {"(*item).id", "1"},
        {"item->colour", "\"BLUE\""},
        {"item->next->colour", "77"},
        {"(Colour)5", "\"GREEN\""},
        {"item->small", "5"},
        {"item->negative", "-3"},
        {"item->negative * item->small", "-15"},
        {"item->code", "\"abcd\""},
        {"item->corners[index].y", "4"},
        {"*(item->corners + 1)", "{\"x\":3,\"y\":4}"},
        {"&item->corners[1] - item->corners", "1"},
        {"(char*)&item->name - (char*)item", "8"},
        {"item->name[index]", "105"},
        {"item->name + 2", "\"rst\""},
        {"text(item->name, 3)", "\"fir\""},
        {"item->next->next", "\"0x0\""},
        {"item->next->next->next->id", "null"},
        {"*item->next->next", "null"},
        {"*(int*)rcx", "1"},
        {"((const struct Item *)rcx)->weight", "0.1"},
        {"(Point)rdx", "{\"x\":1,\"y\":-559038737}"},
        {"(HANDLE)rdx", "\"0xdeadbeef00000001\""},
        {"(char*)rdx", "null"},
        {"ret", "\"GREEN\""},
        {"*item->next",
         "{\"id\":2,\"name\":\"second\",\"colour\":77,\"small\":0,\"negative\":0,\"ready\":false,"
         "\"code\":\"\",\"corners\":[{\"x\":0,\"y\":0},{\"x\":0,\"y\":0}],\"weight\":0,\"next\":\"0x0\"}"}};
    check_values(cases, COUNT_OF(cases));
}

static void text_and_enums_compare(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"item->name == 'first'", "true"},
                                           {"'firs' == item->name", "false"},
                                           {"item->name != 'firsts'", "true"},
                                           {"item->code == 'abcd'", "true"},
                                           {"item->name ~ 'F*s?'", "true"},
                                           {"item->name !~ '*x*'", "true"},
                                           {"item->name ~ 'f*s'", "false"},
                                           {"item->name == item->next->name", "false"},
                                           {"text(item->name + 3, 1) == text(item->next->name, 1)", "true"},
                                           {"item->name.size", "5"},
                                           {"item->code.size", "4"},
                                           {"item->next->next->name.size", "null"},
                                           {"item->name[0] == 'f'", "true"},
                                           {"item->name != 0", "true"},
                                           {"item->next->next->name == 'x'", "null"},
                                           {"item->next->next->name == null", "true"},
                                           {"item->colour == BLUE", "true"},
                                           {"item->colour == 'RED'", "false"},
                                           {"GREEN == ret", "true"},
                                           {"ret == Colour::GREEN", "true"}};
    check_values(cases, COUNT_OF(cases));
}

static void wildcards_reach_past_the_window(void **state) {
    (void)state;
    static const uint16_t wide[] =
        u"C:\\a folder with a name of well over thirty-two letters\\\u03A9\U0001F600.png";
    call.registers[1] = fake_memory(wide, sizeof wide);
    assert_string_equal(
        outcome("texts { a=wide ~ 'c:\\*a*letters\\??.PNG', b=wide ~ '*\\?.png', c=wide ~ '*\xCE\xA9*' }"),
        "{\"a\":true,\"b\":false,\"c\":true}");
}

static void a_condition_is_decided_as_early_as_it_can_be(void **state) {
    (void)state;
    call.duration_ns = 3000000;
    assert_string_equal(outcome("use_item if duration > 2ms && index == 2"), "enter");
    assert_string_equal(outcome("use_item if index == 1 && duration > 4ms"), "leave");
    assert_string_equal(outcome("use_item { index } if item->name == 'x' || ret == index + 4"),
                        "{\"index\":1}");
    assert_string_equal(outcome("use_item if item->next->next->id == 0 || ret == 0"), "leave");
}

static void an_unwound_call_has_no_leave_values(void **state) {
    (void)state;
    call.unwound = true;
    call.duration_ns = 9;
    assert_string_equal(outcome("use_item { index, ret, n=out(item->id), last_error, duration }"),
                        "{\"index\":1,\"ret\":null,\"n\":null,\"last_error\":null,\"duration\":9}");
}

static void parameters_are_read_where_the_optimiser_put_them(void **state) {
    (void)state;
    call = (CallState){.registers = {fake_text("word"), 1, 6, 2}, .vectors[1] = {0x3FF8000000000000}};
    const char *fields = outcome("optimised { args }");
    assert_contains(fields, "\"constant\":null,");
    assert_contains(fields, "\"name\":\"word\",\"d\":1.5,\"n\":6");
}

static void missing_bytes_are_null(void **state) {
    (void)state;
    CompiledProbe compiled;
    assert_true(compile("use_item { index, item->name, ret }", &compiled, NULL));
    CaptureLayout *layout = capture_layout_open(compiled.layout);
    Text fields = {0};
    capture_format(layout, span_of("\1\7\0\0\0\5\0fi", 9), (ByteSpan){0}, &fields);
    assert_string_equal(text_cstr(&fields), "\"index\":7,\"item->name\":null,\"ret\":null");
    assert_null(capture_layout_open(span_of(compiled.layout.data, compiled.layout.size - 1)));
    capture_layout_close(layout);
    text_free(&fields);
}

static void what_is_cut_is_marked(void **state) {
    (void)state;
    static char lengthy[3000];
    static Huge huge = {.first = 1, .last = 9};
    memset(lengthy, 'x', sizeof lengthy - 1);
    call.registers[0] = fake_text(lengthy);
    assert_string_equal(outcome("texts { narrow }"), formatted("{\"narrow\":\"%.1024s…\"}", lengthy));
    assert_string_equal(outcome("texts { n=text(narrow, 1024) }"), formatted("{\"n\":\"%.1024s\"}", lengthy));
    assert_contains(outcome("texts { a=narrow, b=narrow, c=narrow, d=narrow, e=narrow }"), "x…\",\"e\":\"xx");
    lengthy[1023] = '\xC3';
    lengthy[1024] = '\xA9';
    assert_string_equal(outcome("texts { narrow }"), formatted("{\"narrow\":\"%.1023s…\"}", lengthy));
    for (size_t i = 0; i < COUNT_OF(huge.names); i++) {
        huge.names[i] = lengthy;
    }
    call.registers[0] = fake_memory(&huge, sizeof huge);
    const char *fields = outcome("use_huge { all=*huge, huge->last }");
    assert_string_equal(json_at(fields, "$.all.first"), "1");
    assert_contains(fields, "x…\",\"…\"],\"padding\":\"\",\"…\":null},\"huge->last\":9}");
}

static void floating_point_state_is_left_alone(void **state) {
    (void)state;
    CompiledProbe compiled;
    assert_true(
        compile("use_item if index / 0.0 > 1 && index / 3.0 < 1 && (int)1e300 == null", &compiled, NULL));
    unsigned saved = _mm_getcsr();
    const unsigned trapping = _MM_ROUND_UP; /* with every exception unmasked */
    _mm_setcsr(trapping);
    ProbeOutcome entered = probe_enter((const void *)compiled.program.data, &call, NULL, NULL);
    unsigned after = _mm_getcsr();
    _mm_setcsr(saved);
    assert_true(entered.keep);
    assert_int_equal(after, trapping);
}

static void a_program_says_what_it_needs(void **state) {
    (void)state;
    CompiledProbe compiled;
    assert_true(compile("use_item", &compiled, NULL));
    assert_int_equal(compiled.program.size + compiled.layout.size, 0);
    assert_true(compile("use_item { stack }", &compiled, NULL));
    const ProbeProgram *program = (const void *)compiled.program.data;
    assert_true(program->wants_stack && !program->has_leave && !program->enter_bytes);
    assert_true(compile("use_item { out(item->id), out(item->name) } if duration > 1", &compiled, NULL));
    program = (const void *)compiled.program.data;
    assert_true(program->has_leave && program->decides_at_leave && program->uses_duration);
    assert_int_equal(program->carried_slots, 2);
}

static void mistakes_are_explained(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"item->nmae", "no field `nmae` in `Item`; did you mean `name`?\n    use_item { item->nmae }\n"
                       "                     ^~~~"},
        {"item->#10", "it has 10, counted from #0"},
        {"item->zzz", "it has id, name, colour"},
        {"indx", "did you mean `index`?"},
        {"frame_numbr", "did you mean `frame_number`?"},
        {"never_used", "left it out of the program"},
        {"arg2", "there are 2"},
        {"(Itme*)rcx", "did you mean `Item`?"},
        {"(other!Item*)rcx", "`other` is not loaded"},
        {"index->x", "has the type `int`, so it has no fields"},
        {"*rcx", "has no known type"},
        {"*item + 1", "name one of its fields"},
        {"index ~ 'x*'", "does not read as text"},
        {"ret == 'GREN'", "did you mean `GREEN`?"},
        {"1.5 & 1", "whole numbers"},
        {"&index", "has no address"},
        {"(Item)item", "write *(Item*)"},
        {"'x'", "leave out the quotes"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_contains(outcome(formatted("use_item { %s }", cases[i][0])), cases[i][1]);
    }
    const char *mixed = "use_item if ret";
    for (int i = 0; i < PROBE_MOST_CARRIED; i++) {
        mixed = formatted("%s + (index + %d)", mixed, i);
    }
    assert_contains(outcome(mixed), "at most 15 values");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(arithmetic_is_that_of_c, set_up),
        cmocka_unit_test_setup(fields_follow_the_pdb, set_up),
        cmocka_unit_test_setup(text_and_enums_compare, set_up),
        cmocka_unit_test_setup(wildcards_reach_past_the_window, set_up),
        cmocka_unit_test_setup(a_condition_is_decided_as_early_as_it_can_be, set_up),
        cmocka_unit_test_setup(an_unwound_call_has_no_leave_values, set_up),
        cmocka_unit_test_setup(parameters_are_read_where_the_optimiser_put_them, set_up),
        cmocka_unit_test_setup(missing_bytes_are_null, set_up),
        cmocka_unit_test_setup(what_is_cut_is_marked, set_up),
        cmocka_unit_test_setup(floating_point_state_is_left_alone, set_up),
        cmocka_unit_test_setup(a_program_says_what_it_needs, set_up),
        cmocka_unit_test_setup(mistakes_are_explained, set_up)};
    return RUN_TESTS(tests, count, arguments);
}
