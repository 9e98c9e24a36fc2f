/* Every view ends with a command, and that command works as printed. */
#include "report/views/view.h"
#include "tests/docs/shell_line.h"
#include "tests/report/fixture.h"

static void follow(const char *view, const char *const *command) {
    const char *json = expect_status(run(command), 0).out;
    const char *next = json_at(json, "$.next[0]");
    StringList words = {0};
    if (!next || shell_line_split(str_from(next), &words)) {
        fail_msg("`%s` suggests no command that every shell reads alike: %s", view, json);
    }
    words.items[0] = sonde_path();
    vector_push(&words, NULL);
    const char *followed = expect_status(run(words.items), 0).out;
    assert_lacks(followed, "(no rows)");
    assert_lacks(followed, "(not recorded)");
    vector_free(&words);
}

static void each_view_leads_on_to_one_with_rows(void **state) {
    (void)state;
    fixture_write("my game.sonde");
    for (const View *view = report_views; view->name; view++) {
        bool needs_function = str_starts_with(str_from(view->name), STR("calle"));
        follow(view->name, WORDS(sonde_path(), "report", view->name, "my game.sonde", "--json",
                                 needs_function ? "--function=frame" : NULL));
    }
}

static void so_does_a_view_of_nothing_and_one_of_many_traces(void **state) {
    (void)state;
    fixture_write("game.sonde");
    follow("top", WORDS(sonde_path(), "report", "top", "game.sonde", "--function", "absent", "--json"));
    follow("top", WORDS(sonde_path(), "report", "top", ".", "--json"));
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_view_leads_on_to_one_with_rows),
        cmocka_unit_test(so_does_a_view_of_nothing_and_one_of_many_traces),
    };
    return RUN_TESTS(tests, count, arguments);
}
