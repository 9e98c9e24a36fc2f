/* values.h: an event's payload as JSON. */
#ifndef TRACE_ETL_READ_SCHEMA_VALUES_H
#define TRACE_ETL_READ_SCHEMA_VALUES_H

#include "trace/etl/read/schema/schema.h"

/* Appends a JSON object. Bytes that the schema does not describe become its member "$bytes".
 * False if it lacks fields that could not be read; it is valid all the same. */
bool event_values(const EventSchema *schema, const EtlRecord *record, Text *json);

#endif
