/* doctor.h: the checks of `sonde doctor`. Each adds one row. */
#ifndef CLI_COMMANDS_DOCTOR_DOCTOR_H
#define CLI_COMMANDS_DOCTOR_DOCTOR_H

#include "base/arena.h"
#include "report/table/table.h"

typedef enum { CHECK_OK, CHECK_LIMITED, CHECK_PROBLEM, CHECK_PASS, CHECK_FAIL, CHECK_ABSENT } CheckResult;

typedef struct {
    Arena *arena;
    Table *table;
    bool failed;
} Checkup;

/* `advice` may be NULL. */
void checkup_add(Checkup *checkup, const char *name, CheckResult result, const char *detail,
                 const char *advice);

void check_machine(Checkup *checkup);
/* Runs the tests that `names` match, or all if there is no name. False only if it cannot be run at all. */
bool run_self_test(Checkup *checkup, const StringList *names, Error *error);

typedef enum { NEEDS_NOTHING, NEEDS_WINDOWS, NEEDS_ELEVATION, NEEDS_KERNEL, NEEDS_COUNTERS, NEED_COUNT } Need;
/* Found out by trying, with files in `folder`. */
bool machine_has(Need need, const char *folder, Error *why);
/* A new temporary folder; NULL on failure. */
const char *make_trial_folder(Arena *arena, Error *error);

#endif
