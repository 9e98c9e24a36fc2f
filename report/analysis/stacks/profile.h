/* profile.h: the samples, waits or counter samples in a scope, summed for each stack and thread. */
#ifndef REPORT_ANALYSIS_STACKS_PROFILE_H
#define REPORT_ANALYSIS_STACKS_PROFILE_H

#include "report/analysis/scope.h"

typedef enum {
    PROFILE_CPU,     /* weights are ns */
    PROFILE_WAITS,   /* weights are the ns of each wait that lie in the scope */
    PROFILE_COUNTER, /* weights are events of one hardware counter */
    PROFILE_VALUES,  /* weights are values of a script's aggregate */
    PROFILE_EVENTS   /* weights count calls, file operations and the like; not from profile_load() */
} ProfileKind;

typedef enum { WEIGHT_NS, WEIGHT_BYTES, WEIGHT_COUNT } WeightUnit;

/* What keeps the entries of one stack apart. The coarsest is much the quickest on a large trace. */
typedef enum {
    DETAIL_STACK, /* an entry may have several threads, of any processes */
    DETAIL_THREAD,
    DETAIL_CPU /* the thread and the processor */
} ProfileDetail;

enum { CPU_UNKNOWN = -1 };

typedef struct {
    uint64_t key; /* profile_load()'s own */
    const CatalogStack *stack;
    const CatalogThread *thread;
    uint64_t thread_bits; /* its threads' ids modulo 64; the rest of each id is as in `thread` */
    int64_t weight, count;
    double squares; /* the sum of its rows' weights squared */
    int64_t first_ns, last_ns;
    int32_t cpu; /* for DETAIL_CPU */
    bool idle;   /* waits of a thread that had nothing to do (idle.h) */
} ProfileEntry;

typedef struct {
    ProfileKind kind;
    VECTOR(ProfileEntry) entries;
    int64_t weight, count; /* of all entries */
    int64_t idle_weight;   /* the part of `weight` that is idle */
    WeightUnit unit;
    /* Samples in Sonde's own code. They are in no entry and no other total, so shares are of the program's
     * time. */
    int64_t overhead_weight, overhead_count;
} Profile;

/* `counter` is the name for PROFILE_COUNTER or PROFILE_VALUES, else NULL. Ask trace_ok() afterwards. */
Profile profile_load_in_detail(Scope *scope, ProfileKind kind, const char *counter, ProfileDetail detail);
/* With DETAIL_THREAD. */
Profile profile_load(Scope *scope, ProfileKind kind, const char *counter);
void profile_drop_idle(Profile *profile);
/* Whether a sample fell in Sonde's own code. */
bool stack_is_probe_overhead(const CatalogStack *stack);
void profile_free(Profile *profile);
/* "samples", "waits", "counters" or "aggregates". */
const char *profile_source(ProfileKind kind);

/* 0 if the whole is. */
static inline double percent_of(int64_t part, int64_t whole) {
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* The same rows one by one, in no promised order and with those in Sonde's own code. Ids are those of the
 * private tables, 0 for none. */
typedef struct {
    int64_t time_ns, weight;
    int64_t thread_id, stack_id, call_id;
    const char *reason;  /* of a wait, or NULL; lasts for the visit */
    int64_t duration_ns; /* of the whole wait */
    int32_t cpu;
} ProfileEvent;

/* Sets the weight of a wait from its duration. False if none of it is in the scope. */
bool profile_clip_wait(Scope *scope, ProfileEvent *wait);
/* As wait_is_idle(), unless the wait keeps another thread waiting. */
bool profile_wait_is_idle(Scope *scope, const ProfileEvent *wait);

typedef void ProfileVisitor(void *context, const ProfileEvent *event);
void profile_each(Scope *scope, ProfileKind kind, const char *counter, ProfileVisitor *visit, void *context);

#endif
