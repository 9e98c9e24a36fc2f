/* A manifest as the message compiler leaves it in a WEVT_TEMPLATE resource. It lists providers, each of
 * which lists sections. Every offset counts from the resource's start, and 0 means none. Texts for people
 * are ids in the image's message table. */
#include "trace/etl/read/schema/formats.h"

enum { EVENT_SIZE = 48, PROPERTY_SIZE = 20, MOST_STEPS = 1 << 22 };
enum { IS_STRUCT = 1, HAS_FIXED_LENGTH = 2, LENGTH_IN_FIELD = 4, HAS_FIXED_COUNT = 8, COUNT_IN_FIELD = 0x10 };

typedef struct {
    SchemaSet *set;
    ByteSpan bytes, messages;
    EtlGuid provider;
    IntMap templates; /* an offset to its fields */
    IntMap texts;     /* a message id to where its text is */
    size_t steps;     /* offsets may lead to the same bytes again and again */
} Compiled;

static bool may_go_on(Compiled *compiled, const ByteReader *reader) {
    return br_left(reader) && compiled->steps++ < MOST_STEPS;
}

/* A reader after the signature and the size; a failed one if there is another signature. */
static ByteReader open_section(const Compiled *compiled, uint32_t offset, const char *signature) {
    ByteReader reader = br_at(compiled->bytes, offset);
    ByteSpan header = br_bytes(&reader, 8);
    reader.failed = !header.size || memcmp(header.data, signature, 4) != 0;
    return reader;
}

/* The table has blocks of consecutive ids. Each entry is its size, flags and a text. */
static void index_messages(Compiled *compiled) {
    enum { IS_UTF16 = 1 };
    ByteReader blocks = br_from(compiled->messages);
    for (uint32_t count = br_u32(&blocks); count-- && may_go_on(compiled, &blocks);) {
        uint64_t id = br_u32(&blocks), last = br_u32(&blocks);
        ByteReader entries = br_at(compiled->messages, br_u32(&blocks));
        for (; id <= last && may_go_on(compiled, &entries); id++) {
            uint16_t size = br_u16(&entries);
            if (br_u16(&entries) == IS_UTF16) {
                *int_map_slot(&compiled->texts, id) = entries.pos;
            }
            br_skip(&entries, size - 4u);
        }
    }
}

static const char *message(const Compiled *compiled, uint32_t id) {
    return schema_wide_text(compiled->set, compiled->messages, int_map_get(&compiled->texts, id));
}

/* A name comes after its size. */
static const char *name_at(const Compiled *compiled, uint32_t offset) {
    return schema_wide_text(compiled->set, compiled->bytes, offset ? (uint64_t)offset + 4 : 0);
}

/* A task or an opcode is a value, a message, `gap` more bytes and a name. */
static const char *label_at(const Compiled *compiled, uint32_t offset, size_t gap) {
    ByteReader reader = br_at(compiled->bytes, (uint64_t)offset + 4);
    const char *text = message(compiled, br_u32(&reader));
    br_skip(&reader, gap);
    return !offset ? NULL : text ? text : name_at(compiled, br_u32(&reader));
}

static const ValueMap *read_map(Compiled *compiled, uint32_t offset) {
    ByteReader bits = open_section(compiled, offset, "BMAP");
    ByteReader reader = br_ok(&bits) ? bits : open_section(compiled, offset, "VMAP");
    ValueMap *map = schema_map(compiled->set, &compiled->provider, name_at(compiled, br_u32(&reader)));
    br_skip(&reader, 4);
    if (map && !map->names.count) {
        map->is_bits = br_ok(&bits);
        for (uint32_t count = br_u32(&reader); count-- && may_go_on(compiled, &reader);) {
            uint32_t value = br_u32(&reader);
            schema_name_value(compiled->set, map, value, message(compiled, br_u32(&reader)));
        }
    }
    return map;
}

static TableField read_property(Compiled *compiled, ByteReader property) {
    TableField read = {0};
    EventField *field = &read.field;
    uint32_t flags = br_u32(&property);
    uint16_t types = br_u16(&property), members = br_u16(&property);
    uint32_t map = br_u32(&property);
    uint16_t count = br_u16(&property), length = br_u16(&property);
    field->name = str_from(name_at(compiled, br_u32(&property)));
    if (flags & IS_STRUCT) {
        field->type = IN_STRUCT;
        read.first_member = types;
        field->members = members;
    } else {
        schema_set_tdh_types(field, types & 0xFFu, types >> 8);
        field->map = read_map(compiled, map);
    }
    if (flags & (HAS_FIXED_COUNT | COUNT_IN_FIELD)) {
        field->count = (Extent){flags & COUNT_IN_FIELD ? EXTENT_IN_FIELD : EXTENT_FIXED, count};
    }
    if (flags & (HAS_FIXED_LENGTH | LENGTH_IN_FIELD)) {
        field->length = (Extent){flags & LENGTH_IN_FIELD ? EXTENT_IN_FIELD : EXTENT_FIXED, length};
    }
    return read;
}

static EventFields read_template(Compiled *compiled, uint32_t offset) {
    uint64_t *known = int_map_slot(&compiled->templates, offset);
    if (!*known) {
        ByteReader reader = open_section(compiled, offset, "TEMP");
        size_t top_count = br_u32(&reader), count = br_u32(&reader);
        reader = br_at(compiled->bytes, br_u32(&reader));
        VECTOR(TableField) table = {0};
        while (table.count < MIN(count, MOST_FIELDS) && may_go_on(compiled, &reader)) {
            vector_push(&table, read_property(compiled, br_record(&reader, PROPERTY_SIZE)));
        }
        EventFields fields = schema_fields_from_table(compiled->set, table.items, table.count, top_count);
        *known = (uintptr_t)arena_copy(&compiled->set->arena, &fields, sizeof fields);
        vector_free(&table);
    }
    return *(const EventFields *)(uintptr_t)*known;
}

static void read_event(Compiled *compiled, ByteReader event) {
    unsigned id = br_u16(&event), version = br_u8(&event);
    br_skip(&event, 2); /* its channel and level */
    unsigned opcode = br_u8(&event);
    unsigned task_number = br_u16(&event);
    br_skip(&event, 12); /* its keywords and message */
    uint32_t template = br_u32(&event), opcode_at = br_u32(&event);
    br_skip(&event, 4);
    uint32_t task_at = br_u32(&event);
    if (br_ok(&event) && !schema_find(compiled->set, &compiled->provider, id, version)) {
        const char *task = task_number ? label_at(compiled, task_at, sizeof(EtlGuid)) : NULL;
        const char *name = schema_event_name(compiled->set, task, opcode, label_at(compiled, opcode_at, 0));
        schema_add_event(compiled->set, &compiled->provider, id, version,
                         (EventSchema){.name = name, .fields = read_template(compiled, template)});
    }
}

/* Returns whether the section has events. */
static bool read_section(Compiled *compiled, uint32_t offset) {
    enum { PROVIDER_NAME = 0x10000001 };
    ByteReader attributes = open_section(compiled, offset, "PRVA");
    for (uint32_t count = br_u32(&attributes); count-- && may_go_on(compiled, &attributes);) {
        uint32_t kind = br_u32(&attributes), value = br_u32(&attributes);
        if (kind == PROVIDER_NAME) {
            schema_name_provider(compiled->set, &compiled->provider,
                                 schema_wide_text(compiled->set, compiled->bytes, value));
        }
    }
    ByteReader events = open_section(compiled, offset, "EVNT");
    uint32_t count = br_u32(&events);
    br_skip(&events, 4);
    for (uint32_t i = 0; i < count && may_go_on(compiled, &events); i++) {
        read_event(compiled, br_record(&events, EVENT_SIZE));
    }
    return count && br_ok(&events);
}

bool schema_read_compiled(SchemaSet *set, ByteSpan resource, ByteSpan messages) {
    Compiled compiled = {.set = set, .bytes = resource, .messages = messages};
    index_messages(&compiled);
    bool has_events = false;
    ByteReader providers = open_section(&compiled, 0, "CRIM");
    br_skip(&providers, 4); /* its version */
    for (uint32_t count = br_u32(&providers); count-- && may_go_on(&compiled, &providers);) {
        br_copy(&providers, &compiled.provider, sizeof compiled.provider);
        ByteReader sections = open_section(&compiled, br_u32(&providers), "WEVT");
        const char *title = message(&compiled, br_u32(&sections));
        for (uint32_t left = br_u32(&sections); left-- && may_go_on(&compiled, &sections);) {
            br_skip(&sections, 4); /* its kind, which its signature also gives */
            has_events |= read_section(&compiled, br_u32(&sections));
        }
        /* Older compilers keep no name. */
        schema_name_provider(set, &compiled.provider, title);
    }
    int_map_free(&compiled.templates);
    int_map_free(&compiled.texts);
    return has_events;
}
