/* many.h: the same question put to many traces, in parallel. */
#ifndef REPORT_TABLE_MANY_H
#define REPORT_TABLE_MANY_H

#include "base/vector.h"
#include "report/table/table.h"

/* Called from several threads at once. */
typedef bool TraceQuestion(const void *context, const char *path, Table *table, Error *error);

/* Merges the answers in the order of `paths`, under a `trace` column. A trace that fails becomes a
 * warning; if all fail, so does this. */
bool ask_many_traces(const StringList *paths, TraceQuestion *ask, const void *context, Table *table,
                     Error *error);

#endif
