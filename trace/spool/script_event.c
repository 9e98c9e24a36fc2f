#include "trace/spool/script_results.h"

#include "base/memory.h"
#include "trace/spool/script_values.h"

bool script_event_decode(ByteSpan record, ScriptEvent *event) {
    ByteReader reader = br_from(record);
    Value name = value_read(&reader), fields = value_read(&reader), frames = {.tag = VALUE_NULL};
    if (name.tag != VALUE_TEXT || fields.tag != VALUE_OBJECT) {
        return false;
    }
    text_truncate(&event->name, 0);
    text_truncate(&event->fields, 0);
    value_format_text(name, &event->name);
    value_format_json(fields, &reader, &frames, &event->fields);

    ByteReader stack = br_from(frames.bytes);
    event->stack_flags = script_stack_flags(br_u64(&stack));
    event->depth = MIN(br_left(&stack) / sizeof(uint64_t), COUNT_OF(event->stack));
    br_copy(&stack, event->stack, event->depth * sizeof(uint64_t));
    return br_ok(&reader);
}

void script_event_free(ScriptEvent *event) {
    text_free(&event->name);
    text_free(&event->fields);
}
