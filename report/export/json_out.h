/* json_out.h: short ways to add members and items to the JSON in a Text. Each puts its own comma. */
#ifndef REPORT_EXPORT_JSON_OUT_H
#define REPORT_EXPORT_JSON_OUT_H

#include "base/json.h"
#include "report/export/string_table.h"

/* A NULL `key` makes an item of an array. */
void json_open(Text *out, const char *key, char bracket);
void json_put_text(Text *out, const char *key, const char *value);
void json_put_integer(Text *out, const char *key, int64_t value);
/* Exactly value / 10^decimals: nanoseconds as microseconds, say. */
void json_put_fixed(Text *out, const char *key, int64_t value, int decimals);
void json_put_raw(Text *out, const char *key, const char *json);
/* An array of `count` times the same JSON. */
void json_put_repeated(Text *out, const char *key, const char *json, size_t count);
void json_put_strings(Text *out, const char *key, const StringTable *table);

/* An array of the integer `field` of each item of a VECTOR. */
#define JSON_PUT_COLUMN(out, key, vector, field)                                                             \
    do {                                                                                                     \
        json_open(out, key, '[');                                                                            \
        for (size_t row = 0; row < (vector)->count; row++) {                                                 \
            json_put_integer(out, NULL, (vector)->items[row].field);                                         \
        }                                                                                                    \
        text_char(out, ']');                                                                                 \
    } while (0)

/* Appends a call's captured values as `path=C:\a.png, size=12`, with control characters escaped. */
void json_describe_fields(Text *out, Str fields);

#endif
