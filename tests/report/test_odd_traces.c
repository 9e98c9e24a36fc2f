/* Every view, on traces whose cells hold what no writer would put there. It may refuse, but not crash
 * or print JSON that does not parse. */
#include "base/json_reader.h"
#include "report/views/view.h"
#include "tests/report/fixture.h"

enum { ROUNDS = 40 };

static const char *const odd_values[] = {
    "NULL",
    "0",
    "1",
    "-1",
    "3",
    "9223372036854775807",
    "-9223372036854775808",
    "4294967295",
    "1e300",
    "''",
    "x'00ff'",
    "'[1,1,1,99999,[[0,0,0],[5,1,9223372036854775807]]'",
    "'[[9,2,7],[0,9223372036854775807,9223372036854775807]]'",
    "'{\"\":{\"\\ud800\":[1e999]},\"path\":1,\"path\":\"\\u0000\"'",
    "'%s%n' || char(27)",
};

static uint64_t next_random(uint64_t *seed) {
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return *seed >> 33;
}

static void spoil(const char *trace, uint64_t seed) {
    Text sql = {0};
    Str columns =
        str_from(query_text(trace, "SELECT s.name, c.name FROM sqlite_schema s, pragma_table_info(s.name) c "
                                   "WHERE s.type = 'table' AND c.pk = 0"));
    text_add(&sql, "PRAGMA synchronous = OFF; BEGIN;");
    while (columns.size) {
        Str column = str_next(&columns, '\n'), table = str_next(&column, '|');
        if (next_random(&seed) % 4 == 0) {
            int every = (int)(next_random(&seed) % 3) + 1;
            text_printf(&sql, "UPDATE OR IGNORE %.*s SET \"%.*s\" = %s WHERE rowid %% %d = 0;",
                        STR_ARG(table), STR_ARG(column),
                        odd_values[next_random(&seed) % COUNT_OF(odd_values)], every);
        }
    }
    text_add(&sql, "COMMIT");
    fixture_alter(trace, sql.data);
    text_free(&sql);
}

static bool try_view(const View *view, const ReportRequest *request, const char *path) {
    Table *table = table_new();
    Error error = {0};
    Text json = {0}, text = {0};
    bool done = view_run(view, request, &(StringList){.items = &path, .count = 1}, false, table, &error);
    table_render(table, &(TableStyle){.format = TABLE_JSON}, &json, &json);
    table_render(table, &(TableStyle){TABLE_TEXT, .width = 60}, &text, &text);
    assert_true(done || error.message[0]);
    assert_true(json_is_valid(text_str(&json)));
    assert_lacks(text_cstr(&text), "\x1b");
    text_free(&json);
    text_free(&text);
    table_free(table);
    return done;
}

static void no_view_is_upset_by_odd_cells(void **state) {
    (void)state;
    const char *function = "*a*";
    const ReportRequest requests[] = {
        {.limit = 5},
        {.filters.functions = {.items = &function, .count = 1}, .disassemble = true, .depth = 3},
        {.filters = {.during = "frame if number > 1", .from_ns = 5 * MS}, .idle = true},
        {.group_by = "stack"},
    };
    size_t answered = 0, asked = 0;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        fixture_write("odd.sonde");
        spoil("odd.sonde", round);
        for (const View *view = report_views; view->name; view++, asked++) {
            answered += try_view(view, &requests[round % COUNT_OF(requests)], scratch_path("odd.sonde"));
        }
    }
    assert_true(answered > asked / 2);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_view_is_upset_by_odd_cells)};
    return RUN_TESTS(tests, count, arguments);
}
