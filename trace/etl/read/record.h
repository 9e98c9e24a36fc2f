/* record.h: one record of an .etl file, whichever of the headers it came with. */
#ifndef TRACE_ETL_READ_RECORD_H
#define TRACE_ETL_READ_RECORD_H

#include "base/map.h"
#include "trace/etl/read/file.h"

#define ETL_NO_ID UINT32_MAX
#define ETL_HOOK(group, opcode) ((group) << 8 | (opcode))

typedef enum {
    ETL_FORM_KERNEL,  /* `id` is a hook: a group and an opcode */
    ETL_FORM_CLASSIC, /* `id` is an opcode */
    ETL_FORM_EVENT,   /* `id` is an event id */
    ETL_FORM_MESSAGE  /* WPP; `id` is a message number */
} EtlForm;

typedef struct {
    uint32_t a;
    uint16_t b, c;
    uint8_t d[8];
} EtlGuid;

typedef struct {
    const EtlFile *file;
    int64_t time_ns;
    ByteSpan payload;
    ByteSpan items;    /* an event's extended items */
    ByteSpan counters; /* a kernel record's hardware counters, each a u64 */
    EtlGuid provider;  /* not set for the kernel form */
    EtlGuid activity;  /* this, `opcode` and `is_text` are set only for the event form */
    uint32_t pid, tid; /* of whoever was running; ETL_NO_ID if the header has none */
    EtlForm form;
    uint16_t id, cpu;
    uint8_t version, pointer_size, opcode;
    bool is_text; /* the payload is one UTF-16 text, and has no schema */
} EtlRecord;

typedef enum {
    ETL_ITEM_STACK_32 = 5,
    ETL_ITEM_STACK_64 = 6,
    ETL_ITEM_SCHEMA = 11,
    ETL_ITEM_PROVIDER_TRAITS = 12
} EtlItemType;

/* The data of the extended item of that type; empty if there is none. */
ByteSpan etl_record_item(const EtlRecord *record, EtlItemType type);

static inline uint64_t etl_pointer(ByteReader *reader, const EtlRecord *record) {
    return record->pointer_size == 8 ? br_u64(reader) : br_u32(reader);
}

/* UTF-16 up to a NUL, which it consumes, or up to the end. */
ByteSpan etl_wide_string(ByteReader *reader);

static inline bool etl_guid_equal(const EtlGuid *a, const EtlGuid *b) {
    return !memcmp(a, b, sizeof *a);
}

static inline uint64_t etl_guid_hash(const EtlGuid *guid) {
    uint64_t halves[2];
    memcpy(halves, guid, sizeof halves);
    return hash_mix(halves[0], halves[1]);
}

/* With or without braces. Leaves `guid` as it was if the text is none. */
bool etl_guid_parse(Str text, EtlGuid *guid);
void etl_guid_format(Text *out, const EtlGuid *guid);
/* ISO 8601, in UTC. */
void etl_file_time_format(Text *out, uint64_t file_time);

#endif
