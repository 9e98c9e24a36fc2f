/* counter_aliases.h: plain names for hardware counters, whose own names vary with the CPU. */
#ifndef TRACE_STORE_COUNTER_ALIASES_H
#define TRACE_STORE_COUNTER_ALIASES_H

#include "base/str.h"

typedef enum {
    COUNTER_LLC_MISSES,
    COUNTER_BRANCH_MISSES,
    COUNTER_CYCLES,
    COUNTER_INSTRUCTIONS,
    COUNTER_BRANCHES,
    COUNTER_OTHER
} CounterKind;

/* Such as "llc-misses"; NULL for COUNTER_OTHER. */
const char *counter_alias(CounterKind kind);
/* What a Windows profile source, or an alias, counts. Ignores case. */
CounterKind counter_kind(Str name);
/* What Windows may call a source of that kind, which is not COUNTER_OTHER: the most exact first, then NULL.
 */
const char *const *counter_source_names(CounterKind kind);

#endif
