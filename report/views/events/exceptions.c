/* `exceptions`: what was thrown, how often and from where. */
#include "report/views/events/event_groups.h"

static const SqlColumn measures[] = {
    {"count", "Count", COLUMN_COUNT, EVENT_COUNT},
    {"first_ns", "First", COLUMN_NS, "min(x.time_ns)"},
    {"last_ns", NULL, COLUMN_NS, "max(x.time_ns)"},
    {0},
};
static const SqlColumn kinds[] = {{"type", "Type", COLUMN_FUNCTION, "x.type"}, {0}};
static const SqlColumn details[] = {
    {"thrown_in", "Thrown in", COLUMN_FUNCTION, "callers(commonest(x.stack_id, 1))"},
    {0},
};
static const EventGrouping groupings[] = {
    {"message", {{"message", "Message", COLUMN_PLAIN, "x.message"}}},
    {"type", {{0}}},
    {0},
};

bool view_exceptions(Report *report) {
    const EventView view = {.table = "t_exception",
                            .noun = "exception",
                            .condition = EVENT_IN_SCOPE,
                            .measures = measures,
                            .kinds = kinds,
                            .details = details,
                            .groupings = groupings,
                            .usual_grouping = "message",
                            .order = "count DESC"};
    report_next_in_scope(report, "exceptions", "--group-by stack");
    return report_event_groups(report, &view);
}
