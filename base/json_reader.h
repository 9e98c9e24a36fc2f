/* json_reader.h: the JSON reader. It walks untrusted text in place and builds no tree: a value is its own
 * JSON text. What is malformed, or nested more than 64 deep, reads as absent. */
#ifndef BASE_JSON_READER_H
#define BASE_JSON_READER_H

#include "base/arena.h"
#include "base/text.h"

bool json_is_valid(Str text);
/* Start with `rest` as a whole object or array. Each call takes the next member or item, and gives false at
 * the end or at the first flaw. A key keeps its quotes. */
bool json_next_member(Str *rest, Str *key, Str *value);
bool json_next_item(Str *rest, Str *value);
/* The value of the first member with this key. Empty if there is none, so calls can be nested. */
Str json_member(Str object, const char *key);

static inline bool json_is_string(Str value) {
    return value.size >= 2 && value.data[0] == '"';
}

/* Appends a string's own characters, and any other value as it stands. */
void json_append_plain(Text *out, Str value);
const char *json_plain(Arena *arena, Str value);
/* Appends an object's members as `key=value`, without JSON's quotes and doubled backslashes. */
void json_append_members(Text *out, Str object, const char *separator);
/* An object's members with two spaces between them; any other value as json_plain() gives it. */
const char *json_readable(Arena *arena, Str json);

#endif
