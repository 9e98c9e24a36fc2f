/* `waits`: where threads were blocked, for how long, and who woke them. */
#include "base/units.h"
#include "report/views/events/event_groups.h"
#include "report/wording/warnings.h"

#define WAITED "overlap(x.thread_id, x.start_ns, x.duration_ns, x.stack_id)"
#define WEIGHT "weight_in_scope(x.thread_id, x.start_ns, x.duration_ns, x.stack_id)"
#define IS_IDLE "is_idle(x.thread_id, x.start_ns, x.duration_ns, x.stack_id, x.reason, x.call_id)"
#define IN_SCOPE "wait_in_scope(x.thread_id, x.start_ns, x.duration_ns, x.stack_id)"

static const SqlColumn measures[] = {
    {"total_ns", "Total", COLUMN_NS, "sum(" WAITED " * " WEIGHT ")"},
    {"waits", "Waits", COLUMN_COUNT, "sum(" WEIGHT ")"},
    {"max_ns", "Max", COLUMN_NS, "max(" WAITED ")"},
    {"ready_ns", "Ready", COLUMN_NS, "sum(x.ready_ns * " WEIGHT ")"},
    {"estimated", NULL, COLUMN_PLAIN, "max(x.estimated)"},
    {0},
};
static const SqlColumn kinds[] = {
    {"idle", NULL, COLUMN_PLAIN, IS_IDLE},
    {"reason", "Reason", COLUMN_PLAIN, "x.reason"},
    {0},
};
static const SqlColumn details[] = {
    {"mostly_in", "Mostly in", COLUMN_PLAIN,
     "iif((SELECT count(*) FROM t_process) > 1, process_name(commonest(p.id, x.duration_ns)), NULL)"},
    {"woken_by", "Woken by", COLUMN_FUNCTION, "callers(commonest(x.waker_stack_id, x.duration_ns))"},
    {"waker_tid", "Waker", COLUMN_PLAIN,
     "commonest((SELECT tid FROM t_thread WHERE id = x.waker_thread_id), x.duration_ns)"},
    {0},
};
static const EventGrouping groupings[] = {{"reason", {{0}}}, {0}};

bool view_waits(Report *report) {
    const EventView view = {.table = "t_wait",
                            .noun = "wait",
                            .condition = report->request->idle ? IN_SCOPE : IN_SCOPE " AND NOT " IS_IDLE,
                            .weight = WEIGHT,
                            .measures = measures,
                            .kinds = kinds,
                            .details = details,
                            .groupings = groupings,
                            .usual_grouping = "function",
                            .order = "total_ns DESC",
                            .sees_to_stacks = true};
    if (!report_event_groups(report, &view)) {
        return false;
    }
    if (report->request->idle) {
        table_heading(report->table, "idle", "Idle");
    }
    Profile waits = profile_load(report->scope, PROFILE_WAITS, NULL);
    if (trace_select_integer(report->trace, "SELECT EXISTS(SELECT 1 FROM t_wait WHERE estimated)")) {
        table_title(report->table, "These are estimates, from the user-mode sampler's looks at each thread.");
    }
    if (waits.idle_weight && !report->request->idle) {
        table_title(report->table, "Idle threads waited for another %s; --idle shows where.",
                    format_duration(waits.idle_weight).text);
    }
    warn_about_stacks(report->table, &waits);
    profile_free(&waits);
    report_next_in_scope(report, "tree", "%s", report->request->idle ? "--idle" : "--waits");
    return true;
}
