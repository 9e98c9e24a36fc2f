#include "trace/store/lean_table.h"

#include "base/arena.h"
#include "base/memory.h"

#include <sqlite3.h>

typedef struct {
    const char *name, *type;
    bool is_key, exists, is_bound;
    Cell usual; /* what every row has, while it is not bound */
} LeanColumn;

struct LeanTable {
    LeanColumn columns[MOST_COLUMNS];
    Arena arena;
};

static bool is_same(const Cell *a, const Cell *b) {
    return a->type == b->type &&
           (a->type == CELL_NULL || (a->type == CELL_INTEGER && a->integer == b->integer));
}

uint32_t lean_table_varying(const RowBatch *batch) {
    uint32_t varying = 0;
    for (size_t column = 0, columns = batch->table->columns; column < columns; column++) {
        size_t i = column;
        while (i < batch->cell_count && is_same(&batch->cells[i], &batch->cells[column])) {
            i += columns;
        }
        varying |= (uint32_t)(i < batch->cell_count) << column;
    }
    return varying;
}

static bool varies(const RowBatch *batch, size_t column, const Cell *usual) {
    return (batch->varying >> column & 1) || !is_same(&batch->cells[column], usual);
}

static int run(sqlite3 *database, Text *sql) {
    int status = sqlite3_exec(database, text_cstr(sql), NULL, NULL, NULL);
    text_free(sql);
    return status;
}

static void bind_column(RowTable *table, size_t column) {
    table->lean->columns[column].is_bound = true;
    table->bound_columns[table->bound_count++] = (uint8_t)column;
}

static int read_columns(sqlite3 *database, RowTable *table) {
    char *sql = sqlite3_mprintf("SELECT name, type, pk FROM pragma_table_info(%Q) "
                                "WHERE NOT EXISTS (SELECT 1 FROM %s)",
                                table->name, table->name);
    sqlite3_stmt *row = NULL;
    int status = sqlite3_prepare_v2(database, sql, -1, &row, NULL);
    sqlite3_free(sql);
    for (size_t i = 0; row && i < table->columns && sqlite3_step(row) == SQLITE_ROW; i++) {
        LeanTable *lean = table->lean = table->lean ? table->lean : NEW(LeanTable);
        lean->columns[i] =
            (LeanColumn){.name = arena_cstr(&lean->arena, (const char *)sqlite3_column_text(row, 0)),
                         .type = arena_cstr(&lean->arena, (const char *)sqlite3_column_text(row, 1)),
                         .is_key = sqlite3_column_int(row, 2)};
    }
    return row ? sqlite3_finalize(row) : status;
}

int lean_table_start(sqlite3 *database, const RowBatch *first) {
    RowTable *table = first->table;
    int status = read_columns(database, table);
    if (status != SQLITE_OK || !table->lean) {
        return status;
    }
    Text sql = {0};
    text_printf(&sql, "DROP TABLE %s; CREATE TABLE %s", table->name, table->name);
    char separator = '(';
    table->bound_count = 0;
    for (size_t i = 0; i < table->columns; i++) {
        LeanColumn *column = &table->lean->columns[i];
        /* A key has no DEFAULT: SQLite numbers the rows that leave it out. */
        column->usual = column->is_key ? (Cell){.type = CELL_NULL} : first->cells[i];
        bool is_last_chance = !table->bound_count && i + 1 == table->columns; /* an INSERT needs a column */
        if (is_last_chance || varies(first, i, &column->usual)) {
            bind_column(table, i);
        }
        column->exists = column->is_bound || column->is_key;
        if (column->exists) {
            text_printf(&sql, "%c%s %s%s", separator, column->name, column->type,
                        column->is_key ? " PRIMARY KEY" : "");
            separator = ',';
        }
    }
    text_char(&sql, ')');
    return run(database, &sql);
}

static void add_column(const RowTable *table, LeanColumn *column, Text *sql) {
    if (!column->exists) {
        text_printf(sql, "ALTER TABLE %s ADD %s %s", table->name, column->name, column->type);
        if (column->usual.type == CELL_INTEGER) {
            text_printf(sql, " DEFAULT %lld", (long long)column->usual.integer);
        }
        text_char(sql, ';');
        column->exists = true;
    }
}

int lean_table_fit(sqlite3 *database, const RowBatch *batch) {
    RowTable *table = batch->table;
    Text sql = {0};
    for (size_t i = 0; i < table->columns; i++) {
        LeanColumn *column = &table->lean->columns[i];
        if (!column->is_bound && varies(batch, i, &column->usual)) {
            add_column(table, column, &sql);
            bind_column(table, i);
        }
    }
    return run(database, &sql);
}

int lean_table_complete(sqlite3 *database, RowTable *table) {
    Text sql = {0};
    for (size_t i = 0; i < table->columns; i++) {
        add_column(table, &table->lean->columns[i], &sql);
    }
    return run(database, &sql);
}

void lean_table_list_columns(const RowTable *table, Text *sql) {
    for (size_t i = 0; i < table->bound_count; i++) {
        text_printf(sql, "%c%s", i ? ',' : '(', table->lean->columns[table->bound_columns[i]].name);
    }
    text_char(sql, ')');
}

void lean_table_free(LeanTable *lean) {
    if (lean) {
        arena_free(&lean->arena);
        free(lean);
    }
}
