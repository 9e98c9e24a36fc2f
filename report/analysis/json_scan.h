/* json_scan.h: walks the JSON text that a trace holds, without trusting it or building a tree. */
#ifndef REPORT_ANALYSIS_JSON_SCAN_H
#define REPORT_ANALYSIS_JSON_SCAN_H

#include "base/arena.h"
#include "base/text.h"

bool json_is_valid(Str text);
/* Start with `rest` as a whole object or array. Each call takes the next member or item as JSON text,
 * and gives false at the end or at the first flaw. */
bool json_next_member(Str *rest, Str *key, Str *value);
bool json_next_item(Str *rest, Str *value);
/* Appends a string's own characters, and any other value as it stands. */
void json_append_plain(Text *out, Str value);
const char *json_plain(Arena *arena, Str value);
/* An object as `key=value  key=value`, without JSON's quotes and doubled backslashes. */
const char *json_readable(Arena *arena, Str json);

#endif
