/* changes.h: the figures of two sets of runs, paired by name and judged. */
#ifndef REPORT_ANALYSIS_RUNS_CHANGES_H
#define REPORT_ANALYSIS_RUNS_CHANGES_H

#include "report/analysis/runs/run_facts.h"

enum { BEFORE, AFTER, SIDES };

typedef struct {
    FigureKind kind;
    const char *module, *function;
    Measurement *runs;     /* those before, then those after; zero where a run lacks the figure */
    size_t present[SIDES]; /* in how many runs */
    double count[SIDES];   /* for each run */
    uint32_t depth;
    FigurePart part;
    Judgement judgement;
    double whole; /* the time before that this figure is a part of */
} Change;

typedef struct {
    VECTOR(Change) items;
    /* Where each side ran one program under a name of its own, the two count as one module. */
    const char *renamed[SIDES];
    bool moved_alike; /* all hot functions changed by about the same ratio, as on a busier machine */
    Arena arena;
} Changes;

/* What got slower comes first, then what got faster, and the telling ones first among each. A caller that
 * only repeats its callee's figures is left out, as is whatever only some of the runs recorded. */
Changes changes_between(const RunList sides[SIDES]);
void changes_free(Changes *changes);

static inline bool figure_is_probe(FigureKind kind) {
    return kind >= FIGURE_PROBE_TOTAL;
}

static inline double change_delta(const Change *change) {
    return change->judgement.after - change->judgement.before;
}

#endif
