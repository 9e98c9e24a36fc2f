/* sql.h: the user's own query on a trace. It can read, and do nothing else. */
#ifndef REPORT_SQL_SQL_H
#define REPORT_SQL_SQL_H

#include "report/table/table.h"

typedef struct {
    const char *text;
    size_t limit;       /* rows; 0 for all */
    int64_t timeout_ns; /* 0 for none */
} SqlQuery;

/* A TraceQuestion (report/table/many.h) whose context is an SqlQuery. */
bool sql_run(const void *context, const char *path, Table *table, Error *error);

#endif
