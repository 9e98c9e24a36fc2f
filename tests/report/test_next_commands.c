/* Every view ends with a command, and that command works as printed. */
#include "report/views/view.h"
#include "tests/report/fixture.h"
#include "tests/report/next_commands.h"

static void follow(const char *const *command) {
    follow_command(json_at(expect_status(run(command), 0).out, "$.next[0]"));
}

static void each_view_leads_on_to_one_with_rows(void **state) {
    (void)state;
    fixture_write("my game.sonde");
    for (const View *view = report_views; view->name; view++) {
        bool needs_function = str_starts_with(str_from(view->name), STR("calle"));
        follow(WORDS(sonde_path(), "report", view->name, "my game.sonde", "--json",
                     needs_function ? "--function=frame" : NULL));
    }
}

static void so_does_a_view_of_nothing_and_one_of_many_traces(void **state) {
    (void)state;
    fixture_write("game.sonde");
    follow(WORDS(sonde_path(), "report", "top", "game.sonde", "--function", "absent", "--json"));
    follow(WORDS(sonde_path(), "report", "top", ".", "--json"));
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_view_leads_on_to_one_with_rows),
        cmocka_unit_test(so_does_a_view_of_nothing_and_one_of_many_traces),
    };
    return RUN_TESTS(tests, count, arguments);
}
