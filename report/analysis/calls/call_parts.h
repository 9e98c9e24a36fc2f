/* call_parts.h: for `explain`, what the wall time of some calls of one function was made of. */
#ifndef REPORT_ANALYSIS_CALLS_CALL_PARTS_H
#define REPORT_ANALYSIS_CALLS_CALL_PARTS_H

#include "report/analysis/calls/kept_calls.h"
#include "report/analysis/spans.h"

/* Those up to PART_UNSEEN add up to the wall time; the others lie within them. */
typedef enum { PART_CPU, PART_WAIT, PART_READY, PART_UNSEEN, PART_FILE, PART_DISK, PART_CALL } PartKind;

enum { LONGEST_CHAIN = 5 };

/* The heaviest path below a callee, up to where it enters Windows. */
typedef struct {
    const CatalogFunction *functions[LONGEST_CHAIN]; /* the outermost first */
    size_t count;
    bool is_partial; /* some of the callee's time lies outside the first of them */
} CallChain;

typedef struct {
    PartKind kind;
    const char *name; /* a callee, a path or a probed function; empty for PART_READY and PART_UNSEEN */
    int64_t time_ns, count;

    bool is_self;                   /* PART_CPU and PART_WAIT: in the probed function itself */
    CallChain chain;                /* PART_CPU and PART_WAIT */
    const char *operations;         /* PART_FILE and PART_DISK: their names, with commas between */
    int64_t longest_ns, longest_id; /* PART_CALL */
    const char *longest_fields;     /* PART_CALL: empty, or a JSON object */
} CallPart;

/* Fill in the first group, and zero the rest. */
typedef struct {
    const ProbeTimes *probe;
    IntMap ids; /* of the calls */
    Spans spans;
    int64_t wall_ns;

    VECTOR(CallPart) parts;
    IntMap places;
    int64_t samples;
    bool is_estimated; /* its waits and ready time are */
    Arena arena;
} CallParts;

/* Narrows the scope to the calls' spans. `probes` must be those of the whole trace. */
void call_parts_measure(CallParts *parts, Scope *scope, const ProbeSet *probes);
/* NULL if there is no such part. */
const CallPart *call_parts_find(const CallParts *parts, PartKind kind, const char *name);
void call_parts_free(CallParts *parts);

#endif
