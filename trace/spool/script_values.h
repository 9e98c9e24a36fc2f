/* script_values.h: the values of scripts/guest/records.h as text and as JSON. Their bytes are not trusted. */
#ifndef TRACE_SPOOL_SCRIPT_VALUES_H
#define TRACE_SPOOL_SCRIPT_VALUES_H

#include "base/byte_reader.h"
#include "base/text.h"
#include "scripts/guest/records.h"
#include "trace/store/writer.h"

typedef struct {
    ValueTag tag;
    ByteSpan bytes;
    uint64_t bits; /* the first word of the bytes */
} Value;

/* After an overrun, which fails the reader, a VALUE_END. */
Value value_read(ByteReader *reader);

/* Appends a value that holds no others as people read it: text as it is, but valid UTF-8. */
void value_format_text(Value value, Text *out);
/* Appends `value`, and takes what it holds from the reader. The result is valid JSON unless the reader
 * failed. `frames`, unless NULL, gets the first VALUE_FRAMES; a field with such a value is left out. */
void value_format_json(Value value, ByteReader *reader, Value *frames, Text *out);

/* A StackRecord's flags as trace_stack() takes them. */
static inline unsigned script_stack_flags(uint64_t flags) {
    return (flags & STACK_IS_TRUNCATED ? TRACE_STACK_TRUNCATED : 0u) |
           (flags & STACK_IS_CALLER ? TRACE_STACK_ALL_RETURNS : 0u);
}

#endif
