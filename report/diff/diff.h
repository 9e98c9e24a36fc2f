/* diff.h: what changed between two traces, or two sets of runs. */
#ifndef REPORT_DIFF_DIFF_H
#define REPORT_DIFF_DIFF_H

#include "report/analysis/runs/changes.h"
#include "report/table/table.h"

typedef struct {
    StringList paths[SIDES];
    const char *words[SIDES]; /* as the user named each side */
    Filters filters;
    const char *weight; /* the aggregate to compare in place of times, or NULL */
    GroupKeys keys;     /* --group-by; none for functions */
    StringList tag_files;
    size_t limit;      /* of the names on one side only; 0 for all */
    bool all;          /* also the rows that are within noise */
    double fail_above; /* a share; negative for no limit */
} DiffRequest;

typedef struct {
    WeightUnit unit;
    size_t regressions;       /* rows that are slower by more than `fail_above` */
    char renamed[SIDES][256]; /* as in Changes; empty if the program kept its name */
} DiffOutcome;

bool diff_run(const DiffRequest *request, Table *table, DiffOutcome *outcome, Error *error);

#endif
