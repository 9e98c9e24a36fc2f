/* stored_fields.h: picks values out of a call's `fields` without building a tree. The JSON is untrusted:
 * what is malformed reads as absent. A value is its own JSON text. */
#ifndef PROBES_COMPILE_STORED_FIELDS_H
#define PROBES_COMPILE_STORED_FIELDS_H

#include "base/text.h"

/* Steps through an object or array; `rest` starts as all of it. An array's items have empty keys. */
bool stored_next(Str *rest, Str *key, Str *value);
/* Appends what a JSON string stands for. */
void stored_string(Str value, Text *out);
/* Spaces in the key do not count. */
bool stored_member(Str object, Str key, Str *value);
/* The item, or the member, in this position. */
bool stored_item(Str container, uint64_t position, Str *value);

#endif
