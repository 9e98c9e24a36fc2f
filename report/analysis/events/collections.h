/* collections.h: .NET's garbage collections, and how long each stopped its program. */
#ifndef REPORT_ANALYSIS_EVENTS_COLLECTIONS_H
#define REPORT_ANALYSIS_EVENTS_COLLECTIONS_H

#include "base/arena.h"
#include "report/analysis/scope.h"

#define SQL_FROM_DOTNET "provider = 'Microsoft-Windows-DotNETRuntime'"

typedef struct {
    int64_t thread_id, stack_id, start_ns, number, generation;
    const char *reason, *type;
    /* A background collection stops the program more than once. Both are -1 if no pause was recorded. */
    int64_t pause_ns, longest_pause_ns;
    uint64_t owner; /* for whoever sums them by thread, process or program */
} Collection;

typedef VECTOR(Collection) Collections;

/* Those that start in the scope, in order of time. Their texts are in `arena`. */
Collections collections_find(Scope *scope, Arena *arena);

#endif
