/* group_rows.h: a table's rows for the group that a scope is narrowed to (ScopeGroup in scope.h).
 *
 * A trace has no index by thread, so a pass over a table for each group would take their product in time.
 * The first group to ask copies the table into a temporary one that has such an index. */
#ifndef REPORT_ANALYSIS_GROUP_ROWS_H
#define REPORT_ANALYSIS_GROUP_ROWS_H

#include "report/analysis/scope.h"

typedef struct {
    char sql[128];
} GroupRows;

/* What to put after FROM in the place of `table`, which has a thread_id or else is t_load. The rows keep
 * their order. Outside a group, it is the table itself. The scope's other filters are still the caller's to
 * apply. */
GroupRows group_rows(Scope *scope, const char *table);
/* The same for t_sample, but only of the group's processor, if it has one. */
GroupRows group_samples(Scope *scope);

#endif
