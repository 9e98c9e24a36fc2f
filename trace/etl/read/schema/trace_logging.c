/* The schema is a u16 size, tags, the event's name, and then for each field its name, an in-type byte
 * and, if that byte's top bit is set, an out-type byte and perhaps tags. A struct's members follow it. */
#include "trace/etl/read/schema/trace_logging.h"

#include "trace/etl/read/schema/values.h"

enum { TYPE_BITS = 0x1F, FIXED_ARRAY = 0x20, VARIABLE_ARRAY = 0x40, CUSTOM = 0x60, MORE = 0x80 };

static void skip_tags(ByteReader *reader) {
    while (br_u8(reader) & MORE) {
    }
}

static ByteReader open_sized(ByteSpan item) {
    ByteReader reader = br_from(item);
    return br_record(&reader, br_u16(&reader) - 2u);
}

Str trace_logging_provider(const EtlRecord *record) {
    ByteReader traits = open_sized(etl_record_item(record, ETL_ITEM_PROVIDER_TRAITS));
    return br_cstring(&traits);
}

static Str open_schema(const EtlRecord *record, ByteReader *schema) {
    *schema = open_sized(etl_record_item(record, ETL_ITEM_SCHEMA));
    skip_tags(schema);
    return br_cstring(schema);
}

Str trace_logging_event(const EtlRecord *record) {
    ByteReader schema;
    return open_schema(record, &schema);
}

static EventField read_field(ByteReader *schema) {
    EventField field = {.name = br_cstring(schema)};
    unsigned in = br_u8(schema);
    unsigned out = in & MORE ? br_u8(schema) : 0;
    if (out & MORE) {
        skip_tags(schema);
    }
    out &= MORE - 1;
    unsigned type = in & TYPE_BITS;
    if ((in & CUSTOM) == CUSTOM) {
        br_skip(schema, br_u16(schema));
        type = IN_BINARY;
    } else if (in & FIXED_ARRAY) {
        field.count = (Extent){EXTENT_FIXED, br_u16(schema)};
    } else if (in & VARIABLE_ARRAY) {
        field.count.kind = EXTENT_PREFIXED;
    }
    field.type = type == IN_BINARY ? IN_COUNTED_BINARY : (InType)MIN(type, IN_UNKNOWN);
    if (type == IN_STRUCT) {
        field.members = (uint16_t)out;
    } else {
        field.out_type = out <= OUT_SOCKET_ADDRESS ? (OutType)out : OUT_PLAIN;
    }
    return field;
}

bool trace_logging_fields(const EtlRecord *record, Text *json) {
    VECTOR(EventField) fields = {0};
    ByteReader schema;
    open_schema(record, &schema);
    while (br_left(&schema) && fields.count < MOST_FIELDS) {
        vector_push(&fields, read_field(&schema));
        fields.count -= !br_ok(&schema);
    }
    bool is_whole = event_values(&(EventSchema){.fields = {fields.items, fields.count}}, record, json);
    vector_free(&fields);
    return is_whole && br_ok(&schema) && !br_left(&schema);
}
