/* moments.h: the time that there is to explain, in pieces: samples, and waits that held work up. In a trace
 * without samples, the pieces are the kept calls' own times. */
#ifndef REPORT_ANALYSIS_WHY_MOMENTS_H
#define REPORT_ANALYSIS_WHY_MOMENTS_H

#include "report/analysis/why/why.h"

/* What Windows or a runtime is doing for the program. Where a stack shows several, the last counts. */
typedef enum {
    DOING_OTHER,
    DOING_SIGNAL_WAIT,
    DOING_SLEEP,
    DOING_LOCK,
    DOING_ALLOCATION,
    DOING_FILE,
    DOING_EXCEPTION
} Doing;

typedef struct {
    const CatalogStack *stack;
    Place place;
    const CatalogFunction *host;   /* the function whose code holds `place`, which may be inlined */
    const CatalogFunction *inside; /* the function that is not the program's own which it called, or NULL */
    Doing doing;
} Whereabouts;

typedef struct {
    int64_t thread_id, start_ns, duration_ns;
    int64_t weight_ns; /* 0 for a wait that held nothing up */
    const Whereabouts *at;
    int64_t waker_stack_id;
    bool is_wait;
    float claimed; /* the share of it that findings explain so far */
} Moment;

typedef struct {
    Scope *scope;
    VECTOR(Moment) list;
    int64_t total_ns, end_ns;
    bool is_sampled;
    IntMap stacks, functions; /* what was worked out for each */
    Arena arena;
} Moments;

Moments moments_load(Scope *scope);
void moments_free(Moments *moments);
const Whereabouts *moments_locate(Moments *moments, int64_t stack_id);

/* How many threads were in some state, on average, in each of the equal slices of a recording. */
enum { TIME_SLICES = 16384 };
typedef struct {
    double slice_ns;
    float threads[TIME_SLICES];
} Occupancy;

/* Release with free(). */
Occupancy *occupancy_new(const Moments *moments);
void occupancy_add(Occupancy *occupancy, const Moment *moment);
/* The mean during a moment, counting at most `most` threads at a time. */
double occupancy_during(const Occupancy *occupancy, const Moment *moment, double most);

#endif
