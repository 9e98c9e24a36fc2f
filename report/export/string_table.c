#include "report/export/string_table.h"

#include "base/console.h"
#include "base/json.h"

uint32_t string_table_add(StringTable *table, Str text) {
    StrMapEntry *entry = str_map_slot(&table->numbers, text);
    if (!entry->value) {
        vector_push(&table->strings, entry->key);
        entry->value = table->strings.count;
    }
    return (uint32_t)entry->value - 1;
}

uint32_t string_table_add_escaped(StringTable *table, Str text) {
    Text escaped = {0};
    console_escape(&escaped, text);
    uint32_t number = string_table_add(table, text_str(&escaped));
    text_free(&escaped);
    return number;
}

void string_table_free(StringTable *table) {
    str_map_free(&table->numbers);
    vector_free(&table->strings);
}

void json_put_strings(Text *out, const char *key, const StringTable *table) {
    json_open(out, key, '[');
    for (size_t i = 0; i < table->strings.count; i++) {
        json_put_text(out, NULL, table->strings.items[i].data);
    }
    text_char(out, ']');
}
