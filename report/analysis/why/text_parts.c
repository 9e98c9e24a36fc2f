/* Names that all differ can still have a folder, a first word or an extension in common. */
#include "base/json.h"
#include "base/json_reader.h"
#include "base/path.h"
#include "report/analysis/why/call_table.h"

enum { FEWEST_TEXTS = 16, MOST_TEXT_FIELDS = 8, LONGEST_EXTENSION = 8 };

static bool is_separator(char c) {
    return c && strchr("/\\:_-. ?#=", c);
}

/* Through the first separator that follows a word, or up to a number. A drive or a scheme is no word. */
static Str beginning_of(Str text) {
    for (size_t i = 1; i < text.size; i++) {
        char c = text.data[i], before = text.data[i - 1];
        if (is_separator(before) || (c == ':' && i + 1 < text.size && is_separator(text.data[i + 1]))) {
            continue;
        }
        if (is_separator(c) || (c >= '0' && c <= '9')) {
            return str_slice(text, 0, i + is_separator(c));
        }
    }
    return (Str){0};
}

static Str folder_of(Str text) {
    return str_slice(text, 0, text.size - path_name(text).size);
}

static Str extension_of(Str text) {
    for (size_t size = 2; size <= MIN(text.size, (size_t)LONGEST_EXTENSION); size++) {
        if (text.data[text.size - size] == '.') {
            return str_slice(text, text.size - size, text.size);
        }
    }
    return (Str){0};
}

static CallField part_of(CallTable *table, const CallField *whole, Comparison comparison, Str (*cut)(Str)) {
    CallField part = {.name = whole->name,
                      .root_size = whole->root_size,
                      .is_inner = whole->is_inner,
                      .has_text = true,
                      .comparison = comparison,
                      .cells = ARENA_ARRAY(&table->arena, uint32_t, table->calls.count)};
    uint32_t *places = NEW_ARRAY(uint32_t, whole->values.count);
    Text plain = {0}, json = {0};
    vector_push(&part.values, "null");
    for (size_t value = 1; value < whole->values.count; value++) {
        text_truncate(&plain, 0);
        text_truncate(&json, 0);
        json_append_plain(&plain, str_from(whole->values.items[value]));
        Str piece = cut(text_str(&plain));
        if (piece.size) {
            json_string(&json, piece);
            places[value] = call_field_place(&part, text_str(&json));
        }
    }
    for (size_t row = 0; row < table->calls.count; row++) {
        part.cells[row] = places[whole->cells[row]];
    }
    text_free(&plain);
    text_free(&json);
    free(places);
    return part;
}

void call_table_add_text_parts(CallTable *table) {
    for (size_t i = 0, count = table->fields.count, taken = 0; i < count && taken < MOST_TEXT_FIELDS; i++) {
        CallField whole = table->fields.items[i];
        if (whole.has_text && !whole.is_result && whole.values.count > FEWEST_TEXTS) {
            vector_push(&table->fields, part_of(table, &whole, VALUES_BEGIN, beginning_of));
            vector_push(&table->fields, part_of(table, &whole, VALUES_BEGIN, folder_of));
            vector_push(&table->fields, part_of(table, &whole, VALUES_END, extension_of));
            taken++;
        }
    }
}
