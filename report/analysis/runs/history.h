/* history.h: one figure across runs, in order of date or label, and the places where it stepped. */
#ifndef REPORT_ANALYSIS_RUNS_HISTORY_H
#define REPORT_ANALYSIS_RUNS_HISTORY_H

#include "report/analysis/runs/run_facts.h"

typedef struct {
    const RunFacts *run;
    Figure figure;
    double order; /* its label as a number, or when its label was first seen */
    double step;  /* from the level before, as a share; 0 where there is none */
} Point;

typedef struct {
    VECTOR(Point) points;
    bool by_label;
    double share;        /* of the whole that the figure stands for, as in Tolerance */
    double least_ns;     /* a smaller step does not matter */
    Measurement *values; /* of the points, in their order */
} History;

/* Puts the points in order, and marks the steps. Gives how many there are. */
size_t history_find_steps(History *history);
void history_free(History *history);

#endif
