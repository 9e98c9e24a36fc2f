/* records.h: what the script engines write and trace/spool/script_results.h reads.
 *
 * A value is a run of 64-bit words. The first has its tag in the low byte and, above that, the number of
 * bytes that follow, which are padded with zeros to whole words. Equal values have equal words.
 *
 * An emitted record is a text (the event's name) and an object (its fields).
 *
 * In the shared section the root word is the offset of the newest record, and each record has that of
 * the one before. A record is complete before it is linked, and none is ever taken out. */
#ifndef SCRIPTS_GUEST_RECORDS_H
#define SCRIPTS_GUEST_RECORDS_H

#include <stdint.h>

typedef enum {
    VALUE_NULL,
    VALUE_FALSE,
    VALUE_TRUE,
    VALUE_INTEGER,
    VALUE_UNSIGNED, /* only above INT64_MAX */
    VALUE_ADDRESS,
    VALUE_REAL,
    VALUE_TEXT,
    VALUE_STACK,  /* the offset of a StackRecord */
    VALUE_FRAMES, /* a stack in an event: its flags, then its addresses */
    VALUE_OBJECT, /* keys and values follow in turn, up to a VALUE_END */
    VALUE_ARRAY,  /* values follow, up to a VALUE_END */
    VALUE_END
} ValueTag;

enum { VALUE_DEEPEST = 8 };

static inline uint64_t value_head(ValueTag tag, uint64_t size) {
    return tag | size << 8;
}

typedef enum {
    RECORD_SCRIPT = 1,
    RECORD_HANDLER,
    RECORD_LOSSES,
    RECORD_STACK,
    RECORD_AGGREGATE
} ScriptRecordKind;

typedef struct {
    uint64_t older;      /* in a snapshot: the record's own offset */
    uint32_t kind, size; /* with this head; a multiple of 8 */
} RecordHead;

typedef struct {
    RecordHead head;
    uint64_t index;
    char name[256];
    char strings[4096]; /* the first in its source, each ended by a NUL: aggregates are listed in their order
                         */
} ScriptRecord;

typedef struct {
    RecordHead head;
    uint64_t faults;
    uint32_t index;
    uint32_t switched_off;
    char first_fault[512]; /* begins with the file and line */
} HandlerRecord;

typedef struct {
    RecordHead head;
    uint64_t merged_values; /* filed under OTHER_KEYS, past AGGREGATE_MOST_KEYS */
    uint64_t lost_values, lost_stacks, lost_calls;
} LossRecord;

#define OTHER_KEYS "(other)"
enum { AGGREGATE_MOST_KEYS = 200000 };

enum { STACK_DEEPEST = 128, STACK_IS_TRUNCATED = 1, STACK_IS_CALLER = 2 };

typedef struct {
    RecordHead head;
    uint64_t same_hash; /* the engines' own link */
    uint64_t time_ns, flags;
    uint64_t addresses[];
} StackRecord;

typedef enum {
    AGGREGATE_COUNT,
    AGGREGATE_SUM,
    AGGREGATE_MIN,
    AGGREGATE_MAX,
    AGGREGATE_HISTOGRAM,
    AGGREGATE_KINDS
} AggregateKind;

/* Bucket 0 has the negative values, bucket 1 those below 1, and bucket N those from 2 to the N-2. */
enum { AGGREGATE_BUCKETS = 65 };

/* One thread's share of one key. */
typedef struct {
    RecordHead head;
    int64_t count;
    double sum, min, max;
    uint16_t script, kind;
    uint32_t key_words;
    uint64_t words[]; /* the name and the keys as values, then a histogram's buckets */
} AggregateRecord;

#endif
