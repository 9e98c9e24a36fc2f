/* why.h: the causes of a program's time that a trace supports, as facts. docs/why.md has the method. */
#ifndef REPORT_ANALYSIS_WHY_WHY_H
#define REPORT_ANALYSIS_WHY_WHY_H

#include "report/analysis/calls/probe_times.h"

typedef enum {
    FINDING_VALUE,
    FINDING_REPEAT,
    FINDING_GROWTH,
    FINDING_LOCK,
    FINDING_WAIT,
    FINDING_EXCEPTIONS,
    FINDING_REOPENING,
    FINDING_SMALL_IO,
    FINDING_ALLOCATION,
    FINDING_HOT
} FindingKind;

enum { MOST_VALUES = 3, MOST_ANGLES = 2 };

/* A place in the program's own code. */
typedef struct {
    const CatalogFrame *frame; /* NULL if there is none */
    const CatalogFunction *caller;
} Place;

typedef struct Finding Finding;
struct Finding {
    FindingKind kind;
    const char *function; /* NULL if no stack tells */
    Place place;          /* where most of the time is */
    int64_t cost_ns;      /* what a fix would save over the whole recording */
    const char *inside;   /* the function of Windows or a runtime that has most of the time, or NULL */
    bool is_waiting;      /* most of the time is */

    /* From single calls or file operations. */
    int64_t calls, of_calls;
    double share;    /* of the function's time */
    double coverage; /* how much of the function's time its probe saw, up to 1 */
    const char *field;
    const char *values[MOST_VALUES]; /* JSON; for a repeat, one object of its arguments */
    size_t value_count;
    int64_t slow_ns, usual_ns; /* of one call */
    int64_t call_id;           /* the slowest */
    double chance;             /* of such a result by luck, with all that was tried; 1 if not tested */
    int64_t distinct;          /* sets of arguments, or files */
    bool has_same_result;
    double exponent, smallest, largest; /* of a size; for small I/O, `largest` is the mean size */
    bool is_text;                       /* the field is, so a size is its length */
    bool accumulates;                   /* the size rises from call to call */
    bool is_writing;

    Place other;          /* a lock's holder, or the second place of exceptions or allocation */
    bool holder_is_known; /* rather than inferred from what ran meanwhile */

    const Finding *angles[MOST_ANGLES]; /* other findings about the same time */
    size_t angle_count;
};

typedef struct {
    VECTOR(const Finding *) findings; /* the costliest first */
    int64_t total_ns;                 /* all threads' running and held-up time */
    int64_t explained_ns, hot_ns;     /* the parts of it with a cause, and in plain hot code */
    bool has_values;                  /* some call has captured fields */
    ProbeSet probes;
    Arena arena;
} Why;

/* Ask trace_ok() afterwards. The result points into the scope's catalog. */
Why why_find(Scope *scope);
void why_free(Why *why);

#endif
