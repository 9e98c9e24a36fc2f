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
    FINDING_RECOMPILING,
    FINDING_FILES, /* operations of which only the stacks are known */
    FINDING_ALLOCATION,
    FINDING_COLLECTIONS,
    FINDING_HOT
} FindingKind;

enum { MOST_VALUES = 8, MOST_ANGLES = 2, MOST_LINES = 3, MOST_HOT_CALLERS = 3 };

typedef enum { VALUES_EQUAL, VALUES_AT_LEAST, VALUES_AT_MOST, VALUES_BEGIN, VALUES_END } Comparison;

/* A place in the program's own code. */
typedef struct {
    const CatalogFrame *frame; /* NULL if there is none */
    const CatalogFunction *caller;
} Place;

typedef struct {
    uint32_t line;
    double share; /* of its function's time */
} HotLine;

typedef struct {
    const CatalogFunction *function;
    double share; /* of its callee's time */
} HotCaller;

typedef struct {
    const char *object, *kind; /* NULL without --locks */
    bool holder_is_known;      /* rather than inferred from what ran meanwhile */
    Place meanwhile;           /* where the holder spent the waits, if in any one place */
    const CatalogStack *meanwhile_stack;
    enum { HOLDER_RUNS, HOLDER_SLEEPS, HOLDER_DOES_IO, HOLDER_WAITS } holder_does;
} LockFacts;

typedef struct Finding Finding;
struct Finding {
    FindingKind kind;
    const char *function; /* NULL if no stack tells */
    Place place;          /* where most of the time is */
    int64_t cost_ns;      /* what a fix would save over the whole recording */
    int64_t critical_ns;  /* the part of that which is on the critical path; -1 if not known */
    bool is_off_path;     /* next to none is */
    const char *inside;   /* the function of Windows or a runtime that has most of the time, or NULL */
    bool is_waiting;      /* most of the time is */

    /* From single calls, operations or waits. */
    const char *operation; /* the probed function of Windows or an interpreter that showed it, or NULL */
    int64_t calls, of_calls;
    double share;                    /* of the function's time */
    double coverage;                 /* how much of the function's time its probe saw, up to 1 */
    const char *field;               /* for growth, NULL if the size is the number of calls so far */
    bool is_inner_field;             /* it is a part of a captured value */
    const char *values[MOST_VALUES]; /* JSON; for a repeat, one object of its arguments */
    size_t value_count;
    const char *twin_field, *twin_value; /* another field that picks out the same calls, or NULL */
    Comparison comparison;
    int64_t slow_ns, usual_ns; /* of one call */
    int64_t call_id;           /* the slowest */
    double chance;             /* of such a result by luck, with all that was tried; 1 if not tested */
    int64_t distinct;          /* sets of arguments, or files */
    size_t results;            /* how many different ones agreed with the arguments, counted up to a few */
    bool is_hint;              /* too doubtful to be a finding, but worth a word beside hot code */
    double exponent, smallest, largest; /* of a size; for small I/O, `largest` is the mean size */
    bool is_text;                       /* the field is, so a size is its length */
    bool is_amount;   /* the field says how much work to do, rather than what the work is for */
    bool is_helper;   /* it is an amount that several callers give, whose own accounts say more */
    bool accumulates; /* the size rises from call to call */
    bool is_writing;
    bool is_lookup; /* a file is not opened, only asked about */

    Place other; /* a lock's holder, or the second place of exceptions or allocation */
    LockFacts lock;
    HotLine lines[MOST_LINES]; /* of hot code, the hottest first */
    size_t line_count;
    HotCaller callers[MOST_HOT_CALLERS]; /* likewise */
    size_t caller_count;

    const Finding *angles[MOST_ANGLES]; /* other findings about the same time */
    size_t angle_count;
};

typedef struct {
    VECTOR(const Finding *) findings; /* the costliest first */
    int64_t total_ns;                 /* all threads' running and held-up time */
    int64_t explained_ns, hot_ns;     /* the parts of it with a cause, and in plain hot code */
    bool has_values;                  /* some call has captured fields */
    double budget;                    /* a share of the time; 0 unless `sonde why` made the trace */
    int64_t sampling_ns, probing_ns;  /* what Sonde cost the program */
    ProbeSet probes;
    Arena arena;
} Why;

/* The function of CPython that every compiled regular expression passes through, with its text. */
#define PATTERN_COMPILER "_sre_compile"

/* Keys of `meta`: the budget of `sonde why` in millionths, and what lock hooks and changes of probes cost. */
#define META_BUDGET "why.budget_ppm"
#define META_OTHER_COSTS "why.other_costs_ns"

/* Ask trace_ok() afterwards. The result points into the scope's catalog. */
Why why_find(Scope *scope);
void why_free(Why *why);

#endif
