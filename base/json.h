/* json.h: the JSON writer, which appends to a Text. The result is always valid UTF-8. */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include "base/text.h"

void json_string(Text *out, Str text);
/* The shortest digits that read back the same. JSON has no infinity or NaN: they become strings. */
void json_double(Text *out, double value);
void json_float(Text *out, float value);
/* A comma, unless `out` has just opened an object or array. */
void json_separate(Text *out);
/* json_separate(), then `"key":`. */
void json_key(Text *out, Str key);

/* These add one member to an open object, with its comma. A NULL `key` adds an item to an open array. */
void json_open(Text *out, const char *key, char bracket);
void json_put_text(Text *out, const char *key, const char *value);
void json_put_integer(Text *out, const char *key, int64_t value);
/* Exactly value / 10^decimals: nanoseconds as microseconds, say. */
void json_put_fixed(Text *out, const char *key, int64_t value, int decimals);
void json_put_raw(Text *out, const char *key, const char *json);
/* An array of `count` times the same JSON. */
void json_put_repeated(Text *out, const char *key, const char *json, size_t count);

/* An array of the integer `field` of each item of a VECTOR. */
#define JSON_PUT_COLUMN(out, key, vector, field)                                                             \
    do {                                                                                                     \
        json_open(out, key, '[');                                                                            \
        for (size_t row = 0; row < (vector)->count; row++) {                                                 \
            json_put_integer(out, NULL, (vector)->items[row].field);                                         \
        }                                                                                                    \
        text_char(out, ']');                                                                                 \
    } while (0)

#endif
