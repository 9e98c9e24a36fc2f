/* call_groups.h: calls counted by a key, such as a captured value, with who made most of each group's. */
#ifndef REPORT_ANALYSIS_CALLS_CALL_GROUPS_H
#define REPORT_ANALYSIS_CALLS_CALL_GROUPS_H

#include "report/analysis/calls/kept_calls.h"

/* Two stacks count as one caller if they agree in this many of their blamed_callers(). */
enum { CALL_GROUP_CALLERS = 2 };

typedef struct {
    const ProbeTimes *probe;
    Str key;
    int64_t kept_calls; /* the rows that the other figures rest on */
    int64_t calls, timed_calls, total_ns, self_ns, max_ns, slowest_id;
    bool lacks_self_time;
    int64_t stack_id, stack_calls; /* its commonest caller: one of its stacks, and how many calls it made */
} CallGroup;

/* Zeroed, it is empty. */
typedef struct {
    VECTOR(CallGroup) groups;
    StrMap places;
    IntMap callers_of_stacks, calls_by_caller;
    Text scratch;
} CallGroups;

void call_groups_add(CallGroups *groups, const KeptCall *call, Str key);
/* The most calls first. Nothing may be added afterwards. */
void call_groups_sort(CallGroups *groups);
void call_groups_free(CallGroups *groups);

#endif
