/* decode_platform.h: the system's converter, for decode.c alone. */
#ifndef BASE_DECODE_PLATFORM_H
#define BASE_DECODE_PLATFORM_H

#include "base/decode.h"

typedef enum { ENCODING_UTF8, ENCODING_UTF16_LE, ENCODING_UTF16_BE } Encoding;

static inline size_t encoding_unit_size(Encoding encoding) {
    return encoding == ENCODING_UTF8 ? 1 : 2;
}

/* Appends the bytes as UTF-8, with U+FFFD for what is not valid. Returns whether all were valid. */
bool convert_to_utf8(Encoding encoding, ByteSpan bytes, Text *out);

#endif
