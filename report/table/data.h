/* data.h: what a Table holds, for the files of this folder alone. */
#ifndef REPORT_TABLE_DATA_H
#define REPORT_TABLE_DATA_H

#include "base/map.h"
#include "base/vector.h"
#include "report/table/table.h"

typedef enum { CELL_NULL, CELL_INTEGER, CELL_REAL, CELL_TEXT } CellType;

typedef struct {
    uint8_t type;  /* a CellType */
    bool is_plain; /* text that is not JSON, though its column is */
    uint32_t size; /* of the text, which a null may have too: what people see in its place */
    union {
        int64_t integer;
        double real;
        const char *text;
    };
} Cell;

typedef struct {
    const char *name, *heading;
    ColumnKind kind;
    bool is_spare;
} Column;

/* Warnings that differ only in their figures and names, which text shows as one. */
typedef struct {
    const char *text;      /* of the first */
    const char *traces[4]; /* the first few */
    size_t count;          /* of traces; 0 for a warning that is not of one among many */
} WarningGroup;

struct Table {
    Arena arena;
    const char *name; /* of a section */
    Table *parent;
    VECTOR(Column) columns;
    VECTOR(Cell) cells;
    VECTOR(Table *) sections;
    StringList titles, warnings, next;
    StrMap said; /* the warnings and next commands */
    VECTOR(WarningGroup) warning_groups;
    StrMap group_places; /* counted from 1 */
    uint64_t omitted;
    bool not_recorded;
};

static inline Cell *table_row(const Table *table, size_t row) {
    return &table->cells.items[row * table->columns.count];
}

static inline Str cell_str(const Cell *cell) {
    return (Str){cell->text, cell->size};
}

static inline double cell_number(const Cell *cell) {
    return cell->type == CELL_REAL ? cell->real : (double)cell->integer;
}

static inline size_t table_rows_shown(const Table *table, size_t limit) {
    return limit ? MIN(limit, table_row_count(table)) : table_row_count(table);
}

static inline uint64_t table_rows_omitted(const Table *table, size_t limit) {
    return table->omitted + (table_row_count(table) - table_rows_shown(table, limit));
}

void table_render_text(const Table *table, const TableStyle *style, Text *out);

#endif
