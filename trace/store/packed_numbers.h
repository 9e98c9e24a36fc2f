/* packed_numbers.h: a JSON array of numbers at two characters to the byte, which plain SQL undoes with hex()
 * and replace(). schema.sql has the format. */
#ifndef TRACE_STORE_PACKED_NUMBERS_H
#define TRACE_STORE_PACKED_NUMBERS_H

#include "base/text.h"

/* True for a JSON number without an exponent, and for arrays of them. */
bool packed_numbers_can_hold(Str value);
/* `list` is such values, each after a comma. It may gain a last 0, to fill its last byte. */
void packed_numbers_pack(Text *list);

#endif
