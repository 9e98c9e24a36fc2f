#include "report/table/data.h"

#include "base/json_reader.h"

#include <errno.h>
#include <math.h>

Table *table_new(void) {
    return NEW(Table);
}

void table_free(Table *table) {
    if (!table) {
        return;
    }
    for (size_t i = 0; i < table->sections.count; i++) {
        table_free(table->sections.items[i]);
    }
    vector_free(&table->sections);
    vector_free(&table->columns);
    vector_free(&table->cells);
    vector_free(&table->titles);
    vector_free(&table->warnings);
    vector_free(&table->next);
    vector_free(&table->warning_groups);
    str_map_free(&table->group_places);
    str_map_free(&table->said);
    arena_free(&table->arena);
    free(table);
}

void table_column(Table *table, const char *name, const char *heading, ColumnKind kind) {
    Column column = {.name = arena_cstr(&table->arena, name),
                     .heading = heading ? arena_cstr(&table->arena, heading) : NULL,
                     .kind = kind};
    vector_push(&table->columns, column);
}

void table_heading(Table *table, const char *name, const char *heading) {
    for (size_t i = 0; i < table->columns.count; i++) {
        Column *column = &table->columns.items[i];
        if (!column->heading && strcmp(column->name, name) == 0) {
            column->heading = arena_cstr(&table->arena, heading);
        }
    }
}

void table_spare(Table *table, const char *name) {
    for (size_t i = 0; i < table->columns.count; i++) {
        table->columns.items[i].is_spare |= strcmp(table->columns.items[i].name, name) == 0;
    }
}

void table_text(Table *table, const char *text) {
    if (text) {
        table_str(table, str_from(text));
    } else {
        table_null(table);
    }
}

void table_str(Table *table, Str text) {
    text = str_slice(text, 0, UINT32_MAX);
    Cell cell = {.type = CELL_TEXT, .size = (uint32_t)text.size, .text = arena_str(&table->arena, text)};
    vector_push(&table->cells, cell);
}

void table_integer(Table *table, int64_t value) {
    vector_push(&table->cells, (Cell){.type = CELL_INTEGER, .integer = value});
}

void table_real(Table *table, double value) {
    vector_push(&table->cells, (Cell){.type = CELL_REAL, .real = value});
}

void table_null(Table *table) {
    vector_push(&table->cells, (Cell){.type = CELL_NULL});
}

void table_text_or(Table *table, const char *text, const char *absent) {
    table_text(table, text ? text : absent);
    vector_last(&table->cells)->type = text ? CELL_TEXT : CELL_NULL;
}

void table_known(Table *table, bool known, int64_t value) {
    vector_push(&table->cells, (Cell){.type = known ? CELL_INTEGER : CELL_NULL, .integer = value});
}

void table_json(Table *table, Str json) {
    const char *plain = json_plain(&table->arena, json);
    char *end;
    errno = 0;
    int64_t integer = strtoll(plain, &end, 10);
    if (str_starts_with(json, STR("\"")) && !str_contains(json, STR("\\u0000"))) {
        table_text(table, plain);
        vector_last(&table->cells)->is_plain = true;
    } else if (end != plain && *end == '\0' && errno == 0) {
        table_integer(table, integer);
    } else if (strpbrk(plain, ".eE") && strchr("-0123456789", plain[0])) {
        table_real(table, strtod(plain, NULL));
    } else {
        table_text(table, str_equal(json, STR("null")) ? NULL : arena_str(&table->arena, json));
    }
}

void table_percent(Table *table, int64_t part, int64_t whole) {
    if (whole) {
        table_real(table, round(1e4 * (double)part / (double)whole) / 100);
    } else {
        table_null(table);
    }
}

void table_omit(Table *table, uint64_t rows) {
    table->omitted += rows;
}

size_t table_row_count(const Table *table) {
    return table->columns.count ? table->cells.count / table->columns.count : 0;
}

void table_keep(Table *table, size_t rows) {
    table->omitted = table_rows_omitted(table, rows);
    table->cells.count = table_rows_shown(table, rows) * table->columns.count;
}

void table_keep_in_sections(Table *table, size_t rows) {
    for (size_t i = 0; i < table->sections.count; i++) {
        table_keep(table->sections.items[i], rows);
    }
}

Table *table_section(Table *table, const char *name) {
    for (size_t i = 0; name[0] && i < table->sections.count; i++) {
        if (strcmp(table->sections.items[i]->name, name) == 0) {
            return table->sections.items[i];
        }
    }
    Table *section = table_new();
    section->name = arena_cstr(&section->arena, name);
    section->parent = table;
    vector_push(&table->sections, section);
    return section;
}

static PRINTF_LIKE(3, 0) void add_line(Table *table, StringList *lines, const char *format,
                                       va_list arguments) {
    Text line = {0};
    text_vprintf(&line, format, arguments);
    if (lines == &table->titles || str_map_slot(&table->said, text_str(&line))->value++ == 0) {
        vector_push(lines, arena_str(&table->arena, text_str(&line)));
    }
    text_free(&line);
}

void table_title(Table *table, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_line(table, &table->titles, format, arguments);
    va_end(arguments);
}

void table_warn(Table *table, const char *format, ...) {
    va_list arguments;
    while (table->parent) {
        table = table->parent;
    }
    size_t before = table->warnings.count;
    va_start(arguments, format);
    add_line(table, &table->warnings, format, arguments);
    va_end(arguments);
    if (table->warnings.count > before) {
        vector_push(&table->warning_groups, (WarningGroup){.text = *vector_last(&table->warnings)});
    }
}

void table_next(Table *table, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_line(table, &table->next, format, arguments);
    va_end(arguments);
}

void table_drop_next(Table *table) {
    for (; table->next.count; table->next.count--) {
        str_map_slot(&table->said, str_from(*vector_last(&table->next)))->value = 0;
    }
}

void table_not_recorded(Table *table) {
    table->titles.count = 0;
    table->not_recorded = true;
}

const StringList *table_warnings(const Table *table) {
    return &table->warnings;
}

const StringList *table_next_commands(const Table *table) {
    return &table->next;
}
