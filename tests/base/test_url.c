#include "base/memory.h"
#include "base/url.h"
#include "tests/support/support.h"

static Arena arena;

static void an_address_comes_apart(void **state) {
    (void)state;
    const char *const cases[][2] = {{"https://me:p@ss@host:8443/a@b?c", "https|me:p@ss|host|8443|/a@b?c"},
                                    {"http://[::1]/a", "http||[::1]||/a"},
                                    {"http://[::1]:80", "http||[::1]|80|"},
                                    {"me:pass@proxy:3128", "|me:pass|proxy|3128|"},
                                    {"", "||||"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Url url = url_split(str_from(cases[i][0]));
        assert_string_equal(formatted("%.*s|%.*s|%.*s|%.*s|%.*s", STR_ARG(url.scheme),
                                      STR_ARG(url.credentials), STR_ARG(url.host), STR_ARG(url.port),
                                      STR_ARG(url.rest)),
                            cases[i][1]);
    }
    assert_string_equal(url_decode(&arena, STR("a%40b%2f%zz%4")), "a@b/%zz%4");
}

static void references_are_resolved(void **state) {
    (void)state;
    const char *const cases[][2] = {{"http://other/x?sig=a/b", "http://other/x?sig=a/b"},
                                    {"//other/x", "https://other/x"},
                                    {"/x#part", "https://host:1/x"},
                                    {"x?to=http://y", "https://host:1/a/x?to=http://y"},
                                    {"?r", "https://host:1/a/b?r"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(url_resolve(&arena, STR("https://host:1/a/b?q/q"), str_from(cases[i][0])),
                            cases[i][1]);
    }
    assert_string_equal(url_resolve(&arena, STR("https://host"), STR("x")), "https://host/x");
}

static void credentials_leave_any_text(void **state) {
    (void)state;
    assert_string_equal(
        url_without_credentials(&arena, STR("srv*C:\\s*https://me:p@ss@a/b@c;http://token@d")),
        "srv*C:\\s*https://a/b@c;http://d");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_comes_apart),
        cmocka_unit_test(references_are_resolved),
        cmocka_unit_test(credentials_leave_any_text),
    };
    return RUN_TESTS(tests, count, arguments);
}
