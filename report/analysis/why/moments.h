/* moments.h: the time that there is to explain, in pieces: samples, and waits that held work up. In a trace
 * without samples, the pieces are the kept calls' own times. */
#ifndef REPORT_ANALYSIS_WHY_MOMENTS_H
#define REPORT_ANALYSIS_WHY_MOMENTS_H

#include "report/analysis/waits/histories.h"
#include "report/analysis/why/whereabouts.h"

typedef struct {
    int64_t thread_id, start_ns, duration_ns;
    int64_t weight_ns; /* 0 for a wait that held nothing up */
    const Whereabouts *at;
    const ThreadWait *wait; /* NULL for a sample */
    Doing doing;            /* as its stack says, or the object of its wait */
    float ready;            /* the share of a sample in which its thread had no CPU */
    float critical;         /* the share of its function's time that is on the critical path */
    float claimed;          /* the share of it that findings explain so far */
} Moment;

typedef struct {
    Scope *scope;
    Locator locator;
    Histories *histories;
    VECTOR(Moment) list;
    int64_t total_ns, end_ns;
    int64_t
        path_ns;   /* the critical path's length; 0 if it cannot be followed through the threads that work */
    bool may_poll; /* on that path a thread sleeps in its outermost loop, perhaps until others are done, which
                      no wait shows */
    bool is_sampled;
} Moments;

/* `probes` make the samples' weights more exact. */
Moments moments_load(Scope *scope, const ProbeSet *probes);
void moments_free(Moments *moments);

static inline const Whereabouts *moments_locate(Moments *moments, int64_t stack_id) {
    return locate(&moments->locator, catalog_stack(moments->scope->catalog, stack_id));
}

/* Steps of moments_load(). held_up.c: which waits count, and what is on the critical path. */
void moments_judge_waits(Moments *moments);
/* calibrate.c */
void moments_calibrate(Moments *moments, const ProbeSet *probes);

#endif
