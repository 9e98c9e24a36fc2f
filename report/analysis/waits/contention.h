/* contention.h: the locks and other objects that threads waited for, and the deadlocks among them. */
#ifndef REPORT_ANALYSIS_WAITS_CONTENTION_H
#define REPORT_ANALYSIS_WAITS_CONTENTION_H

#include "report/analysis/waits/critical_path.h"

typedef enum {
    CAUSE_DEADLOCK,
    CAUSE_HOLDER_SLEEPS, /* most of the time, the thread that was waited for slept */
    CAUSE_HOLDER_DOES_IO,
    CAUSE_CONTENDED, /* a lock, with a holder that was busy or is not known; the last that is a finding */
    CAUSE_WORK,      /* a join or a signal, from a thread that was busy or is not known */
    CAUSE_IDLE       /* a thread with nothing to do, which nobody woke */
} ContentionCause;

/* The waits of one function that another ended. Both are the innermost of the program's own. */
typedef struct {
    const ThreadWait *longest;
    const CatalogStack
        *holder_stack; /* where it released the object, else where it spent the wait; or NULL */
    int64_t waits, total_ns;
} ContentionPair;

/* Without `--locks` objects cannot be told apart, and the waits of each function count as one object. */
typedef struct {
    const char *object;  /* or NULL */
    const char *address; /* NULL if it has none, or stands for several */
    WaitKind kind;
    ContentionCause cause;
    int64_t waits, total_ns, longest_ns;
    VECTOR(ContentionPair) pairs; /* the costliest first; at least one */
    CriticalPath meanwhile;       /* of the waits whose holder is known */
} Contention;

/* Each waits for the next, and the last for the first. */
typedef VECTOR(const ThreadWait *) Deadlock;

typedef struct {
    VECTOR(Contention) objects; /* findings first, and among those the costliest */
    VECTOR(Deadlock) deadlocks;
    VECTOR(const ThreadWait *) stuck; /* other waits for a lock that had not ended when the trace did */
} Contentions;

static inline bool contention_is_finding(const Contention *contention) {
    return contention->cause <= CAUSE_CONTENDED;
}

/* The waits in the scope. The result points into `histories`. */
Contentions contentions_find(Scope *scope, Histories *histories);
void contentions_free(Contentions *contentions);

#endif
