/* upgrade.h: makes a trace of an older format look like one of today's, so that no query has to know about
 * old formats. What to add is derived from schema.sql, so a new table, column or view needs no code here:
 *
 * - A table that the trace lacks is empty.
 * - A column that it lacks is null, or the column's DEFAULT, which must therefore be true of every old row.
 * - The views are today's.
 *
 * This covers additions only. Renaming a column, or changing what it means, needs a migration of its own. */
#ifndef TRACE_STORE_UPGRADE_H
#define TRACE_STORE_UPGRADE_H

#include <stdbool.h>

typedef struct sqlite3 sqlite3;

/* A read-only database gets temporary views, which hide the file's tables and views of the same names. A
 * writable one is altered in the caller's transaction, and marked as `version`. Neither copies any row.
 * On failure, sqlite3_errmsg() says why. */
bool trace_upgrade(sqlite3 *database, const char *schema, int version);

#endif
