/* scope_groups.h: the threads, processes, programs or processors to which a scope can be narrowed in turn. */
#ifndef REPORT_ANALYSIS_SCOPE_GROUPS_H
#define REPORT_ANALYSIS_SCOPE_GROUPS_H

#include "base/arena.h"
#include "report/analysis/stacks/group_keys.h"

typedef VECTOR(ScopeGroup) ScopeGroups;

/* The busiest first, and never none. `keys` say who ran or where. A scope can be divided in only one way. */
ScopeGroups scope_groups_find(Scope *scope, const GroupKeys *keys, Arena *arena);

#endif
