/* utf.h: UTF-8 and UTF-16. What is not valid in either becomes U+FFFD. */
#ifndef BASE_UTF_H
#define BASE_UTF_H

#include "base/byte_reader.h"
#include "base/text.h"

enum { UTF_REPLACEMENT = 0xFFFD };

/* Takes one character off the front of `text`, which must not be empty. */
uint32_t utf8_next(Str *text);
void utf8_append(Text *out, uint32_t character);
void utf8_append_valid(Text *out, Str text);
/* `bytes` is little-endian UTF-16 at any alignment. */
void utf8_from_utf16(Text *out, ByteSpan bytes);
/* Lower case for Latin, Greek and Cyrillic letters: the form in which traces hold file names. */
void utf8_lower(Text *out, Str text);
/* NUL-terminated; the caller frees it. */
uint16_t *utf16_from_utf8(Str text);

#ifdef _WIN32
void utf8_from_wide(Text *out, const wchar_t *wide);
#endif

#endif
