/* The schema is a u16 size, tags, the event's name, and then for each field its name, an in-type byte
 * and, if that byte's top bit is set, an out-type byte and perhaps tags. A struct's members follow it.
 * The payload is the values, with no padding. */
#include "trace/etl/read/trace_logging.h"

#include "base/json.h"
#include "base/utf.h"

enum {
    IN_WIDE_TEXT = 1,
    IN_TEXT,
    IN_I8,
    IN_U8,
    IN_I16,
    IN_U16,
    IN_I32,
    IN_U32,
    IN_I64,
    IN_U64,
    IN_FLOAT,
    IN_DOUBLE,
    IN_BOOL32,
    IN_BINARY,
    IN_GUID,
    IN_POINTER,
    IN_FILE_TIME,
    IN_SYSTEM_TIME,
    IN_SID,
    IN_HEX32,
    IN_HEX64,
    IN_COUNTED_WIDE_TEXT,
    IN_COUNTED_TEXT,
    IN_STRUCT,
    IN_COUNTED_BINARY
};
enum { OUT_CHARACTER = 2, OUT_BOOLEAN = 3, OUT_HEX = 4 };
enum { TYPE_BITS = 0x1F, FIXED_ARRAY = 0x20, VARIABLE_ARRAY = 0x40, CUSTOM = 0x60, MORE = 0x80 };
enum { DEEPEST_STRUCT = 32, LARGEST_JSON = 1 << 20 };

typedef struct {
    Str name;
    uint8_t type, shape, out_type; /* a struct's out_type counts its members */
    uint16_t count;
} Field;

typedef struct {
    const EtlRecord *record;
    ByteReader schema, values;
    Text *json;
    size_t json_limit;
    Text text;
    bool failed;
} Decoder;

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

static Field read_field(ByteReader *schema) {
    Field field = {.name = br_cstring(schema)};
    uint8_t in = br_u8(schema);
    uint8_t out = in & MORE ? br_u8(schema) : 0;
    if (out & MORE) {
        skip_tags(schema);
    }
    field.type = in & TYPE_BITS;
    field.shape = in & CUSTOM;
    field.out_type = out & ~MORE & 0xFF;
    if (field.shape == FIXED_ARRAY) {
        field.count = br_u16(schema);
    } else if (field.shape == CUSTOM) {
        br_skip(schema, br_u16(schema));
    }
    return field;
}

static void add_hex_bytes(Text *text, ByteSpan bytes) {
    for (size_t i = 0; i < bytes.size; i++) {
        text_char(text, "0123456789abcdef"[bytes.data[i] >> 4]);
        text_char(text, "0123456789abcdef"[bytes.data[i] & 15]);
    }
}

static void add_sid(Text *text, ByteReader *values) {
    unsigned revision = br_u8(values);
    unsigned parts = br_u8(values);
    uint64_t authority = 0;
    for (int i = 0; i < 6; i++) {
        authority = authority << 8 | br_u8(values);
    }
    text_printf(text, "S-%u-%llu", revision, (unsigned long long)authority);
    while (parts--) {
        text_printf(text, "-%u", br_u32(values));
    }
}

/* Its time zone is whatever the program meant. */
static void add_system_time(Text *text, ByteReader *values) {
    uint16_t part[8];
    br_copy(values, part, sizeof part);
    text_printf(text, "%04u-%02u-%02uT%02u:%02u:%02u.%03u", part[0], part[1], part[3], part[4], part[5],
                part[6], part[7]);
}

/* False for a type that is not shown as text. */
static bool read_as_text(Decoder *decoder, unsigned type) {
    ByteReader *values = &decoder->values;
    Text *text = &decoder->text;
    EtlGuid guid;
    switch (type) {
    case IN_WIDE_TEXT:
        decoder->failed |= br_left(values) < 2;
        utf8_from_utf16(text, etl_wide_string(values));
        return true;
    case IN_TEXT:
        text_append(text, br_cstring(values));
        return true;
    case IN_COUNTED_WIDE_TEXT:
        utf8_from_utf16(text, br_bytes(values, br_u16(values)));
        return true;
    case IN_COUNTED_TEXT: {
        ByteSpan bytes = br_bytes(values, br_u16(values));
        text_bytes(text, bytes.data, bytes.size);
        return true;
    }
    case IN_BINARY:
    case IN_COUNTED_BINARY:
        add_hex_bytes(text, br_bytes(values, br_u16(values)));
        return true;
    case IN_GUID:
        br_copy(values, &guid, sizeof guid);
        etl_guid_format(text, &guid);
        return true;
    case IN_FILE_TIME:
        etl_file_time_format(text, br_u64(values));
        return true;
    case IN_SYSTEM_TIME:
        add_system_time(text, values);
        return true;
    case IN_SID:
        add_sid(text, values);
        return true;
    default:
        return false;
    }
}

static void add_integer(Decoder *decoder, const Field *field, unsigned size, bool is_signed) {
    uint64_t value = 0;
    br_copy(&decoder->values, &value, size);
    unsigned unused_bits = 64 - 8 * size;
    if (field->type == IN_BOOL32 || field->out_type == OUT_BOOLEAN) {
        text_add(decoder->json, value ? "true" : "false");
    } else if (field->type > IN_U64 || field->out_type == OUT_HEX) {
        text_printf(decoder->json, "\"0x%llx\"", (unsigned long long)value);
    } else if (field->out_type == OUT_CHARACTER && size <= 2) {
        utf8_from_utf16(&decoder->text, span_of(&value, 2));
        json_string(decoder->json, text_str(&decoder->text));
    } else if (is_signed) {
        text_i64(decoder->json, (int64_t)(value << unused_bits) >> unused_bits);
    } else {
        text_u64(decoder->json, value);
    }
}

static void add_scalar(Decoder *decoder, const Field *field) {
    unsigned type = field->shape == CUSTOM ? IN_BINARY : field->type;
    text_truncate(&decoder->text, 0);
    if (read_as_text(decoder, type)) {
        json_string(decoder->json, text_str(&decoder->text));
    } else if (type >= IN_I8 && type <= IN_U64) {
        add_integer(decoder, field, 1u << (type - IN_I8) / 2, (type - IN_I8) % 2 == 0);
    } else if (type == IN_BOOL32 || type == IN_HEX32) {
        add_integer(decoder, field, 4, false);
    } else if (type == IN_HEX64 || type == IN_POINTER) {
        add_integer(decoder, field, type == IN_HEX64 ? 8 : decoder->record->pointer_size, false);
    } else if (type == IN_FLOAT) {
        float value = 0;
        br_copy(&decoder->values, &value, sizeof value);
        json_float(decoder->json, value);
    } else if (type == IN_DOUBLE) {
        double value = 0;
        br_copy(&decoder->values, &value, sizeof value);
        json_double(decoder->json, value);
    } else if (type == 0) {
        text_add(decoder->json, "null");
    } else {
        decoder->failed = true;
    }
}

static bool is_going_well(Decoder *decoder) {
    decoder->failed |=
        !br_ok(&decoder->schema) || !br_ok(&decoder->values) || decoder->json->size > decoder->json_limit;
    return !decoder->failed;
}

static void add_members(Decoder *decoder, size_t count, unsigned depth);

static void add_value(Decoder *decoder, const Field *field, unsigned depth) {
    if (field->type == IN_STRUCT && field->shape != CUSTOM) {
        add_members(decoder, field->out_type, depth + 1);
        return;
    }
    size_t start = decoder->json->size;
    add_scalar(decoder, field);
    if (!is_going_well(decoder)) {
        text_truncate(decoder->json, start);
        text_add(decoder->json, "null");
    }
}

static void skip_members(ByteReader *schema, size_t count) {
    for (; count && br_ok(schema); count--) {
        Field field = read_field(schema);
        count += field.type == IN_STRUCT ? field.out_type : 0;
    }
}

static void add_array(Decoder *decoder, const Field *field, unsigned depth) {
    size_t count = field->shape == FIXED_ARRAY ? field->count : br_u16(&decoder->values);
    if (field->out_type == OUT_CHARACTER && (field->type == IN_U8 || field->type == IN_U16)) {
        ByteSpan bytes = br_array(&decoder->values, count, field->type == IN_U8 ? 1 : 2);
        text_truncate(&decoder->text, 0);
        if (field->type == IN_U8) {
            text_bytes(&decoder->text, bytes.data, bytes.size);
        } else {
            utf8_from_utf16(&decoder->text, bytes);
        }
        json_string(decoder->json, str_from(decoder->text.data));
        return;
    }
    ByteReader members = decoder->schema;
    skip_members(&decoder->schema, !count && field->type == IN_STRUCT ? field->out_type : 0);
    text_char(decoder->json, '[');
    for (size_t i = 0; i < count && is_going_well(decoder); i++) {
        decoder->schema = members;
        json_separate(decoder->json);
        add_value(decoder, field, depth);
    }
    text_char(decoder->json, ']');
}

static void add_members(Decoder *decoder, size_t count, unsigned depth) {
    decoder->failed |= depth > DEEPEST_STRUCT;
    text_char(decoder->json, '{');
    for (size_t i = 0; i < count && br_left(&decoder->schema) && is_going_well(decoder); i++) {
        Field field = read_field(&decoder->schema);
        json_key(decoder->json, field.name);
        if (field.shape == FIXED_ARRAY || field.shape == VARIABLE_ARRAY) {
            add_array(decoder, &field, depth);
        } else {
            add_value(decoder, &field, depth);
        }
    }
    text_char(decoder->json, '}');
}

bool trace_logging_fields(const EtlRecord *record, Text *json) {
    Decoder decoder = {.record = record, .values = br_from(record->payload), .json = json};
    decoder.json_limit = json->size + LARGEST_JSON;
    open_schema(record, &decoder.schema);
    add_members(&decoder, SIZE_MAX, 0);
    text_free(&decoder.text);
    return is_going_well(&decoder);
}
