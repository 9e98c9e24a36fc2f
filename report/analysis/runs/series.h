/* series.h: each group's own CPU time, followed from run to run. */
#ifndef REPORT_ANALYSIS_RUNS_SERIES_H
#define REPORT_ANALYSIS_RUNS_SERIES_H

#include "report/analysis/runs/run_facts.h"

typedef struct {
    const Figure *first;    /* it has the group's names */
    const Figure **figures; /* for each run; NULL where the group had no samples */
    double total_ns;
} Series;

typedef VECTOR(Series) SeriesList;

/* The heaviest first. The runs were read `by_function`. */
SeriesList series_find(const RunList *runs, Arena *arena);

#endif
