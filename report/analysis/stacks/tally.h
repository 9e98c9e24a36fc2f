/* tally.h: profiles summed by keys. A stack counts once in each row, however often it recurs there. */
#ifndef REPORT_ANALYSIS_STACKS_TALLY_H
#define REPORT_ANALYSIS_STACKS_TALLY_H

#include "base/map.h"
#include "report/analysis/stacks/group_keys.h"
#include "report/tags/tags.h"

/* What every frame of every stack updates comes first, to share a cache line. */
typedef struct {
    uint64_t last_counted;
    uint64_t early_threads; /* a bit for each of the first 64 */
    const CatalogFunction *main_callee;
    int64_t main_callee_lead; /* at most what it got beyond all other callees together */
    int64_t first_ns, last_ns;
    uint32_t depth;               /* the fewest frames seen between it and the root */
    unsigned frame_kinds;         /* FrameKinds */
    int64_t inclusive, exclusive; /* CPU time or counter events */
    int64_t samples;              /* behind `exclusive` */
    int64_t wait_ns, idle_ns;     /* inclusive */
    uint32_t threads;
    uint32_t order; /* in which rows were first met */

    const CatalogFunction *function; /* BY_FUNCTION */
    const CatalogFrame *frame;       /* BY_FUNCTION: the first seen */
    const CatalogModule *module;     /* BY_FUNCTION and BY_MODULE; NULL outside any */
    const CatalogThread *thread;     /* the first seen */
    const char *file, *tag;          /* BY_FILE and BY_TAG; NULL for what has none */
    int32_t cpu;                     /* BY_CPU */
} TallyRow;

/* Set `group`, any further `keys` that divide its rows, and for BY_TAG `tags`; zero the rest. Sort the rows
 * only after the last tally_add(). */
typedef struct {
    TallyGroup group; /* the first of function, file, module and tag that is a key, if any is */
    GroupKeys keys;
    const Tags *tags;
    VECTOR(TallyRow) rows;
    VECTOR(uint32_t) function_rows; /* by function index; counted from 1, as in `keyed_rows` */
    IntMap keyed_rows, later_threads, function_tags;
    uint64_t counted;
} Tally;

/* The profile needs the detail that the keys ask for. */
void tally_add(Tally *tally, const Profile *profile);
/* The most exclusive time first. */
void tally_sort(Tally *tally);
/* The one tag that a stack belongs to, or NULL. It needs no more of the tally than its `tags`. */
const Tag *tally_best_tag(Tally *tally, const CatalogStack *stack);
void tally_free(Tally *tally);
/* Whether a function's time is mostly its callees', and not nearly all one callee's. */
bool tally_row_dispatches(const TallyRow *row);

#endif
