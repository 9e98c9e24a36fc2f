/* lean_table.h: leaves out of a large table's rows the columns that have held only one value so far.
 *
 * The table is made again without them. Each is added back when a second value turns up, or at the end, with
 * its one value as the DEFAULT, which is what SQLite gives for the rows that are older than the column.
 * Such a table's columns are therefore in no fixed order, and any other INSERT into it must name them all. */
#ifndef TRACE_STORE_LEAN_TABLE_H
#define TRACE_STORE_LEAN_TABLE_H

#include "trace/store/row_sink.h"

/* A bit for each column that does not hold one integer, or null, in all the rows. Those below need it as the
 * batch's `varying`. */
uint32_t lean_table_varying(const RowBatch *batch);

/* Those that give an int give SQLite's status. */

/* Leaves `table->lean` NULL if the table already has rows. */
int lean_table_start(sqlite3 *database, const RowBatch *first);
/* Adds the columns that the batch needs to the table and to its `bound_columns`. */
int lean_table_fit(sqlite3 *database, const RowBatch *batch);
/* Gives the table all its columns, so that it can be read. More rows may follow. */
int lean_table_complete(sqlite3 *database, RowTable *table);
/* Appends "(a,b)": the names of the `bound_columns`. */
void lean_table_list_columns(const RowTable *table, Text *sql);
void lean_table_free(LeanTable *lean);

#endif
