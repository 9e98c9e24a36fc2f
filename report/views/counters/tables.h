/* tables.h: the tables of `report counters`. Each fills `table`, which may be a section. */
#ifndef REPORT_VIEWS_COUNTERS_TABLES_H
#define REPORT_VIEWS_COUNTERS_TABLES_H

#include "report/views/grouping.h"

/* Sampled events, CPU time and the estimated wait for memory, for each function or line. */
bool counter_events_table(Report *report, Table *table, bool by_line, const GroupKeys *owners);
/* Counters read at context switches, and cycles per instruction, for each thread or process. */
void counter_cycles_table(Report *report, Table *table, const GroupKeys *keys);
/* Calls of each function, estimated from last-branch records. */
void counter_calls_table(Report *report, Table *table, const GroupKeys *owners);

/* The counters in a trace, of one kind of row. */
enum { COUNTER_MOST_COLUMNS = 16 };
typedef struct {
    const char *names[COUNTER_MOST_COLUMNS];
    size_t count;
} CounterNames;

CounterNames counter_names(Report *report, const char *kind);
/* Adds a column for each, under its alias if it has one: `llc_misses`. */
void counter_columns(Report *report, Table *table, const CounterNames *names);

#endif
