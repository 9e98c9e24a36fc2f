#include "base/memory.h"
#include "probes/compile/during.h"
#include "tests/support/support.h"

static const char fields[] =
    "{\"size\":5000,\"ret\":-1,\"path\":\"C:\\\\a\\u00e9.PNG\",\"copy\":\"C:\\\\a\xC3\xA9.PNG\",\"ratio\":0."
    "25,"
    "\"arg->type->name\":\"int\",\"(int)arg0\":7,\"out(*n)\":3,\"p\":\"0x1f\",\"none\":null,\"on\":true,"
    "\"kind\":\"RED\",\"box\":{\"w\":2,\"tag\":\"a,}\"},\"v\":{\"size\":9,\"items\":[4,5]},"
    "\"big\":18000000000000000000}";

static bool keeps(const char *condition, int64_t duration_ns) {
    Error error;
    CallFilter *filter = call_filter_open(str_from(formatted("f if %s", condition)), &error);
    assert_non_null(filter);
    bool kept = call_filter_keeps(filter, str_from(fields), duration_ns);
    if (!call_filter_check(filter, &error)) {
        fail_msg("%s", error.message);
    }
    call_filter_close(filter);
    return kept;
}

static void conditions_see_fields_and_duration(void **state) {
    (void)state;
    static const char *const holding[] = {"duration > 2ms && size > 4KB",
                                          "ret == -1",
                                          "path ~ '*.png'",
                                          "path == 'C:\\a\xC3\xA9.PNG'",
                                          "path == copy",
                                          "ratio * 4 == 1",
                                          "arg -> type->name == 'int'",
                                          "((int)arg0) + out(*n) == 10",
                                          "p == 0x1F && p == '0x1f'",
                                          "none == null && path != null",
                                          "on",
                                          "kind == RED && kind != Colour::BLUE",
                                          "box.w == 2 && box.#1 == 'a,}'",
                                          "v.size == 9 && v[1] == 5",
                                          "big > 0",
                                          "none > 0 || size",
                                          "(char)size < 0"};
    for (size_t i = 0; i < COUNT_OF(holding); i++) {
        if (!keeps(holding[i], 3000000) || keeps(formatted("!(%s)", holding[i]), 3000000)) {
            fail_msg("%s", holding[i]);
        }
    }
    assert_false(keeps("none != 1", 0));
    assert_false(keeps("duration < 1s", -1));
}

static const char *complaint(const char *text) {
    Error error = {0};
    CallFilter *filter = call_filter_open(str_from(text), &error);
    assert_false(call_filter_keeps(filter, str_from(fields), 1));
    assert_false(call_filter_check(filter, &error));
    call_filter_close(filter);
    return formatted("%s", error.message);
}

static void a_condition_that_can_never_hold_is_an_error(void **state) {
    (void)state;
    assert_contains(complaint("f if siez > 1"), "no field `siez`; did you mean `size`?");
    assert_contains(complaint("f if pth == 'x'"), "did you mean `path`?");
    assert_contains(complaint("f if *(int*)p"), "no field `*(int*)p`");
    assert_contains(complaint("f if path > 1"), "where a number is needed");
}

static bool names(const char *text, const char *module, const char *function) {
    CallFilter *filter = call_filter_open(str_from(text), NULL);
    bool named = call_filter_names(filter, str_from(module), str_from(function));
    call_filter_close(filter);
    return named;
}

static void functions_are_named_as_in_a_probe(void **state) {
    (void)state;
    assert_true(names("App!Renderer::*", "app.exe", "Renderer::draw"));
    assert_true(names("scale", "app.exe", "scale(int)"));
    assert_true(names("scale(char*)", "app.exe", "scale(const char *)"));
    assert_true(names("app+0x1A0", "app.exe", "0x1a0"));
    assert_false(names("scale(double)", "app.exe", "scale(int)"));
    assert_false(names("other!draw", "app.exe", "draw"));
    assert_false(names("V::operator*", "app.exe", "V::operator*="));
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(conditions_see_fields_and_duration),
                                       cmocka_unit_test(a_condition_that_can_never_hold_is_an_error),
                                       cmocka_unit_test(functions_are_named_as_in_a_probe)};
    return RUN_TESTS(tests, count, arguments);
}
