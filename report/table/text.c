/* A table as text for people. On a terminal it is made to fit; in a pipe only long C++ names are shortened.
 */
#include "base/console.h"
#include "base/json.h"
#include "base/json_reader.h"
#include "base/units.h"
#include "report/table/data.h"
#include "report/table/shorten.h"
#include "report/table/status_names.h"

#include <inttypes.h>

enum {
    GAP = 2,
    NARROWEST = 13,
    NARROWEST_BESIDE_SPARES = 28,
    WIDEST_PADDING = LONGEST_READABLE_NAME, /* in a pipe, one very long cell does not push every row apart */
    MOST_WARNINGS = 20
};

#define BOLD "\x1b[1m"
#define YELLOW "\x1b[33m"
#define CYAN "\x1b[36m"
#define PLAIN "\x1b[0m"

typedef struct {
    const char **texts; /* the heading, then each row's cell */
    size_t width;
    bool is_number, is_name, is_spare;
} TextColumn;

static void append_quantity(Text *out, int64_t value, ColumnKind kind) {
    uint64_t size = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    if (kind == COLUMN_COUNT || kind == COLUMN_BYTES) {
        text_printf(out, "%s%s", value < 0 ? "-" : "",
                    (kind == COLUMN_COUNT ? format_count : format_size)(size).text);
    } else if (kind == COLUMN_NS) {
        text_add(out, value ? format_duration(value).text : "0");
    } else if (kind == COLUMN_HEX) {
        text_printf(out, "0x%" PRIx64, (uint64_t)value);
    } else {
        text_i64(out, value);
    }
}

static void append_json_value(Text *out, Str json) {
    Arena arena = {0};
    console_escape(out, str_from(json_readable(&arena, json)));
    arena_free(&arena);
}

static void append_cell(Text *out, const Cell *cell, ColumnKind kind) {
    bool has_unit = kind == COLUMN_NS || kind == COLUMN_BYTES;
    if (cell->type == CELL_NULL) {
        text_append(out, cell->size ? cell_str(cell) : STR("-"));
    } else if (cell->type == CELL_TEXT) {
        (kind == COLUMN_JSON && !cell->is_plain ? append_json_value : console_escape)(out, cell_str(cell));
    } else if (kind == COLUMN_PERCENT || kind == COLUMN_CHANGE) {
        text_printf(out, kind == COLUMN_CHANGE ? "%+.1f%%" : "%.1f%%", cell_number(cell));
    } else if (cell->type == CELL_INTEGER) {
        append_quantity(out, cell->integer, kind);
    } else if (has_unit && cell->real > -9e18 && cell->real < 9e18) {
        append_quantity(out, (int64_t)cell->real, kind);
    } else {
        json_double(out, cell->real);
    }
}

static void measure(TextColumn *column, size_t rows) {
    column->width = 0;
    for (size_t line = 0; line <= rows; line++) {
        column->width = MAX(column->width, shorten_width_of(str_from(column->texts[line])));
    }
}

static TextColumn format_column(Arena *arena, const Table *table, size_t index, size_t rows) {
    const Column *column = &table->columns.items[index];
    TextColumn result = {ARENA_ARRAY(arena, const char *, rows + 1), 0, false,
                         column->kind == COLUMN_FUNCTION, column->is_spare};
    Text text = {0};
    bool has_text = false;
    for (size_t line = 0; line <= rows; line++) {
        text_truncate(&text, 0);
        if (line == 0) {
            console_escape(&text, str_from(column->heading));
        } else {
            const Cell *cell = &table_row(table, line - 1)[index];
            append_cell(&text, cell, column->kind);
            has_text |= cell->type == CELL_TEXT;
            result.is_number |= cell->type == CELL_INTEGER || cell->type == CELL_REAL;
        }
        result.texts[line] = column->kind == COLUMN_JSON ? with_status_names(arena, text_cstr(&text))
                                                         : arena_str(arena, text_str(&text));
    }
    result.is_number &= !has_text;
    measure(&result, rows);
    text_free(&text);
    return result;
}

static size_t width_with_cap(const TextColumn *columns, size_t count, size_t cap) {
    size_t total = GAP * (count - 1);
    for (size_t i = 0; i < count; i++) {
        total += columns[i].is_number ? columns[i].width : MIN(columns[i].width, cap);
    }
    return total;
}

/* Gives how many columns are left. */
static size_t drop_spares(TextColumn *columns, size_t count, size_t terminal) {
    for (size_t i = count; i-- > 0 && width_with_cap(columns, count, NARROWEST_BESIDE_SPARES) >= terminal;) {
        if (columns[i].is_spare) {
            memmove(&columns[i], &columns[i + 1], (--count - i) * sizeof *columns);
        }
    }
    return count;
}

/* The widest columns of text give way first. A line as wide as the terminal would wrap on some. */
static void fit_columns(Arena *arena, TextColumn *columns, size_t count, size_t rows, size_t terminal) {
    size_t cap = terminal ? terminal : WIDEST_PADDING;
    while (terminal && cap > NARROWEST && width_with_cap(columns, count, cap) >= terminal) {
        cap--;
    }
    size_t name_cap = terminal ? MIN(cap, (size_t)LONGEST_READABLE_NAME) : LONGEST_READABLE_NAME;
    for (TextColumn *column = columns; column < columns + count; column++) {
        if (column->is_name && column->width > name_cap) {
            shorten_names(arena, column->texts, rows + 1, name_cap);
            measure(column, rows);
        }
        if (!column->is_number && column->width > cap) {
            column->width = cap;
            if (terminal) {
                shorten_texts(arena, column->texts, rows + 1, cap);
            }
        }
    }
}

static void append_line(Text *out, const TextColumn *columns, size_t count, size_t line) {
    size_t owed = 0; /* spaces, written only once something follows them */
    for (size_t i = 0; i < count; i++) {
        Str text = str_from(columns[i].texts[line]);
        size_t padding = columns[i].width - MIN(columns[i].width, shorten_width_of(text));
        owed += columns[i].is_number ? padding : 0;
        if (text.size) {
            text_repeat(out, ' ', owed);
            text_append(out, text);
            owed = 0;
        }
        owed += GAP + (columns[i].is_number ? 0 : padding);
    }
}

static void append_rows(Text *out, const Table *table, const TableStyle *style, size_t limit) {
    Arena arena = {0};
    size_t rows = table_rows_shown(table, limit), count = 0;
    TextColumn *columns = ARENA_ARRAY(&arena, TextColumn, table->columns.count + 1);
    bool has_headings = false;
    for (size_t i = 0; i < table->columns.count && rows; i++) {
        if (table->columns.items[i].heading) {
            has_headings |= table->columns.items[i].heading[0] != '\0';
            columns[count++] = format_column(&arena, table, i, rows);
        }
    }
    if (count) {
        count = style->width ? drop_spares(columns, count, style->width) : count;
        fit_columns(&arena, columns, count, rows, style->width);
    }
    for (size_t line = has_headings ? 0 : 1; count && line <= rows; line++) {
        text_add(out, line == 0 && style->colour ? BOLD : "");
        append_line(out, columns, count, line);
        text_add(out, line == 0 && style->colour ? PLAIN "\n" : "\n");
    }
    uint64_t omitted = table_rows_omitted(table, limit);
    if (omitted && (count || !table->sections.count)) {
        text_printf(out, "(%s more row%s%s)\n", format_count(omitted).text, omitted == 1 ? "" : "s",
                    table->name ? "" : "; --limit 0 shows all");
    } else if (table_row_count(table) == 0 && table->columns.count) {
        text_add(out, table->not_recorded ? "(not recorded)\n" : "(no rows)\n");
    }
    arena_free(&arena);
}

/* Breaks at spaces when `width` is not 0, and indents what follows under the label. */
static void append_prose(Text *out, const char *label, const char *colour, const char *prose, size_t width) {
    Text escaped = {0};
    console_escape(&escaped, str_from(prose));
    text_printf(out, "%s%s%s", colour, label, colour[0] ? PLAIN : "");
    size_t indent = strlen(label), column = indent;
    bool first = true;
    for (Str rest = text_str(&escaped); rest.size; first = false) {
        Str word = str_next(&rest, ' ');
        size_t word_width = shorten_width_of(word);
        if (!first && width && column + 1 + word_width >= width) {
            text_char(out, '\n');
            text_repeat(out, ' ', column = indent);
        } else if (!first) {
            text_char(out, ' ');
            column++;
        }
        text_append(out, word);
        column += word_width;
    }
    text_char(out, '\n');
    text_free(&escaped);
}

static void append_body(Text *out, const Table *table, const TableStyle *style, size_t limit) {
    for (size_t i = 0; i < table->titles.count; i++) {
        append_prose(out, "", "", table->titles.items[i], style->width);
    }
    append_rows(out, table, style, limit);
    for (size_t i = 0; i < table->sections.count; i++) {
        text_char(out, '\n');
        append_body(out, table->sections.items[i], style, 0);
    }
}

/* "a.sonde, and likewise b.sonde and 7 more: TEXT" */
static void append_warning(Text *out, const WarningGroup *group, const TableStyle *style) {
    Text line = {0};
    for (size_t i = 0; i < MIN(group->count, COUNT_OF(group->traces)); i++) {
        text_printf(&line, "%s%s", i == 0 ? "" : i == 1 ? ", and likewise " : ", ", group->traces[i]);
    }
    if (group->count > COUNT_OF(group->traces)) {
        text_printf(&line, " and %s more", format_count(group->count - COUNT_OF(group->traces)).text);
    }
    text_printf(&line, "%s%s", group->count ? ": " : "", group->text);
    append_prose(out, "warning: ", style->colour ? YELLOW : "", text_cstr(&line), style->width);
    text_free(&line);
}

void table_render_text(const Table *table, const TableStyle *style, Text *out) {
    size_t start = out->size, warnings = MIN(table->warning_groups.count, (size_t)MOST_WARNINGS);
    append_body(out, table, style, style->limit);
    text_add(out, out->size > start && warnings + table->next.count ? "\n" : "");
    for (size_t i = 0; i < warnings; i++) {
        append_warning(out, &table->warning_groups.items[i], style);
    }
    if (warnings < table->warning_groups.count) {
        text_printf(out, "(%zu more warnings; --json has them all)\n",
                    table->warning_groups.count - warnings);
    }
    /* A command is never broken, so that it can be copied. */
    for (size_t i = 0; i < table->next.count; i++) {
        append_prose(out, i ? "      " : "Next: ", style->colour ? CYAN : "", table->next.items[i], 0);
    }
}
