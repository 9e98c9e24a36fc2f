/* `files` and `disk`: what was read and written, how much, how slowly and by whom. */
#include "report/views/events/event_groups.h"

static const SqlColumn kinds[] = {{"op", "Op", COLUMN_PLAIN, "x.op"}, {0}};
static const SqlColumn details[] = {
    {"called_from", "Called from", COLUMN_FUNCTION, "callers(commonest(x.stack_id, 1))"},
    {0},
};
static const EventGrouping groupings[] = {
    {"path", {{"path", "Path", COLUMN_PLAIN, "(SELECT path FROM t_file WHERE id = x.file_id)"}}},
    {"op", {{0}}},
    {0},
};

static bool show_io(Report *report, const char *table, const char *noun, SqlColumn particular) {
    const SqlColumn measures[] = {
        {"count", "Count", COLUMN_COUNT, EVENT_COUNT},
        {"total_ns", "Total", COLUMN_NS, EVENT_SUM("x.duration_ns")},
        {"max_ns", "Max", COLUMN_NS, "max(x.duration_ns)"},
        {"bytes", "Bytes", COLUMN_BYTES, EVENT_SUM("x.bytes")},
        particular,
        {0},
    };
    const EventView view = {.table = table,
                            .noun = noun,
                            .condition = EVENT_IN_SCOPE,
                            .measures = measures,
                            .kinds = kinds,
                            .details = details,
                            .groupings = groupings,
                            .usual_grouping = "path",
                            .order = "total_ns DESC, count DESC"};
    return report_event_groups(report, &view);
}

bool view_files(Report *report) {
    /* An NTSTATUS with both top bits set is an error. */
    const SqlColumn failures = {"failed", "Failed", COLUMN_COUNT, EVENT_SUM("x.status >= 0xC0000000")};
    report_next_in_scope(report, "files", report->request->group_by ? "--sort count" : "--group-by function");
    return show_io(report, "t_file_io", "file operation", failures);
}

bool view_disk(Report *report) {
    const SqlColumn service = {"service_ns", "Service", COLUMN_NS, EVENT_SUM("x.service_ns")};
    report_next_in_scope(report, "disk", report->request->group_by ? "--sort bytes" : "--group-by process");
    return show_io(report, "t_disk_io", "disk operation", service);
}
