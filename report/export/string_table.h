/* string_table.h: distinct strings, numbered from 0 in the order in which they came. A zeroed table is
 * empty. */
#ifndef REPORT_EXPORT_STRING_TABLE_H
#define REPORT_EXPORT_STRING_TABLE_H

#include "base/map.h"
#include "base/text.h"
#include "base/vector.h"

typedef struct {
    StrMap numbers;
    VECTOR(Str) strings; /* NUL-terminated copies */
} StringTable;

uint32_t string_table_add(StringTable *table, Str text);
/* The same, with control characters written as escapes, for viewers that print what they are given. */
uint32_t string_table_add_escaped(StringTable *table, Str text);
/* Adds the strings to JSON in the making, as an array in order of number. */
void json_put_strings(Text *out, const char *key, const StringTable *table);
void string_table_free(StringTable *table);

#endif
