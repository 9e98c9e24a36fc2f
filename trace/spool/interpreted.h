/* interpreted.h: the names of interpreted frames (symbols/interpreter/interpreter.h) on their way through a
 * spool. */
#ifndef TRACE_SPOOL_INTERPRETED_H
#define TRACE_SPOOL_INTERPRETED_H

#include "probes/shared/interpreted.h"
#include "trace/spool/blocks.h"
#include "trace/spool/spool.h"
#include "trace/store/writer.h"

/* `text` holds the characters of the name and then those of the file, as `frame` describes them. */
void spool_interpreted(Spool *spool, const InterpretedName *frame, const void *text);
/* Spools the names that an agent has added since `*spooled`, which starts at 0. */
void spool_interpreted_of_ring(Spool *spool, const RingHeader *ring, size_t size, uint64_t *spooled);

/* `qualified` remembers the names that were completed from source files. It is empty at first. */
void write_interpreted(TraceWriter *writer, Block *block, StrMap *qualified);

#endif
