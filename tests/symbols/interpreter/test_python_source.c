/* Qualified names from Python's source. */
#include "symbols/interpreter/python_source.h"
#include "tests/support/support.h"

static const char *qualifier(uint32_t line, const char *name) {
    Text out = {0};
    python_source_qualifier(STR("class Pool(Base):\r\n"
                                "    '''it's\n"
                                "class Fake:\n"
                                "'''\n"
                                "# class Comment: (\n"
                                "    @cached(size=(1,\n"
                                "2))\n"
                                "    async def take(self, key=lambda: '\\''):\n"
                                "\n"
                                "        total = 1 + \\\n"
                                "2\n"
                                "        def inner():\n"
                                "            return [x for x in self]\n"
                                "    def give(self): pass\n"
                                "def free(): pass"),
                            line, str_from(name), &out);
    const char *kept = formatted("%s", text_cstr(&out));
    text_free(&out);
    return kept;
}

static void classes_and_functions_qualify_what_is_in_them(void **state) {
    (void)state;
    assert_string_equal(qualifier(6, "take"), "Pool.");
    assert_string_equal(qualifier(12, "inner"), "Pool.take.<locals>.");
    assert_string_equal(qualifier(13, "<listcomp>"), "Pool.take.<locals>.inner.<locals>.");
    assert_string_equal(qualifier(14, "give"), "Pool.");
    assert_string_equal(qualifier(15, "free"), "");
}

static void a_source_that_has_changed_qualifies_nothing(void **state) {
    (void)state;
    assert_string_equal(qualifier(12, "give"), "");
    assert_string_equal(qualifier(10, "<lambda>"), "");
    assert_string_equal(qualifier(99, "give"), "");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(classes_and_functions_qualify_what_is_in_them),
                                       cmocka_unit_test(a_source_that_has_changed_qualifies_nothing)};
    return RUN_TESTS(tests, count, arguments);
}
