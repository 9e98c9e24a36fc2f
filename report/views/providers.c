/* `providers`: what an imported .etl held, whether or not Sonde reads it. */
#include "report/views/view.h"

bool view_providers(Report *report) {
    table_title(report->table, "ETW records in the whole trace, by provider and event.");
    table_column(report->table, "records", "Records", COLUMN_COUNT);
    table_column(report->table, "provider", "Provider", COLUMN_PLAIN);
    table_column(report->table, "event", "Event", COLUMN_PLAIN);
    table_column(report->table, "id", NULL, COLUMN_PLAIN);
    report_rows(report,
                trace_select(report->trace,
                             "SELECT records, provider, event, id FROM t_provider ORDER BY 1 DESC, 2, 3"));
    if (table_row_count(report->table) == 0) {
        table_warn(report->table,
                   "This trace has no ETW records. They come from `sonde import` and from `--sample etw`.");
    }
    if (trace_has_source(report->trace, "events")) {
        report_next(report, "events", "--group-by name");
    }
    return true;
}
