/* activities.h: the stretches of time between a provider's start and stop events. */
#ifndef REPORT_ANALYSIS_EVENTS_ACTIVITIES_H
#define REPORT_ANALYSIS_EVENTS_ACTIVITIES_H

#include "base/arena.h"
#include "report/analysis/scope.h"

typedef struct {
    const char *name;   /* of its events, without "Start" and "Stop" */
    const char *fields; /* of its start */
    int64_t thread_id, stack_id, start_ns;
    int64_t duration_ns; /* -1 if the trace has no stop for it */
} EventActivity;

typedef VECTOR(EventActivity) EventActivities;

/* All of the trace's whose name matches `pattern`, with or without the provider, in order of start. Their
 * texts are in `arena`. */
EventActivities activities_find(Scope *scope, Str pattern, Arena *arena);

#endif
