/* made_run.h: traces of an imagined program, whose figures the test chooses. */
#ifndef TESTS_REPORT_DIFF_MADE_RUN_H
#define TESTS_REPORT_DIFF_MADE_RUN_H

#include "tests/support/support.h"

typedef struct {
    int parse, draw, log; /* samples of 1 ms; parse is beneath load, and all are beneath main */
    int calls, call_us;   /* of the probe `parse`, each within 5% of that */
    int wait_ms;          /* in load */
    const char *program, *machine, *sampler, *commit; /* all optional */
    int day;
} MadeRun;

/* `name` is in the scratch folder, and its own folder is made. Returns `name`. */
const char *make_run(const char *name, MadeRun run);

#endif
