/* table.h: rows of typed cells, and their three renderings: text for people, JSON and CSV for
 * programs. Every command that prints rows goes through this, so all behave alike. */
#ifndef REPORT_TABLE_TABLE_H
#define REPORT_TABLE_TABLE_H

#include "base/error.h"
#include "base/text.h"
#include "base/vector.h"

typedef enum { TABLE_TEXT, TABLE_JSON, TABLE_CSV } TableFormat;

typedef struct {
    TableFormat format;
    size_t limit;   /* rows shown; 0 for all */
    unsigned width; /* of the terminal; 0 in a pipe */
    bool colour;
} TableStyle;

/* How text shows a cell. JSON and CSV always have the plain value. */
typedef enum {
    COLUMN_PLAIN,
    COLUMN_FUNCTION, /* a C++ name, shortened to fit */
    COLUMN_COUNT,
    COLUMN_NS,
    COLUMN_BYTES,
    COLUMN_PERCENT,
    COLUMN_CHANGE, /* a percentage with its sign */
    COLUMN_HEX,
    COLUMN_JSON /* the cell is JSON text, and stays a value in JSON output */
} ColumnKind;

typedef struct Table Table;

Table *table_new(void);
void table_free(Table *table);
/* `name` is the key in JSON and CSV. A NULL `heading` leaves the column out of text, and an empty
 * `name` leaves it out of the others. */
void table_column(Table *table, const char *name, const char *heading, ColumnKind kind);
/* Makes a column show in text after all, once a row has something in it. */
void table_heading(Table *table, const char *name, const char *heading);
/* Lets a narrow terminal leave a column out, rather than cut the names beside it. */
void table_spare(Table *table, const char *name);

/* Cells fill each row from the left, then start the next. Text is copied; NULL text is null. */
void table_text(Table *table, const char *text);
void table_str(Table *table, Str text);
void table_integer(Table *table, int64_t value);
void table_real(Table *table, double value);
void table_null(Table *table);
/* The text or, if that is NULL, a null that people see as `absent`. */
void table_text_or(Table *table, const char *text, const char *absent);
/* Null unless `known`. */
void table_known(Table *table, bool known, int64_t value);
/* For a COLUMN_JSON. A plain string, number or null becomes such a cell, so that it sorts and filters. */
void table_json(Table *table, Str json);
/* To a hundredth of a percent; null if the whole is 0. */
void table_percent(Table *table, int64_t part, int64_t whole);
/* Counts rows that the caller left out itself. */
void table_omit(Table *table, uint64_t rows);

size_t table_row_count(const Table *table);
/* A further table, which `table` owns. Text shows it below, JSON under the key `name` (unless that is
 * empty), CSV not at all.
 * It shows all its rows unless table_keep() cuts it. Its warnings go to `table`; its next commands are
 * dropped. */
Table *table_section(Table *table, const char *name);

/* Lines that say what the rows cover; missing data; a command worth running next. A warning or a
 * command that is already there is not added again. */
void table_title(Table *table, const char *format, ...) PRINTF_LIKE(2, 3);
void table_warn(Table *table, const char *format, ...) PRINTF_LIKE(2, 3);
void table_next(Table *table, const char *format, ...) PRINTF_LIKE(2, 3);
/* Passes on warnings that are about one of many traces. */
void table_merge_warnings(Table *table, const StringList *warnings, const char *trace);
void table_drop_next(Table *table);
/* The table is empty because nobody looked: drops the titles, which would speak of zero. */
void table_not_recorded(Table *table);
const StringList *table_warnings(const Table *table);
const StringList *table_next_commands(const Table *table);

/* These take what the user typed, name a column by its key, and make it show in text. */
bool table_show(Table *table, Str column, Error *error);
/* "COLUMN", "COLUMN:asc" or "COLUMN:desc". Numbers descend by default, and text ascends. Stable. */
bool table_sort(Table *table, Str order, Error *error);
/* Keeps the rows that pass "COLUMN>VALUE", with one of = != < <= > >= or ~ (a wildcard). */
bool table_where(Table *table, Str condition, Error *error);
/* Keeps the first `rows` rows (0 for all) and counts the rest as omitted. */
void table_keep(Table *table, size_t rows);
void table_keep_in_sections(Table *table, size_t rows);
/* Adds the rows, sections and warnings of `part`, under a first column `trace`. The next commands are those
 * of the first part that has rows. */
void table_merge(Table *table, const Table *part, const char *trace);
/* The same but for the warnings, under the one row of `keys`. A column of `part` that has a key's name is
 * that key. In a section it may be another thread's, so there a key is named `group.NAME`. */
void table_merge_group(Table *table, const Table *part, const Table *keys);

/* `out` gets the data, and `aside` what would spoil it for a program: the warnings, for CSV. */
void table_render(const Table *table, const TableStyle *style, Text *out, Text *aside);
/* The same, to standard output and standard error. */
void table_print(const Table *table, const TableStyle *style);

#endif
