/* row_sink.h: the database that a writer fills. Batches of rows are inserted by a thread of the sink's own,
 * since SQLite takes about as long to store a row as the writer takes to make it. */
#ifndef TRACE_STORE_ROW_SINK_H
#define TRACE_STORE_ROW_SINK_H

#include "base/text.h"
#include "base/thread.h"

typedef struct sqlite3 sqlite3;
typedef struct sqlite3_stmt sqlite3_stmt;

typedef enum { CELL_NULL, CELL_INTEGER, CELL_REAL, CELL_TEXT, CELL_BLOB } CellType;

typedef struct {
    union {
        int64_t integer; /* for text or a blob, its offset in the batch's `texts` */
        double real;
    };
    uint32_t text_size;
    CellType type;
} Cell;

enum { ROWS_PER_STATEMENT = 64, CELLS_PER_BATCH = 8192, MOST_COLUMNS = 32 };

typedef struct LeanTable LeanTable;

/* Set the first three fields and zero the rest, which are the sink's. */
typedef struct {
    const char *name;
    size_t columns;
    bool may_be_lean; /* see lean_table.h */
    LeanTable *lean;
    uint8_t bound_columns[MOST_COLUMNS]; /* those that an INSERT names */
    size_t bound_count;
    sqlite3_stmt *one, *many;
    Cell *bound; /* what `many` holds from its last run */
} RowTable;

typedef struct RowBatch {
    struct RowBatch *next;
    RowTable *table;
    Text texts;
    size_t cell_count;
    uint32_t varying; /* see lean_table_varying() */
    Cell cells[CELLS_PER_BATCH];
} RowBatch;

/* Zero it, and set `database`. That and `failure` may be used only after row_sink_wait(). */
typedef struct {
    sqlite3 *database;
    Text failure; /* the first thing that went wrong */

    Thread *inserter;
    Lock lock; /* for all below */
    Signal changed;
    RowBatch *first, *last, *spare;
    size_t queued;
    bool is_ending;
} RowSink;

/* An empty batch, to be given back to row_sink_insert() or row_sink_drop(). */
RowBatch *row_sink_batch(RowSink *sink, RowTable *table);
/* Batches are inserted in order. Only `more_follow` starts the thread, so that a small trace needs none. */
void row_sink_insert(RowSink *sink, RowBatch *batch, bool more_follow);
void row_sink_drop(RowSink *sink, RowBatch *batch);
/* Until every batch is in the database. False if anything has failed. */
bool row_sink_wait(RowSink *sink);

/* These wait first. Remembers the failure if `status` is not one of SQLite's successes. */
void row_sink_check(RowSink *sink, int status);
void row_sink_execute(RowSink *sink, const char *sql);
/* Call it before the table is read. */
void row_sink_complete_table(RowSink *sink, RowTable *table);
void row_sink_commit(RowSink *sink);
void row_sink_close_table(RowSink *sink, RowTable *table);
/* Leaves only `failure`. */
void row_sink_close(RowSink *sink);

#endif
