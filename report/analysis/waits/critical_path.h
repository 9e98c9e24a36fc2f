/* critical_path.h: where time went, when every wait is replaced by what the thread that ended it was doing.
 *
 *     Histories *histories = histories_load(scope);
 *     CriticalPath path = {0};
 *     critical_path_follow(&path, histories, span);     as often as needed: the spans add up
 *     critical_path_finish(&path);
 */
#ifndef REPORT_ANALYSIS_WAITS_CRITICAL_PATH_H
#define REPORT_ANALYSIS_WAITS_CRITICAL_PATH_H

#include "base/map.h"
#include "report/analysis/stacks/group_keys.h"
#include "report/analysis/waits/histories.h"

typedef enum {
    STEP_CPU,
    STEP_SLEEP,
    STEP_IO,
    STEP_WAIT,  /* any other wait that no known thread ended */
    STEP_READY, /* waiting for a CPU */
    STEP_UNSEEN /* no sample or wait covers it */
} StepKind;

/* All of the path's time of one kind in one function of the program's own, or in one group. */
typedef struct {
    StepKind kind;
    const CatalogStack *stack;   /* the heaviest; NULL for STEP_READY and STEP_UNSEEN */
    const CatalogThread *thread; /* NULL if there were several */
    const CatalogThread *member; /* the first of them; NULL if no thread was seen */
    int64_t time_ns;
    int64_t heaviest_ns;
} PathStep;

/* The wake-ups that the path followed from one function to another. */
typedef struct {
    const ThreadWait *wait; /* the longest */
    int64_t time_ns, count;
} PathLink;

typedef struct {
    Scope *excluding;       /* if it is set first, steps in the stacks that it excludes are left out */
    GroupKeys keys;         /* if any are set first, they set steps apart in the place of the function */
    VECTOR(PathStep) steps; /* the longest first; with any left out, they add up to `total_ns` */
    VECTOR(PathLink) links; /* the longest first */
    int64_t total_ns;
    bool is_estimated; /* some of its waits are */

    IntMap step_places, link_places, runs;
} CriticalPath;

void critical_path_follow(CriticalPath *path, Histories *histories, Span span);
void critical_path_finish(CriticalPath *path);
void critical_path_free(CriticalPath *path);
/* The thread and the times that the scope's filters ask about: a call's, or else those of the busiest
 * process's first thread. False if no thread in the scope has a sample or a wait. */
bool critical_path_span(Scope *scope, Histories *histories, Span *span);

#endif
