/* Merging a recording adds a TRACE_EVENT_INFO for each kind of event that the machine knows, and an
 * EVENT_MAP_INFO for each of their maps. Both give texts by their offset from the structure's start. */
#include "trace/etl/read/schema/formats.h"

enum { DESCRIPTOR_AT = 32, SOURCE_AT = 48, TASK_NAME_AT = 68, COUNTS_AT = 100, PROPERTY_SIZE = 24 };
enum { IS_STRUCT = 1, LENGTH_IN_FIELD = 2, COUNT_IN_FIELD = 4, HAS_FIXED_COUNT = 0x20 };

static TableField read_property(SchemaSet *set, const EtlGuid *provider, ByteSpan info, ByteReader property) {
    uint32_t flags = br_u32(&property);
    TableField read = {.field.name = str_from(schema_wide_text(set, info, br_u32(&property)))};
    EventField *field = &read.field;
    uint16_t in_type = br_u16(&property), out_type = br_u16(&property);
    uint32_t map_name = br_u32(&property);
    uint16_t count = br_u16(&property), length = br_u16(&property);
    if (flags & IS_STRUCT) {
        field->type = IN_STRUCT;
        read.first_member = in_type;
        field->members = out_type;
    } else {
        schema_set_tdh_types(field, in_type, out_type);
        field->map = schema_map(set, provider, schema_wide_text(set, info, map_name));
    }
    if (flags & (COUNT_IN_FIELD | HAS_FIXED_COUNT) || count > 1) {
        field->count = (Extent){flags & COUNT_IN_FIELD ? EXTENT_IN_FIELD : EXTENT_FIXED, count};
    }
    if (flags & LENGTH_IN_FIELD || length) {
        field->length = (Extent){flags & LENGTH_IN_FIELD ? EXTENT_IN_FIELD : EXTENT_FIXED, length};
    }
    return read;
}

void schema_read_event_info(SchemaSet *set, ByteSpan payload) {
    ByteReader reader = br_from(payload);
    EtlGuid provider;
    br_copy(&reader, &provider, sizeof provider);
    reader = br_at(payload, SOURCE_AT);
    bool is_from_manifest = br_u32(&reader) == 0;
    schema_name_provider(set, &provider, schema_wide_text(set, payload, br_u32(&reader)));

    reader = br_at(payload, DESCRIPTOR_AT);
    unsigned id = br_u16(&reader), version = br_u8(&reader);
    br_skip(&reader, 2); /* its channel and level */
    unsigned opcode = br_u8(&reader);
    reader = br_at(payload, TASK_NAME_AT);
    const char *task = schema_wide_text(set, payload, br_u32(&reader));
    const char *opcode_name = schema_wide_text(set, payload, br_u32(&reader));

    reader = br_at(payload, COUNTS_AT);
    size_t count = br_u32(&reader), top_count = br_u32(&reader);
    br_skip(&reader, 4);
    ByteReader properties = br_from(br_array(&reader, count, PROPERTY_SIZE));
    if (!br_ok(&reader) || !is_from_manifest || count > MOST_FIELDS ||
        schema_find(set, &provider, id, version)) {
        return;
    }
    TableField *table = NEW_ARRAY(TableField, count + 1);
    for (size_t i = 0; i < count; i++) {
        table[i] = read_property(set, &provider, payload, br_record(&properties, PROPERTY_SIZE));
    }
    schema_add_event(set, &provider, id, version,
                     (EventSchema){.name = schema_event_name(set, task, opcode, opcode_name),
                                   .fields = schema_fields_from_table(set, table, count, top_count)});
    free(table);
}

void schema_read_map_info(SchemaSet *set, ByteSpan payload) {
    enum { OF_VALUES = 1, OF_BITS = 2 };
    ByteReader reader = br_from(payload);
    EtlGuid provider;
    br_copy(&reader, &provider, sizeof provider);
    ByteSpan info = br_rest(&reader);
    reader = br_from(info);
    ValueMap *map = schema_map(set, &provider, schema_wide_text(set, info, br_u32(&reader)));
    uint32_t kind = br_u32(&reader), count = br_u32(&reader);
    br_skip(&reader, 4);
    if (!map || map->names.count || (kind != OF_VALUES && kind != OF_BITS)) {
        return;
    }
    map->is_bits = kind == OF_BITS;
    for (uint32_t i = 0; i < MIN(count, MOST_MAP_NAMES) && br_left(&reader) >= 8; i++) {
        const char *name = schema_wide_text(set, info, br_u32(&reader));
        schema_name_value(set, map, br_u32(&reader), name);
    }
}
