/* `machine`: where, when and how the trace was made. */
#include "report/views/view.h"

bool view_machine(Report *report) {
    table_title(report->table, "The machine and the recording.");
    table_column(report->table, "key", "Key", COLUMN_PLAIN);
    table_column(report->table, "value", "Value", COLUMN_PLAIN);
    report_rows(report, trace_select(report->trace,
                                     "SELECT key, value FROM t_meta ORDER BY key NOT LIKE 'machine%%', key"));
    report_next(report, "processes", NO_FLAGS);
    return true;
}
