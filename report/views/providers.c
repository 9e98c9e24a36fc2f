/* `providers`: what an imported .etl held, whether or not Sonde reads it. */
#include "report/views/grouping.h"

bool view_providers(Report *report) {
    enum { EVENT, PROVIDER };
    GroupKeys keys;
    if (!report_group_keys(report, (const char *const[]){"event", "provider", NULL}, &keys)) {
        return error_append(report->error,
                            "\nRecords are counted for the whole trace. For events by thread or "
                            "process, use `sonde report events --group-by`.");
    }
    bool by_event = group_keys_have(&keys, EVENT);
    table_title(report->table, "ETW records in the whole trace, by provider%s.",
                by_event ? " and event" : "");
    table_column(report->table, "records", "Records", COLUMN_COUNT);
    table_column(report->table, "provider", "Provider", COLUMN_PLAIN);
    if (by_event) {
        table_column(report->table, "event", "Event", COLUMN_PLAIN);
        table_column(report->table, "id", NULL, COLUMN_PLAIN);
    }
    report_rows(report,
                trace_select(report->trace, "%s",
                             by_event
                                 ? "SELECT records, provider, event, id FROM t_provider ORDER BY 1 DESC, 2, 3"
                                 : "SELECT CAST(total(records) AS INTEGER), provider FROM t_provider "
                                   "GROUP BY 2 ORDER BY 1 DESC, 2"));
    if (table_row_count(report->table) == 0) {
        table_warn(report->table,
                   "This trace has no ETW records. They come from `sonde import` and from `--sample etw`.");
    }
    if (trace_has_source(report->trace, "events")) {
        report_next(report, "events", "--group-by name");
    }
    return true;
}
