/* noise.h: whether two sets of measurements differ by more than chance. docs/diff.md explains the rules. */
#ifndef REPORT_ANALYSIS_RUNS_NOISE_H
#define REPORT_ANALYSIS_RUNS_NOISE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    double value;
    double variance; /* that the run itself shows: of sampling, or among its calls */
} Measurement;

typedef struct {
    const Measurement *runs;
    size_t count; /* at least 1 */
} Side;

typedef struct {
    double share; /* of the whole that the figure stands for: among many small ones, some stray far */
    double drift; /* the relative difference that two lone runs may show by chance */
    double least; /* a difference that is too small to matter */
} Tolerance;

typedef struct {
    double before, after; /* means */
    double noise;         /* the greatest difference that is put down to chance */
    bool changed;
} Judgement;

#define NOISE_USUAL_DRIFT 0.08

Judgement noise_judge(Side before, Side after, Tolerance tolerance);

#endif
