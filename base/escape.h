/* escape.h: a target's text as valid UTF-8 that loses nothing. A byte that is not UTF-8 is written \x{E9},
 * and half a surrogate pair \u{D800}. Where the text itself looks like one of these, its backslash is written
 * \x{5C}. Any other backslash stands for itself, so that paths read as usual. */
#ifndef BASE_ESCAPE_H
#define BASE_ESCAPE_H

#include "base/byte_reader.h"
#include "base/text.h"

void escape_utf8(Text *out, Str text);
/* `bytes` is little-endian UTF-16 at any alignment. */
void escape_utf16(Text *out, ByteSpan bytes);

#endif
