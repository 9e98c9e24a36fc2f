/* tally.h: profiles summed by function, module, process, thread, source file, tag or program (all processes
 * of one name). A stack counts once for each, however often it recurs there. */
#ifndef REPORT_ANALYSIS_STACKS_TALLY_H
#define REPORT_ANALYSIS_STACKS_TALLY_H

#include "base/map.h"
#include "report/analysis/stacks/profile.h"
#include "report/analysis/stacks/tags.h"

typedef enum { BY_FUNCTION, BY_MODULE, BY_PROCESS, BY_THREAD, BY_FILE, BY_TAG, BY_PROGRAM } TallyGroup;
/* Their names, and then NULL. */
extern const char *const tally_groups[];

/* Whether the group goes by who ran rather than by the stack. */
static inline bool tally_group_is_task(TallyGroup group) {
    return group == BY_PROCESS || group == BY_THREAD || group == BY_PROGRAM;
}

typedef struct {
    const CatalogFunction *function; /* BY_FUNCTION */
    const CatalogFrame *frame;       /* BY_FUNCTION: the first seen */
    const CatalogModule *module;     /* BY_FUNCTION and BY_MODULE; NULL outside any */
    const CatalogThread *thread;     /* the first seen */
    const char *name;                /* BY_FILE and BY_TAG; NULL for what has none */
    int64_t exclusive, inclusive;    /* CPU time or counter events */
    int64_t samples;                 /* behind `exclusive` */
    int64_t wait_ns, idle_ns;        /* inclusive */
    int64_t first_ns, last_ns;
    unsigned frame_kinds; /* FrameKinds */
    uint32_t threads;
    uint32_t depth; /* the fewest frames seen between it and the root */
    uint32_t order; /* in which rows were first met */

    uint64_t last_counted;
    uint64_t early_threads; /* a bit for each of the first 64 */
    const CatalogFunction *main_callee;
    int64_t main_callee_lead; /* at most what it got beyond all other callees together */
} TallyRow;

/* Set `group`, and for BY_TAG `tags`; zero the rest. Sort the rows only after the last tally_add(). */
typedef struct {
    TallyGroup group;
    const Tags *tags;
    VECTOR(TallyRow) rows;
    VECTOR(uint32_t) function_rows; /* by function index; counted from 1, as in `keyed_rows` */
    IntMap keyed_rows, thread_numbers, later_threads, function_tags;
    uint64_t counted;
} Tally;

void tally_add(Tally *tally, const Profile *profile);
/* Adds both profiles, with rows of their own for each process, thread or program. A row's `thread` tells
 * whose it is. */
void tally_add_for_each(Tally *tally, TallyGroup task, const Profile *main, const Profile *waits);
/* The most exclusive time first. */
void tally_sort(Tally *tally);
void tally_free(Tally *tally);
/* Whether a function's time is mostly its callees', and not nearly all one callee's. */
bool tally_row_dispatches(const TallyRow *row);

#endif
