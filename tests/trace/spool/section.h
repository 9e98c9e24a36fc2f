/* section.h: a small shared section as the engines would leave it, made by hand. */
#ifndef TESTS_TRACE_SPOOL_SECTION_H
#define TESTS_TRACE_SPOOL_SECTION_H

#include "agent/script/value.h"
#include "base/text.h"

typedef struct {
    Text bytes;
    uint64_t root;
} Section;

static inline uint64_t section_add(Section *section, ScriptRecordKind kind, RecordHead *record, size_t size,
                                   const ValueWriter *tail) {
    text_repeat(&section->bytes, 0, 8);
    *record = (RecordHead){section->root, kind, (uint32_t)(size + tail->count * sizeof(uint64_t))};
    section->root = section->bytes.size;
    text_bytes(&section->bytes, record, size);
    text_bytes(&section->bytes, tail->words, tail->count * sizeof(uint64_t));
    return section->root;
}

/* The script "demo" with a fault, a count by text and stack, and a histogram of `value` twice. */
static inline Section section_example(double value, size_t bucket) {
    Section section = {0};
    uint64_t words[VALUE_MOST_WORDS];
    ValueWriter tail = value_writer(words);
    ScriptRecord script = {.name = "demo"};
    section_add(&section, RECORD_SCRIPT, &script.head, sizeof script, &tail);
    HandlerRecord handler = {.faults = 2, .first_fault = "demo.lua:3: oops"};
    section_add(&section, RECORD_HANDLER, &handler.head, sizeof handler, &tail);

    value_put_word(&tail, 0x1234);
    StackRecord stack = {.time_ns = 5};
    uint64_t stack_offset = section_add(&section, RECORD_STACK, &stack.head, sizeof stack, &tail);
    tail.count = 0;
    value_put_text(&tail, "opens", 5);
    value_put_text(&tail, "a\x1b[2J\xFF", 6);
    value_put_scalar(&tail, VALUE_STACK, stack_offset);
    AggregateRecord opens = {
        .count = 300, .min = 1, .kind = AGGREGATE_COUNT, .key_words = (uint32_t)tail.count};
    section_add(&section, RECORD_AGGREGATE, &opens.head, sizeof opens, &tail);

    tail.count = 0;
    value_put_text(&tail, "wait_ns", 7);
    AggregateRecord waits = {.count = 2,
                             .sum = 2 * value,
                             .min = value,
                             .max = value,
                             .kind = AGGREGATE_HISTOGRAM,
                             .key_words = (uint32_t)tail.count};
    for (size_t i = 0; i < AGGREGATE_BUCKETS; i++) {
        value_put_word(&tail, i == bucket ? 2 : 0);
    }
    section_add(&section, RECORD_AGGREGATE, &waits.head, sizeof waits, &tail);
    return section;
}

/* An event with every kind of field. */
static inline ValueWriter event_example(uint64_t *words) {
    ValueWriter event = value_writer(words);
    value_put_text(&event, "load", 4);
    value_put_word(&event, VALUE_OBJECT);
    value_put_text(&event, "stack", 5);
    value_put_bytes(&event, VALUE_FRAMES, (uint64_t[]){STACK_IS_TRUNCATED, 0x10, 0x20}, 3 * sizeof(uint64_t));
    value_put_scalar(&event, VALUE_INTEGER, 7);
    value_put_word(&event, VALUE_ARRAY);
    value_put_real(&event, 0.5);
    value_put_scalar(&event, VALUE_ADDRESS, 255);
    value_put_word(&event, VALUE_TRUE);
    value_put_text(&event, "\"", 1);
    value_put_word(&event, VALUE_END);
    value_put_word(&event, VALUE_END);
    return event;
}

#endif
