/* event_forms.h: keeps millions of a provider's events small. What many of them share is stored once, as a
 * form: their name, and all of their JSON but the values that vary. An event's row has only those values,
 * packed, with ids in place of texts. schema.sql has the format. */
#ifndef TRACE_STORE_EVENT_FORMS_H
#define TRACE_STORE_EVENT_FORMS_H

#include "base/map.h"
#include "base/vector.h"
#include "trace/store/row_stream.h"

typedef enum { VALUE_NUMBERS, VALUE_ADDRESS, VALUE_TEXT } EventValueKind;

typedef struct {
    Str json;
    uint64_t hash;
    EventValueKind kind;
} EventValue;

/* Set the first two fields and zero the rest. */
typedef struct {
    RowStream *form_table, *text_table;
    IntMap shapes; /* a hash to a Shape */
    IntMap texts;  /* a hash to an id */
    uint64_t form_count, text_count;
    VECTOR(EventValue) values; /* of the event at hand */
    Text scratch, own_values;
    Arena arena;
} EventForms;

/* Gives the id of the event's form. `own_values` is then what is left for the event's row. */
TraceId event_forms_split(EventForms *forms, const TraceEvent *event);
/* The id of a row of t_event_text. */
uint64_t event_forms_text(EventForms *forms, Str text);
void event_forms_free(EventForms *forms);

#endif
