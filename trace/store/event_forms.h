/* event_forms.h: keeps millions of a provider's events small. What many of them share is stored once, as a
 * form: their names, their keys, and their usual values. An event's row has only the other values, with ids
 * in place of texts. */
#ifndef TRACE_STORE_EVENT_FORMS_H
#define TRACE_STORE_EVENT_FORMS_H

#include "base/map.h"
#include "trace/store/row_stream.h"

/* Set the first two fields and zero the rest. */
typedef struct {
    RowStream *form_table, *text_table;
    IntMap kinds; /* a hash of an event's names to an EventKind */
    IntMap usual; /* hashes of a kind, a key and a value */
    IntMap texts; /* a hash to an id */
    uint64_t text_count;
    StrMap forms; /* to their ids */
    Text key, own_values;
    Arena arena;
} EventForms;

/* Gives the id of the event's form. `own_values` is then what is left for the event's row. */
TraceId event_forms_split(EventForms *forms, const TraceEvent *event);
void event_forms_free(EventForms *forms);

#endif
