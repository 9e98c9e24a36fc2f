/* event_rows.h: the rows of t_event. Most of a provider's events repeat an earlier one in all but their time.
 * Such an event gets no row, only a place in the list of the row before it. schema.sql has the format. */
#ifndef TRACE_STORE_EVENT_ROWS_H
#define TRACE_STORE_EVENT_ROWS_H

#include "trace/store/event_forms.h"

enum { MOST_REPEATS_IN_ROW = 64 };

/* Set `table` and the tables of `forms`, and zero the rest. */
typedef struct {
    RowStream *table;
    EventForms forms;
    IntMap rows; /* a hash of all but an event's time, to its row */
    uint32_t row_count;

    /* The last row stays open for its list. */
    bool is_open;
    int64_t time_ns;
    uint32_t tick_ns, latest_ns; /* of which every after_ns is a multiple, and the largest */
    struct {
        uint32_t after_ns, row;
    } repeats[MOST_REPEATS_IN_ROW];
    size_t repeat_count;
    Text list;
} EventRows;

void event_rows_add(EventRows *events, const TraceEvent *event);
/* Ends the last row. Call it before the table is flushed. */
void event_rows_end(EventRows *events);
void event_rows_free(EventRows *events);

/* Defines event_repeats(repeats): a JSON array of 0, and then `ticks << 16 | rows earlier` for each repeat.
 * It is several times as fast as the plain SQL of the view `events`. */
void event_rows_add_sql_function(sqlite3 *database);

#endif
