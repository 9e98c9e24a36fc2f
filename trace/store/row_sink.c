#include "trace/store/row_sink.h"

#include "base/memory.h"
#include "trace/store/lean_table.h"

#include <sqlite3.h>

enum { MOST_QUEUED = 32, FEWEST_LEAN_CELLS = CELLS_PER_BATCH / 2 };

static bool check(RowSink *sink, int status) {
    if (status != SQLITE_OK && status != SQLITE_DONE && !sink->failure.size) {
        bool has_details = sink->database && sqlite3_errcode(sink->database) == status;
        text_add(&sink->failure, status == SQLITE_FULL ? "the disk is full"
                                 : has_details         ? sqlite3_errmsg(sink->database)
                                                       : sqlite3_errstr(status));
    }
    return !sink->failure.size;
}

static void execute(RowSink *sink, const char *sql) {
    if (!sink->failure.size) {
        check(sink, sqlite3_exec(sink->database, sql, NULL, NULL, NULL));
    }
}

/* OR REPLACE lets a row be written again, and spares SQLite a statement journal. */
static bool prepare_insert(RowSink *sink, const RowTable *table, size_t rows, sqlite3_stmt **statement) {
    if (*statement || sink->failure.size) {
        return !sink->failure.size;
    }
    Text sql = {0};
    text_printf(&sql, "INSERT OR REPLACE INTO %s", table->name);
    if (table->lean) {
        lean_table_list_columns(table, &sql);
    }
    text_add(&sql, " VALUES");
    for (size_t row = 0; row < rows; row++) {
        text_add(&sql, row ? ",(?" : "(?");
        for (size_t column = 1; column < table->bound_count; column++) {
            text_add(&sql, ",?");
        }
        text_char(&sql, ')');
    }
    check(sink, sqlite3_prepare_v3(sink->database, sql.data, -1, SQLITE_PREPARE_PERSISTENT, statement, NULL));
    text_free(&sql);
    return !sink->failure.size;
}

static void bind_cell(RowSink *sink, const RowBatch *batch, sqlite3_stmt *statement, size_t index,
                      const Cell *cell) {
    int parameter = (int)index + 1;
    switch (cell->type) {
    case CELL_NULL:
        sqlite3_bind_null(statement, parameter);
        break;
    case CELL_INTEGER:
        sqlite3_bind_int64(statement, parameter, cell->integer);
        break;
    case CELL_REAL:
        sqlite3_bind_double(statement, parameter, cell->real);
        break;
    case CELL_TEXT:
        check(sink, sqlite3_bind_text64(statement, parameter, text_cstr(&batch->texts) + cell->integer,
                                        cell->text_size, SQLITE_STATIC, SQLITE_UTF8));
        break;
    case CELL_BLOB:
        check(sink, sqlite3_bind_blob64(statement, parameter, batch->texts.data + cell->integer,
                                        cell->text_size, SQLITE_STATIC));
        break;
    }
}

static void run_insert(RowSink *sink, sqlite3_stmt *statement) {
    check(sink, sqlite3_step(statement));
    sqlite3_reset(statement);
}

/* A statement keeps its bindings between runs, and most cells repeat, so only changed ones are bound. */
static void insert_many(RowSink *sink, const RowBatch *batch, const Cell *cells) {
    RowTable *table = batch->table;
    table->bound = table->bound ? table->bound : NEW_ARRAY(Cell, table->bound_count * ROWS_PER_STATEMENT);
    Cell *bound = table->bound;
    for (size_t row = 0; row < ROWS_PER_STATEMENT; row++, cells += table->columns) {
        for (size_t i = 0; i < table->bound_count; i++, bound++) {
            const Cell *cell = &cells[table->bound_columns[i]];
            if (cell->type >= CELL_TEXT || cell->type != bound->type || cell->integer != bound->integer) {
                bind_cell(sink, batch, table->many, (size_t)(bound - table->bound), cell);
                *bound = *cell;
            }
        }
    }
    run_insert(sink, table->many);
}

static void forget_statements(RowTable *table) {
    sqlite3_finalize(table->one);
    sqlite3_finalize(table->many);
    free(table->bound);
    table->one = table->many = NULL;
    table->bound = NULL;
}

static void choose_columns(RowSink *sink, const RowBatch *batch) {
    RowTable *table = batch->table;
    size_t count_before = table->bound_count;
    if (!count_before) {
        for (; table->bound_count < table->columns; table->bound_count++) {
            table->bound_columns[table->bound_count] = (uint8_t)table->bound_count;
        }
        if (table->may_be_lean && batch->cell_count >= FEWEST_LEAN_CELLS) {
            check(sink, lean_table_start(sink->database, batch));
        }
    } else if (table->lean) {
        check(sink, lean_table_fit(sink->database, batch));
    }
    if (table->bound_count != count_before) {
        forget_statements(table);
    }
}

static void insert_batch(RowSink *sink, const RowBatch *batch) {
    RowTable *table = batch->table;
    if (sink->failure.size) {
        return;
    }
    if (sqlite3_get_autocommit(sink->database)) {
        execute(sink, "BEGIN");
    }
    choose_columns(sink, batch);
    size_t done = 0, step = table->columns * ROWS_PER_STATEMENT;
    for (; done + step <= batch->cell_count && prepare_insert(sink, table, ROWS_PER_STATEMENT, &table->many);
         done += step) {
        insert_many(sink, batch, &batch->cells[done]);
    }
    for (; done < batch->cell_count && prepare_insert(sink, table, 1, &table->one); done += table->columns) {
        for (size_t i = 0; i < table->bound_count; i++) {
            bind_cell(sink, batch, table->one, i, &batch->cells[done + table->bound_columns[i]]);
        }
        run_insert(sink, table->one);
    }
}

static void run_inserter(void *context) {
    RowSink *sink = context;
    lock_acquire(&sink->lock);
    while (sink->first || !sink->is_ending) {
        RowBatch *batch = sink->first;
        if (!batch) {
            signal_wait(&sink->changed, &sink->lock);
            continue;
        }
        lock_release(&sink->lock);
        insert_batch(sink, batch);
        lock_acquire(&sink->lock);
        sink->first = batch->next;
        batch->next = sink->spare;
        sink->spare = batch;
        if (--sink->queued == MOST_QUEUED / 2) {
            signal_raise(&sink->changed);
        }
    }
    lock_release(&sink->lock);
}

RowBatch *row_sink_batch(RowSink *sink, RowTable *table) {
    lock_acquire(&sink->lock);
    RowBatch *batch = sink->spare;
    sink->spare = batch ? batch->next : NULL;
    lock_release(&sink->lock);
    if (!batch) {
        batch = memory_resize(NULL, 1, sizeof *batch); /* most tables touch only its start */
        batch->texts = (Text){0};
    }
    batch->next = NULL;
    batch->table = table;
    text_truncate(&batch->texts, 0);
    return batch;
}

void row_sink_drop(RowSink *sink, RowBatch *batch) {
    lock_acquire(&sink->lock);
    batch->next = sink->spare;
    sink->spare = batch;
    lock_release(&sink->lock);
}

void row_sink_insert(RowSink *sink, RowBatch *batch, bool more_follow) {
    /* Done on this thread, which has the cells in its cache and less to do. */
    batch->varying = batch->table->may_be_lean ? lean_table_varying(batch) : 0;
    if (!sink->inserter && more_follow) {
        sink->is_ending = false;
        sink->inserter = thread_start(run_inserter, sink);
    }
    if (!sink->inserter) {
        insert_batch(sink, batch);
        row_sink_drop(sink, batch);
        return;
    }
    lock_acquire(&sink->lock);
    while (sink->queued == MOST_QUEUED) {
        signal_wait(&sink->changed, &sink->lock);
    }
    *(sink->first ? &sink->last->next : &sink->first) = batch;
    sink->last = batch;
    if (++sink->queued == 1) {
        signal_raise(&sink->changed);
    }
    lock_release(&sink->lock);
}

bool row_sink_wait(RowSink *sink) {
    if (sink->inserter) {
        lock_acquire(&sink->lock);
        sink->is_ending = true;
        signal_raise(&sink->changed);
        lock_release(&sink->lock);
        thread_join(sink->inserter);
        sink->inserter = NULL;
    }
    return !sink->failure.size;
}

void row_sink_check(RowSink *sink, int status) {
    row_sink_wait(sink);
    check(sink, status);
}

void row_sink_execute(RowSink *sink, const char *sql) {
    row_sink_wait(sink);
    execute(sink, sql);
}

void row_sink_complete_table(RowSink *sink, RowTable *table) {
    if (row_sink_wait(sink) && table->lean) {
        check(sink, lean_table_complete(sink->database, table));
    }
}

void row_sink_commit(RowSink *sink) {
    if (row_sink_wait(sink) && !sqlite3_get_autocommit(sink->database)) {
        execute(sink, "COMMIT");
    }
}

void row_sink_close_table(RowSink *sink, RowTable *table) {
    row_sink_wait(sink);
    forget_statements(table);
    lean_table_free(table->lean);
    *table = (RowTable){0};
}

void row_sink_close(RowSink *sink) {
    row_sink_wait(sink);
    for (RowBatch *batch; (batch = sink->spare);) {
        sink->spare = batch->next;
        text_free(&batch->texts);
        free(batch);
    }
    int status = sqlite3_close_v2(sink->database);
    sink->database = NULL;
    check(sink, status);
}
