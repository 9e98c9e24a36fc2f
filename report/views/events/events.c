/* `events`: what scripts and other providers emitted, one by one or counted. */
#include "report/views/events/event_groups.h"
#include "trace/store/packed_sql.h"

#define WHOLE_EVENTS SQL_EVENTS_WHERE("true", "name, fields, provider, event_id, activity_id")

static bool count_events(Report *report) {
    static const SqlColumn measures[] = {
        {"count", "Count", COLUMN_COUNT, EVENT_COUNT},
        {"first_ns", "First", COLUMN_NS, "min(x.time_ns)"},
        {"last_ns", "Last", COLUMN_NS, "max(x.time_ns)"},
        {0},
    };
    static const SqlColumn kinds[] = {{"name", "Name", COLUMN_PLAIN, "x.name"}, {0}};
    static const EventGrouping groupings[] = {
        {"name", {{0}}}, {"fields", {{"fields", "Fields", COLUMN_JSON, "x.fields"}}}, {0}};
    const EventView view = {.table = SQL_EVENTS,
                            .has_fields = true,
                            .has_process = true,
                            .noun = "event",
                            .condition = EVENT_OR_PROCESS_IN_SCOPE,
                            .measures = measures,
                            .kinds = kinds,
                            .details = NO_COLUMNS,
                            .groupings = groupings,
                            .usual_grouping = "name",
                            .order = "count DESC"};
    report_next_in_scope(report, "events", NO_FLAGS);
    return report_event_groups(report, &view);
}

bool view_events(Report *report) {
    if (report->request->group_by) {
        return count_events(report);
    }
    report_title(report, "Events in order of time");
    table_column(report->table, "time_ns", "Time", COLUMN_NS);
    table_column(report->table, "pid", NULL, COLUMN_PLAIN);
    table_column(report->table, "tid", "TID", COLUMN_PLAIN);
    table_column(report->table, "process", "Process", COLUMN_PLAIN);
    table_column(report->table, "name", "Name", COLUMN_PLAIN);
    table_column(report->table, "fields", "Fields", COLUMN_JSON);
    table_column(report->table, "provider", NULL, COLUMN_PLAIN);
    table_column(report->table, "event_id", NULL, COLUMN_PLAIN);
    table_column(report->table, "activity_id", NULL, COLUMN_PLAIN);
    report_rows(report,
                trace_select(report->trace, "SELECT x.time_ns, p.pid, t.tid, p.name, x.name, x.fields, "
                                            "x.provider, x.event_id, x.activity_id FROM " WHOLE_EVENTS " x "
                                            "LEFT JOIN t_thread t ON t.id = x.thread_id LEFT JOIN t_process "
                                            "p ON p.id = coalesce(t.process_id, x.process_id) "
                                            "WHERE " EVENT_OR_PROCESS_IN_SCOPE " ORDER BY x.time_ns"));
    report_next_in_scope(report, "events", "--group-by name");
    return true;
}
