/* aggregate_tables.h: what scripts counted and summed, as one sorted table or histogram for each name. */
#ifndef REPORT_VIEWS_AGGREGATES_AGGREGATE_TABLES_H
#define REPORT_VIEWS_AGGREGATES_AGGREGATE_TABLES_H

#include "report/views/view.h"

/* Adds sections for text alone, with up to `most_rows` keys each (0 for all). */
void add_aggregate_sections(Report *report, size_t most_rows);
/* The same in half a screen: the few that say most, and the names of the others. */
void add_aggregate_digest(Report *report);
/* Says so if scripts ran and left no result. */
void note_silent_scripts(Report *report);

#endif
