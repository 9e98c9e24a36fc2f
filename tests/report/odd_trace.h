/* odd_trace.h: traces whose cells hold what no writer would put there, for test_odd_traces.c and
 * fuzz_trace.c. A failed expectation ends the program. */
#ifndef TESTS_REPORT_ODD_TRACE_H
#define TESTS_REPORT_ODD_TRACE_H

#include "base/byte_reader.h"

void odd_trace_require(bool holds, const char *what, const char *name);

/* Every byte but 0 is an edit of a few columns, chosen by the byte's value and place. */
void odd_trace_edit(const char *path, ByteSpan edits);

typedef struct {
    size_t asked, answered;
} OddAnswers;

/* Runs every report and export, diff and symbolize, with the filters that `choice` picks. Each may refuse
 * with a message, but must not crash, hang, or print JSON that does not parse. Adds the reports to `answers`.
 */
void odd_trace_try(const char *path, size_t choice, OddAnswers *answers);

#endif
