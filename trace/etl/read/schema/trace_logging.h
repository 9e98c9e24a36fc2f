/* trace_logging.h: events that carry their own names and field types. */
#ifndef TRACE_ETL_READ_SCHEMA_TRACE_LOGGING_H
#define TRACE_ETL_READ_SCHEMA_TRACE_LOGGING_H

#include "trace/etl/read/record.h"

/* Empty where the record does not say. */
Str trace_logging_provider(const EtlRecord *record);
Str trace_logging_event(const EtlRecord *record);
/* Appends a JSON object. False if it lacks fields that could not be read; it is valid all the same. */
bool trace_logging_fields(const EtlRecord *record, Text *json);

#endif
