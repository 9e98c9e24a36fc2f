/* score.h: runs `sonde why` on one of the programs with planted causes, and marks its answer. */
#ifndef TESTS_REPORT_WHY_SCORE_H
#define TESTS_REPORT_WHY_SCORE_H

#include "tests/support/support.h"

typedef struct {
    int planted;
    int found;    /* of the right kind, and with the right word, among the first five findings */
    int costed;   /* found, with a cost within a quarter of what the program measured in the same run */
    int invented; /* findings that are neither a planted cause nor plain hot code */
    bool has_same_output;
    double slowdown;        /* the program's life under `why`, over that without */
    double stated_slowdown; /* as `why` says it */
    const char *answer;     /* the findings, a line each */
} Score;

Score score_program(const char *name);

#endif
