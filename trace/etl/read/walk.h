/* walk.h: the records of one or more .etl files, in order of time. */
#ifndef TRACE_ETL_READ_WALK_H
#define TRACE_ETL_READ_WALK_H

#include "trace/etl/read/record.h"

typedef struct EtlWalk EtlWalk;

/* Damage that the walk meets is added to its file. Of a record that several files hold, as a merged
 * file and its sources do, one copy is given. */
EtlWalk *etl_walk_start(EtlFile *files, size_t count);
/* NULL at the end. A record and its bytes last until the next call. */
const EtlRecord *etl_walk_next(EtlWalk *walk);
/* Marks the buffer of the last record, for a later walk that needs only some. */
void etl_walk_mark(EtlWalk *walk);
/* From 0 to 1. */
double etl_walk_progress(const EtlWalk *walk);
void etl_walk_free(EtlWalk *walk);

#endif
