/* aggregate_rows.h: the trace's aggregates, one key at a time. */
#ifndef REPORT_VIEWS_AGGREGATES_AGGREGATE_ROWS_H
#define REPORT_VIEWS_AGGREGATES_AGGREGATE_ROWS_H

#include "report/views/view.h"

/* A row's columns. GROUP is the same for the keys of one name. */
enum { SCRIPT, NAME, KIND, UNIT, KEY, COUNT, SUM, SMALLEST, LARGEST, STACK, HISTOGRAM, GROUP };

/* Names in the order of their rows, and under each the keys by the figure that the script asked for. */
Cursor aggregate_rows(Report *report);
bool aggregate_is_in_scope(Report *report, const Cursor *row);
/* NULL without one. */
const CatalogStack *aggregate_stack(Report *report, const Cursor *row);
/* From the first frame of the program's own, towards main. NULL without a stack. */
const char *aggregate_stack_text(Report *report, const Cursor *row);

#endif
