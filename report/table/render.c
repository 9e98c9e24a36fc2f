/* A table as JSON or CSV. */
#include "base/console.h"
#include "base/json.h"
#include "base/json_reader.h"
#include "base/utf.h"
#include "report/table/data.h"

#include <inttypes.h>

static void append_number(Text *out, const Cell *cell) {
    if (cell->type == CELL_INTEGER) {
        text_i64(out, cell->integer);
    } else {
        json_double(out, cell->real);
    }
}

static void append_json_cell(Text *out, const Cell *cell, ColumnKind kind) {
    if (cell->type == CELL_NULL) {
        text_add(out, "null");
    } else if (cell->type != CELL_TEXT) {
        append_number(out, cell);
    } else if (kind == COLUMN_JSON && !cell->is_plain && json_is_valid(cell_str(cell))) {
        utf8_append_valid(out, cell_str(cell));
    } else {
        json_string(out, cell_str(cell));
    }
}

static void append_json_lines(Text *out, const char *key, const StringList *lines) {
    text_printf(out, ",\n\"%s\":[", key);
    for (size_t i = 0; i < lines->count; i++) {
        json_separate(out);
        json_string(out, str_from(lines->items[i]));
    }
    text_char(out, ']');
}

/* Called between rows, so that a long table's text is never held whole. */
static void print_if_long(Text *out, bool prints) {
    enum { PIECE = 256 << 10 };
    if (prints && out->size >= PIECE) {
        console_write(CONSOLE_OUT, text_str(out));
        text_truncate(out, 0);
    }
}

static void append_json(Text *out, const Table *table, size_t limit, bool prints) {
    text_add(out, "{\"rows\":[");
    for (size_t row = 0; row < table_rows_shown(table, limit); row++) {
        print_if_long(out, prints);
        text_add(out, row ? ",\n{" : "\n{");
        for (size_t i = 0; i < table->columns.count; i++) {
            const Column *column = &table->columns.items[i];
            if (column->name[0]) {
                json_key(out, str_from(column->name));
                append_json_cell(out, &table_row(table, row)[i], column->kind);
            }
        }
        text_char(out, '}');
    }
    text_printf(out, "],\n\"omitted\":%" PRIu64, table_rows_omitted(table, limit));
    for (size_t i = 0; i < table->sections.count; i++) {
        if (table->sections.items[i]->name[0]) {
            json_key(out, str_from(table->sections.items[i]->name));
            append_json(out, table->sections.items[i], 0, prints);
        }
    }
    if (!table->name) {
        append_json_lines(out, "warnings", &table->warnings);
    }
    if (table->titles.count) {
        append_json_lines(out, "scope", &table->titles);
    }
    if (table->next.count && !table->parent) {
        append_json_lines(out, "next", &table->next);
    }
    text_char(out, '}');
}

/* Most cells are names, which need no care. */
static bool is_csv_word(Str text) {
    bool plain = text.size && text.data[0] > '@';
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        plain &= c > ',' && c != ';' && c < 0x7F;
    }
    return plain;
}

/* A spreadsheet runs a cell that starts like a formula, so such text gets the apostrophe that marks
 * it as text. Control characters other than line ends and tabs are escaped. */
static void append_csv_text(Text *out, Str text) {
    if (is_csv_word(text)) {
        text_append(out, text);
        return;
    }
    bool quoted = text.size == 0;
    for (size_t i = 0; i < text.size && !quoted; i++) {
        quoted = text.data[i] && strchr(",;\"\r\n\t", text.data[i]);
    }
    text_add(out, quoted ? "\"" : "");
    if (text.size && text.data[0] && strchr("=+-@\t\r", text.data[0])) {
        text_char(out, '\'');
    }
    size_t start = 0;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (c == '"' || c == '\n' || c == '\r' || c == '\t') {
            console_escape(out, str_slice(text, start, i));
            text_repeat(out, c, c == '"' ? 2 : 1);
            start = i + 1;
        }
    }
    console_escape(out, str_slice(text, start, text.size));
    text_add(out, quoted ? "\"" : "");
}

/* The line of names if `cells` is NULL. */
static void append_csv_line(Text *out, const Table *table, const Cell *cells) {
    for (size_t i = 0, written = 0; i < table->columns.count; i++) {
        const char *name = table->columns.items[i].name;
        if (!name[0]) {
            continue;
        }
        if (written++) {
            text_char(out, ',');
        }
        if (!cells || cells[i].type == CELL_TEXT) {
            append_csv_text(out, cells ? cell_str(&cells[i]) : str_from(name));
        } else if (cells[i].type != CELL_NULL) {
            append_number(out, &cells[i]);
        }
    }
    text_char(out, '\n');
}

static void append_csv(Text *out, const Table *table, size_t limit, bool prints) {
    append_csv_line(out, table, NULL);
    for (size_t row = 0; row < table_rows_shown(table, limit); row++) {
        print_if_long(out, prints);
        append_csv_line(out, table, table_row(table, row));
    }
}

static void append_csv_aside(Text *aside, const Table *table, size_t limit) {
    for (size_t i = 0; i < table->warnings.count; i++) {
        text_add(aside, "warning: ");
        console_escape(aside, str_from(table->warnings.items[i]));
        text_char(aside, '\n');
    }
    uint64_t omitted = table_rows_omitted(table, limit);
    if (omitted) {
        text_printf(aside, "%" PRIu64 " more row%s; --limit 0 shows all.\n", omitted,
                    omitted == 1 ? "" : "s");
    }
}

static void render(const Table *table, const TableStyle *style, bool prints, Text *out, Text *aside) {
    switch (style->format) {
    case TABLE_TEXT:
        table_render_text(table, style, out);
        break;
    case TABLE_JSON:
        append_json(out, table, style->limit, prints);
        text_char(out, '\n');
        break;
    case TABLE_CSV:
        append_csv(out, table, style->limit, prints);
        append_csv_aside(aside, table, style->limit);
        break;
    }
}

void table_render(const Table *table, const TableStyle *style, Text *out, Text *aside) {
    render(table, style, false, out, aside);
}

void table_print(const Table *table, const TableStyle *style) {
    Text out = {0}, aside = {0};
    render(table, style, true, &out, &aside);
    console_write(CONSOLE_OUT, text_str(&out));
    console_write(CONSOLE_ERR, text_str(&aside));
    text_free(&out);
    text_free(&aside);
}
