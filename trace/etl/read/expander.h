/* expander.h: gives a walk its compressed buffers expanded, working ahead of it on a second thread. */
#ifndef TRACE_ETL_READ_EXPANDER_H
#define TRACE_ETL_READ_EXPANDER_H

#include "trace/etl/read/file.h"

/* A buffer's records. Zeroed at first; the owner frees `bytes`. */
typedef struct {
    uint8_t *bytes;
    size_t size, capacity; /* `size` is short of what the buffer claims if it is damaged */
} Expanded;

typedef struct Expander Expander;

Expander *expander_new(const EtlFile *files, size_t count);
/* May keep the memory of `out` and give other memory in its place. */
void expander_take(Expander *expander, const EtlFile *file, const EtlBuffer *buffer, Expanded *out);
void expander_free(Expander *expander);

#endif
