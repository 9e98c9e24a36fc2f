/* One table from those of many traces, or of many groups. */
#include "report/table/data.h"

/* Rows already there get null in the new column. */
static void widen(Table *table, const Column *column) {
    size_t rows = table_row_count(table), width = table->columns.count;
    vector_reserve(&table->cells, rows * (width + 1));
    for (size_t row = rows; row-- > 0;) {
        Cell *moved = &table->cells.items[row * (width + 1)];
        memmove(moved, table_row(table, row), width * sizeof(Cell));
        moved[width] = (Cell){.type = CELL_NULL};
    }
    table->cells.count = rows * (width + 1);
    table_column(table, column->name, column->heading, column->kind);
    vector_last(&table->columns)->is_spare = column->is_spare;
}

/* Where each column of `part` goes. Traces may differ in their columns, and a query may repeat a name.
 * The columns before `first` are kept for the keys. */
static size_t *place_columns(Table *table, const Table *part, size_t first) {
    size_t *places = NEW_ARRAY(size_t, part->columns.count + 1);
    bool *taken = NEW_ARRAY(bool, table->columns.count + part->columns.count);
    for (size_t i = 0; i < part->columns.count; i++) {
        const Column *column = &part->columns.items[i];
        size_t place = first;
        while (place < table->columns.count &&
               (taken[place] || strcmp(table->columns.items[place].name, column->name) != 0)) {
            place++;
        }
        if (place == table->columns.count) {
            widen(table, column);
        } else if (column->heading && !table->columns.items[place].heading) {
            table->columns.items[place].heading = arena_cstr(&table->arena, column->heading);
        }
        taken[place] = true;
        places[i] = place;
    }
    free(taken);
    return places;
}

/* What kind of warning it is shows in the words before its first colon. */
static WarningGroup *group_of(Table *table, const char *warning) {
    Text kind = {0};
    for (const char *at = warning; *at && *at != ':'; at++) {
        text_bytes(&kind, at, !strchr("0123456789,.", *at));
    }
    StrMapEntry *place = str_map_slot(&table->group_places, text_str(&kind));
    text_free(&kind);
    if (!place->value) {
        vector_push(&table->warning_groups, (WarningGroup){.text = arena_cstr(&table->arena, warning)});
        place->value = table->warning_groups.count;
    }
    return &table->warning_groups.items[place->value - 1];
}

void table_merge_warnings(Table *table, const StringList *warnings, const char *trace) {
    for (size_t i = 0; i < warnings->count; i++) {
        WarningGroup *group = group_of(table, warnings->items[i]);
        if (group->count < COUNT_OF(group->traces)) {
            group->traces[group->count] = arena_cstr(&table->arena, trace);
        }
        group->count++;
        vector_push(&table->warnings, arena_printf(&table->arena, "%s: %s", trace, warnings->items[i]));
    }
}

static void add_key_columns(Table *table, const Table *keys, bool are_set_apart) {
    for (size_t i = 0; i < keys->columns.count; i++) {
        Column key = keys->columns.items[i];
        if (are_set_apart) {
            key.name = arena_printf(&table->arena, "group.%s", key.name);
        }
        table_column(table, key.name, key.heading, key.kind);
    }
}

static Cell copy_cell(Table *table, Cell cell) {
    if (cell.type == CELL_TEXT || cell.size) {
        cell.text = arena_str(&table->arena, cell_str(&cell));
    }
    return cell;
}

static void merge_rows(Table *table, const Table *part, const Table *keys, bool is_group) {
    size_t key_count = keys->columns.count;
    if (table->columns.count == 0) {
        add_key_columns(table, keys, is_group && table->parent);
    }
    for (size_t i = 0; i < part->next.count && !table_row_count(table) && table_row_count(part); i++) {
        table_next(table, "%s", part->next.items[i]);
    }
    size_t *places = place_columns(table, part, is_group ? 0 : key_count);
    for (size_t row = 0; row < table_row_count(part); row++) {
        size_t first = table->cells.count;
        for (size_t i = 0; i < table->columns.count; i++) {
            table_null(table);
        }
        for (size_t i = 0; i < part->columns.count; i++) {
            table->cells.items[first + places[i]] = copy_cell(table, table_row(part, row)[i]);
        }
        for (size_t i = 0; i < key_count; i++) {
            table->cells.items[first + i] = copy_cell(table, keys->cells.items[i]);
        }
    }
    free(places);
    table->omitted += part->omitted;
}

void table_merge(Table *table, const Table *part, const char *trace) {
    Table *keys = table_new();
    table_column(keys, "trace", "Trace", COLUMN_PLAIN);
    table_text(keys, trace);
    merge_rows(table, part, keys, false);
    table_free(keys);
    for (size_t i = 0; i < part->sections.count; i++) {
        const Table *section = part->sections.items[i];
        table_merge(table_section(table, section->name), section, trace);
    }
    table_merge_warnings(table, &part->warnings, trace);
}

void table_merge_group(Table *table, const Table *part, const Table *keys) {
    merge_rows(table, part, keys, true);
    for (size_t i = 0; part->parent && i < part->titles.count; i++) {
        if (str_map_slot(&table->said, str_from(part->titles.items[i]))->value++ == 0) {
            table_title(table, "%s", part->titles.items[i]);
        }
    }
    for (size_t i = 0; i < part->sections.count; i++) {
        const Table *section = part->sections.items[i];
        table_merge_group(table_section(table, section->name), section, keys);
    }
}
