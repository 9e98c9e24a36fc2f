/* event_groups.h: a view that sums one of the trace's tables by any of its keys, declared as SQL.
 *
 * Expressions see the table as `x`, its thread as `t` and that thread's process as `p`, and may call:
 *   blamed_function(stack), blamed_module(stack), callers(stack), whole_stack(stack)    see blame.h
 *   overlap(thread, start, duration, stack)                                            see scope.h
 *   stack_in_scope(stack)                                                              see scope.h
 *   wait_in_scope(thread, start, duration, stack)                                      see profile.h
 *   is_idle(thread, start, duration, stack, reason, call)                              see idle.h
 *   field(fields, path)                                                                see fields.h
 *   process_name(process)
 *   commonest(id, weight)                                  an aggregate: the id with the most weight */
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
    SqlColumn keys[6];
} EventGrouping;

typedef struct {
    const char *table, *noun;
    const char *condition;          /* which rows are in the scope */
    const char *weight;             /* how many times a row counts; NULL for EVENT_WEIGHT */
    const SqlColumn *measures;      /* shown first */
    const SqlColumn *kinds;         /* keys of every grouping */
    const SqlColumn *details;       /* shown last */
    const EventGrouping *groupings; /* its own, besides those that all have; or NULL */
    const char *usual_grouping;
    const char *order;
    bool has_fields;      /* in x.fields, each of which is a key too */
    bool has_process;     /* a row may have a process_id and no thread */
    bool has_no_threads;  /* nor stacks, so its own groupings are all that it has */
    bool has_only_stacks; /* and no threads */
    bool sees_to_stacks;  /* the view warns of their gaps itself */
} EventView;

#define EVENT_IN_SCOPE "in_scope(x.thread_id, x.time_ns, x.stack_id)"
#define EVENT_OR_PROCESS_IN_SCOPE "in_scope(x.thread_id, x.time_ns, x.stack_id, x.process_id)"
#define EVENT_WEIGHT "weight_in_scope(x.thread_id, x.time_ns, 0, x.stack_id)"
#define EVENT_COUNT "sum(" EVENT_WEIGHT ")"
#define EVENT_SUM(amount) "sum((" amount ") * " EVENT_WEIGHT ")"
#define NO_COLUMNS ((const SqlColumn[]){{0}})

bool report_event_groups(Report *report, const EventView *declared);
/* Says that nobody looked for `what`, which `--events PROVIDER` would record. Gives false. */
bool report_not_recorded(Report *report, const char *what, const char *provider);

#endif
