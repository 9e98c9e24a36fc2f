/* decode.h: the bytes of a text file as UTF-8 with LF line ends. A byte order mark says that they are UTF-16
 * or UTF-8; without one they are UTF-8. Nothing is guessed. */
#ifndef BASE_DECODE_H
#define BASE_DECODE_H

#include "base/byte_reader.h"
#include "base/error.h"
#include "base/text.h"

/* Appends the text. If the bytes are not text, it appends nothing, and the error names `name` and the line.
 * `bytes` must be under 512 MB. */
bool decode_text(const char *name, ByteSpan bytes, Text *out, Error *error);
/* For text that the user did not write for Sonde, such as a source file: what is not valid becomes U+FFFD. */
void decode_text_lossy(ByteSpan bytes, Text *out);

#endif
