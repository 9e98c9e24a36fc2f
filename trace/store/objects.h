/* objects.h: the locks, events and threads that waits are for. */
#ifndef TRACE_STORE_OBJECTS_H
#define TRACE_STORE_OBJECTS_H

#include "trace/store/writer.h"

typedef struct {
    TraceId id; /* chosen by the caller */
    TraceId process;
    int64_t time_ns;
    uint64_t address; /* of the object, or of the variable that holds its handle; else 0 */
    const char *kind, *label;
} TraceObject;

void trace_add_object(TraceWriter *writer, const TraceObject *object);

#endif
