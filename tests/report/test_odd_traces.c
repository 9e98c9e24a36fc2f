/* A trace of today's format, with a row in every table and odd values in its cells, through all that reads
 * one. */
#include "tests/report/fixture.h"
#include "tests/report/odd_trace.h"

enum { ROUNDS = 40, EDITS = 14 };

static void no_reader_is_upset_by_odd_cells(void **state) {
    (void)state;
    OddAnswers answers = {0};
    for (int round = 1; round <= ROUNDS; round++) {
        uint8_t edits[EDITS];
        memset(edits, round, sizeof edits);
        fixture_write("odd.sonde");
        odd_trace_edit(scratch_path("odd.sonde"), span_of(edits, sizeof edits));
        odd_trace_try(scratch_path("odd.sonde"), (size_t)round, &answers);
    }
    assert_true(answers.answered > answers.asked / 2);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_reader_is_upset_by_odd_cells)};
    return RUN_TESTS(tests, count, arguments);
}
