/* Choosing a table's columns and rows, and their order, by what the user typed. */
#include "base/suggest.h"
#include "base/units.h"
#include "report/table/data.h"

/* "total" will do for "total_ns". */
static bool is_named(const Column *column, Str name, bool exactly) {
    Str own = str_from(column->name);
    bool has_unit = column->kind == COLUMN_NS && str_ends_with(own, STR("_ns"));
    return str_equal_nocase(own, name) ||
           (!exactly && has_unit && str_equal_nocase(str_slice(own, 0, own.size - 3), name));
}

static bool find_column(Table *table, Str name, size_t *index, Error *error) {
    for (int exactly = 1; exactly >= 0; exactly--) {
        for (*index = 0; *index < table->columns.count; ++*index) {
            Column *column = &table->columns.items[*index];
            if (is_named(column, name, exactly)) {
                column->heading = column->heading ? column->heading : column->name;
                column->is_spare = false;
                return true;
            }
        }
    }
    Suggestions near = suggest_for(name);
    for (size_t i = 0; i < table->columns.count; i++) {
        suggest_offer(&near, str_from(table->columns.items[i].name));
    }
    error_usage(error, "no column `%.*s`%s\nThe columns are:", STR_ARG(name), suggest_phrase(&near));
    for (size_t i = 0; i < table->columns.count; i++) {
        const char *own = table->columns.items[i].name;
        error_append(error, "%s%s", own[0] ? " " : "", own);
    }
    return false;
}

bool table_show(Table *table, Str column, Error *error) {
    size_t index;
    return find_column(table, str_trim(column), &index, error);
}

/* Numbers come before text. Neither cell is null. */
static int compare_cells(const Cell *a, const Cell *b) {
    if (a->type == CELL_TEXT || b->type == CELL_TEXT) {
        return a->type == b->type ? str_compare(cell_str(a), cell_str(b)) : COMPARE(a->type, b->type);
    }
    if (a->type == CELL_INTEGER && b->type == CELL_INTEGER) {
        return COMPARE(a->integer, b->integer);
    }
    return COMPARE(cell_number(a), cell_number(b));
}

typedef struct {
    Cell cell;
    uint32_t row;
    int direction;
} SortKey;

static int compare_keys(const void *left, const void *right) {
    const SortKey *a = left, *b = right;
    bool a_null = a->cell.type == CELL_NULL, b_null = b->cell.type == CELL_NULL;
    int order = a_null || b_null ? a_null - b_null : a->direction * compare_cells(&a->cell, &b->cell);
    return order ? order : COMPARE(a->row, b->row);
}

static bool holds_text(const Table *table, size_t column) {
    for (size_t row = 0; row < table_row_count(table); row++) {
        if (table_row(table, row)[column].type == CELL_TEXT) {
            return true;
        }
    }
    return false;
}

/* In place, one cycle of the permutation at a time, since a table may be most of the memory in use. */
static void move_rows(Table *table, SortKey *keys) {
    size_t size = table->columns.count * sizeof(Cell);
    Cell *held = NEW_ARRAY(Cell, table->columns.count);
    for (size_t first = 0; first < table_row_count(table); first++) {
        memcpy(held, table_row(table, first), size);
        for (size_t to = first; keys[to].row != to;) {
            size_t from = keys[to].row;
            memcpy(table_row(table, to), from == first ? held : table_row(table, from), size);
            keys[to].row = (uint32_t)to;
            to = from;
        }
    }
    free(held);
}

bool table_sort(Table *table, Str order, Error *error) {
    bool ascends = str_ends_with_nocase(order, STR(":asc"));
    bool descends = str_ends_with_nocase(order, STR(":desc"));
    size_t column, rows = table_row_count(table);
    Str name = str_slice(order, 0, order.size - (ascends ? 4 : 0) - (descends ? 5 : 0));
    if (!find_column(table, name, &column, error)) {
        return false;
    }
    if (rows < 2) {
        return true;
    }
    int direction = ascends || (!descends && holds_text(table, column)) ? 1 : -1;
    SortKey *keys = NEW_ARRAY(SortKey, rows);
    for (size_t row = 0; row < rows; row++) {
        keys[row] = (SortKey){table_row(table, row)[column], (uint32_t)row, direction};
    }
    qsort(keys, rows, sizeof *keys, compare_keys);
    move_rows(table, keys);
    free(keys);
    return true;
}

/* A bound in the column's own unit. A time without a unit is in ns, as in JSON. */
static bool parse_bound(Table *table, ColumnKind kind, Str text, Cell *bound) {
    uint64_t whole;
    *bound = (Cell){.type = CELL_INTEGER};
    if (parse_u64(text, &whole) || (kind == COLUMN_BYTES && parse_size(text, &whole))) {
        bound->integer = (int64_t)whole;
        return true;
    }
    if (kind == COLUMN_NS) {
        return parse_duration(text, &bound->integer);
    }
    char *digits = arena_str(&table->arena, text), *end;
    *bound = (Cell){.type = CELL_REAL, .real = strtod(digits, &end)};
    return end != digits &&
           (*end == '\0' || ((kind == COLUMN_PERCENT || kind == COLUMN_CHANGE) && strcmp(end, "%") == 0));
}

static bool passes(const Cell *cell, Str relation, const Cell *number, Str text) {
    if (cell->type == CELL_NULL || (cell->type != CELL_TEXT && !number)) {
        return str_equal(relation, STR("!="));
    }
    if (relation.data[0] == '~') {
        return cell->type == CELL_TEXT && wildcard_match_nocase(text, cell_str(cell));
    }
    int order = cell->type == CELL_TEXT ? str_compare(cell_str(cell), text) : compare_cells(cell, number);
    if (relation.data[0] == '!') {
        return order != 0;
    }
    return str_contains(relation, order < 0 ? STR("<") : order > 0 ? STR(">") : STR("="));
}

static Str relation_at(Str text) {
    static const char *const relations[] = {"<=", ">=", "!=", "==", "=", "<", ">", "~"};
    for (size_t i = 0; i < COUNT_OF(relations); i++) {
        if (str_starts_with(text, str_from(relations[i]))) {
            return str_from(relations[i]);
        }
    }
    return STR("");
}

bool table_where(Table *table, Str condition, Error *error) {
    size_t at = 0, column, kept = 0, width = table->columns.count;
    while (at < condition.size && relation_at(str_slice(condition, at, condition.size)).size == 0) {
        at++;
    }
    Str relation = relation_at(str_slice(condition, at, condition.size));
    if (relation.size == 0) {
        return error_usage(error, "`%.*s` is not a condition. Write one such as \"threads>=2\", in quotes.",
                           STR_ARG(condition));
    }
    if (!find_column(table, str_trim(str_slice(condition, 0, at)), &column, error)) {
        return false;
    }
    Str value = str_trim(str_slice(condition, at + relation.size, condition.size));
    if (value.size >= 2 && value.data[0] == '\'' && value.data[value.size - 1] == '\'') {
        value = str_slice(value, 1, value.size - 1);
    }
    ColumnKind kind = table->columns.items[column].kind;
    Cell number;
    bool is_number = parse_bound(table, kind, value, &number);
    if (!is_number && kind != COLUMN_PLAIN && kind != COLUMN_FUNCTION && kind != COLUMN_JSON) {
        return error_usage(error, "`%s` holds numbers, and `%.*s` is not one. Write 10, 2.5ms, 64KB or 5%%.",
                           table->columns.items[column].name, STR_ARG(value));
    }
    for (size_t row = 0; row < table_row_count(table); row++) {
        if (passes(&table_row(table, row)[column], relation, is_number ? &number : NULL, value)) {
            memmove(table_row(table, kept++), table_row(table, row), width * sizeof(Cell));
        }
    }
    table->cells.count = kept * width;
    return true;
}
