/* `memory`: allocations, frees and faults by who caused them, and the peaks of sizes that were polled. */
#include "report/views/events/event_groups.h"

/* A row without a thread is a level, such as a working set, and levels do not add up. */
static const SqlColumn measures[] = {
    {"count", "Count", COLUMN_COUNT, EVENT_COUNT},
    {"bytes", "Bytes", COLUMN_BYTES, EVENT_SUM("iif(x.thread_id IS NULL, NULL, x.bytes)")},
    {"max_bytes", "Largest", COLUMN_BYTES, "max(x.bytes)"},
    {"total_ns", "Time", COLUMN_NS, EVENT_SUM("x.duration_ns")},
    {0},
};
static const SqlColumn kinds[] = {{"kind", "Kind", COLUMN_PLAIN, "x.kind"}, {0}};
static const SqlColumn details[] = {
    {"called_from", "Called from", COLUMN_FUNCTION, "callers(commonest(x.stack_id, x.bytes))"},
    {0},
};
static const EventGrouping groupings[] = {
    {"kind", {{0}}},
    {"path", {{"path", "Path", COLUMN_PLAIN, "(SELECT path FROM t_file WHERE id = x.file_id)"}}},
    {0},
};

bool view_memory(Report *report) {
    const EventView view = {.table = "t_memory",
                            .noun = "memory event",
                            .condition = EVENT_OR_PROCESS_IN_SCOPE,
                            .has_process = true,
                            .measures = measures,
                            .kinds = kinds,
                            .details = details,
                            .groupings = groupings,
                            .usual_grouping = "process",
                            .order = "2 DESC, max_bytes DESC"};
    report_next_in_scope(report, "memory",
                         report->request->group_by ? "--group-by stack" : "--group-by function");
    return report_event_groups(report, &view);
}
