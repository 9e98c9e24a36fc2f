/* format.h: the bytes that a probe captured, as JSON. Nothing given to it is trusted. */
#ifndef PROBES_RUN_FORMAT_H
#define PROBES_RUN_FORMAT_H

#include "base/byte_reader.h"
#include "base/text.h"

typedef struct CaptureLayout CaptureLayout;

/* Copies what it needs of CompiledProbe.layout. NULL if that is damaged; an empty one has no members. */
CaptureLayout *capture_layout_open(ByteSpan layout);
/* Accepts NULL. */
void capture_layout_close(CaptureLayout *layout);

/* Appends `"key":value` for each capture to an object that the caller opens and closes, with commas as
 * json_key() puts them. The result is always valid JSON: a value whose bytes are missing is null, so
 * `leave` may be empty. */
void capture_format(const CaptureLayout *layout, ByteSpan enter, ByteSpan leave, Text *out);

#endif
