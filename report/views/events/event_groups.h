/* event_groups.h: a view that sums one of the trace's tables by a choice of keys, declared as SQL.
 *
 * Expressions see the table as `x`, its thread as `t` and that thread's process as `p`, and may call:
 *   blamed_function(stack), blamed_module(stack), callers(stack), whole_stack(stack)     see
 * report/analysis/blame.h overlap(thread, start, duration) see report/analysis/scope.h wait_in_scope(thread,
 * start, duration, stack)                                        see report/analysis/profile.h
 *   is_idle(thread, stack, reason, call)                                                 see
 * report/analysis/idle.h process_name(process) commonest(id, weight)     an aggregate: the id with the most
 * weight */
#ifndef REPORT_VIEWS_EVENTS_EVENT_GROUPS_H
#define REPORT_VIEWS_EVENTS_EVENT_GROUPS_H

#include "report/views/view.h"

typedef struct {
    const char *name, *heading;
    ColumnKind kind;
    const char *sql;
} SqlColumn;

/* Each list of columns ends with one whose name is NULL. */
typedef struct {
    const char *name;
    SqlColumn keys[4];
} EventGrouping;

typedef struct {
    const char *table, *noun;
    const char *condition;          /* which rows are in the scope */
    const SqlColumn *measures;      /* shown first */
    const SqlColumn *kinds;         /* keys of every grouping */
    const SqlColumn *details;       /* shown last */
    const EventGrouping *groupings; /* its own, besides function, stack, thread and process; or NULL */
    const char *usual_grouping;
    const char *order;
    bool sees_to_stacks; /* the view warns of their gaps itself */
} EventView;

#define EVENT_IN_SCOPE "in_scope(x.thread_id, x.time_ns, x.stack_id)"
#define NO_COLUMNS ((const SqlColumn[]){{0}})

bool report_event_groups(Report *report, const EventView *view);

#endif
