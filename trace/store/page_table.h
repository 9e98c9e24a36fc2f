/* page_table.h: fills an empty table by writing its b-tree's pages, several times as fast as INSERT can.
 * Rows are numbered from 1, so an INTEGER PRIMARY KEY's cell must be null. SQL sees none of them until the
 * table is finished. No statement may be under way during any of these calls, which can commit. */
#ifndef TRACE_STORE_PAGE_TABLE_H
#define TRACE_STORE_PAGE_TABLE_H

#include "base/byte_reader.h"
#include "trace/store/row_stream.h"

enum { DATABASE_PAGE_SIZE = 4096 };

/* Failures go to the sink. */
PageTable *page_table_open(RowSink *sink, const char *name);
void page_table_add(PageTable *table, ByteSpan record);
void page_table_finish(PageTable *table);
/* Accepts NULL. */
void page_table_free(PageTable *table);

#endif
