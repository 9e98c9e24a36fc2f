/* harm.h: runs a program without probes and with them, and fails the test unless it behaves the same. */
#ifndef TESTS_AGENT_HARM_H
#define TESTS_AGENT_HARM_H

#include "tests/support/support.h"

/* Every recording here goes to this file in the scratch folder. */
#define TRACE "harm.sonde"

/* `sonde record OPTIONS -- PROGRAM`, which passes on the program's exit code. */
Run record(const char *const *options, const char *const *program);
/* The same, checked against a run without probes. */
Run record_unharmed(const char *const *options, const char *const *program);

#define assert_query(sql, expected) assert_string_equal(query_text(TRACE, sql), expected)
/* The probe's "status|calls". */
const char *probe_state(const char *function);
/* "tsc" or "qpc". */
const char *probe_clock(void);

#endif
