/* A payload is the values of its fields, with no padding. */
#include "trace/etl/read/schema/values.h"

#include "base/json.h"
#include "base/utf.h"

enum { DEEPEST_STRUCT = 32, LARGEST_JSON = 1 << 20, IPV6_SIZE = 16 };

static const char hex_digits[] = "0123456789abcdef";

typedef struct {
    const EtlRecord *record;
    EventFields fields;
    ByteReader values;
    uint32_t *numbers; /* the last value of each field, for the counts and lengths that refer to it */
    Text *json;
    size_t json_limit;
    Text text;
    bool failed;
} Decoder;

static void add_hex_bytes(Text *text, ByteSpan bytes) {
    for (size_t i = 0; i < bytes.size; i++) {
        text_char(text, hex_digits[bytes.data[i] >> 4]);
        text_char(text, hex_digits[bytes.data[i] & 15]);
    }
}

/* Most events have several, and printf would take longer than all the rest. */
static void add_hex_number(Text *json, uint64_t value) {
    text_add(json, "\"0x");
    for (int shift = (63 - __builtin_clzll(value | 1)) / 4 * 4; shift >= 0; shift -= 4) {
        text_char(json, hex_digits[value >> shift & 15]);
    }
    text_char(json, '"');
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

static void add_ipv4(Text *text, const uint8_t *bytes) {
    text_printf(text, "%u.%u.%u.%u", bytes[0], bytes[1], bytes[2], bytes[3]);
}

/* As RFC 5952 spells it: the longest run of two or more zero groups becomes "::". */
static void add_ipv6(Text *text, const uint8_t *bytes) {
    enum { GROUPS = IPV6_SIZE / 2 };
    size_t gap = GROUPS, gap_size = 1;
    for (size_t i = 0, zeros = 0; i < GROUPS; i++) {
        zeros = bytes[2 * i] | bytes[2 * i + 1] ? 0 : zeros + 1;
        if (zeros > gap_size) {
            gap = i + 1 - zeros;
            gap_size = zeros;
        }
    }
    for (size_t i = 0; i < GROUPS; i++) {
        if (i == gap) {
            text_add(text, "::");
            i += gap_size - 1;
        } else {
            text_printf(text, "%s%x", i && i != gap + gap_size ? ":" : "",
                        (unsigned)(bytes[2 * i] << 8 | bytes[2 * i + 1]));
        }
    }
}

static void add_binary(Text *text, ByteSpan bytes, OutType out_type) {
    enum { FAMILY_IPV4 = 2, FAMILY_IPV6 = 23 };
    ByteReader address = br_from(bytes);
    unsigned family = out_type == OUT_SOCKET_ADDRESS ? br_u16(&address) : 0;
    unsigned port = __builtin_bswap16(br_u16(&address));
    if (out_type == OUT_IPV6 && bytes.size == IPV6_SIZE) {
        add_ipv6(text, bytes.data);
    } else if (family == FAMILY_IPV4 && bytes.size >= 8) {
        add_ipv4(text, bytes.data + 4);
        text_printf(text, ":%u", port);
    } else if (family == FAMILY_IPV6 && bytes.size >= 8 + IPV6_SIZE) {
        text_char(text, '[');
        add_ipv6(text, bytes.data + 8);
        br_skip(&address, 4 + IPV6_SIZE);
        uint32_t scope = br_u32(&address);
        if (scope) {
            text_printf(text, "%%%u", scope);
        }
        text_printf(text, "]:%u", port);
    } else {
        add_hex_bytes(text, bytes);
    }
}

static size_t read_extent(Decoder *decoder, Extent extent) {
    if (extent.kind == EXTENT_PREFIXED) {
        return br_u16(&decoder->values);
    }
    return extent.kind == EXTENT_IN_FIELD ? decoder->numbers[extent.value] : extent.value;
}

/* Text in a space of so many characters, which ends early at a NUL. */
static void add_characters(Decoder *decoder, size_t count, bool wide) {
    ByteSpan bytes = br_array(&decoder->values, count, wide ? 2 : 1);
    if (wide) {
        utf8_from_utf16(&decoder->text, bytes);
    } else {
        text_bytes(&decoder->text, bytes.data, bytes.size);
    }
    text_truncate(&decoder->text, strlen(text_cstr(&decoder->text)));
}

static void add_string(Decoder *decoder, const EventField *field) {
    ByteReader *values = &decoder->values;
    if (field->length.kind != EXTENT_NONE) {
        add_characters(decoder, read_extent(decoder, field->length), field->type == IN_WIDE_TEXT);
    } else if (field->type == IN_WIDE_TEXT) {
        decoder->failed |= br_left(values) < 2;
        utf8_from_utf16(&decoder->text, etl_wide_string(values));
    } else {
        /* Providers leave out the NUL of a text that comes last. */
        decoder->failed |= !br_left(values);
        ByteReader ahead = *values;
        size_t size = br_cstring(&ahead).size + 1;
        add_characters(decoder, br_ok(&ahead) ? size : br_left(values), false);
    }
}

/* False for a type that is not shown as text. */
static bool read_as_text(Decoder *decoder, const EventField *field) {
    ByteReader *values = &decoder->values;
    Text *text = &decoder->text;
    EtlGuid guid;
    switch (field->type) {
    case IN_WIDE_TEXT:
    case IN_TEXT:
        add_string(decoder, field);
        return true;
    case IN_COUNTED_WIDE_TEXT:
        utf8_from_utf16(text, br_bytes(values, br_u16(values)));
        return true;
    case IN_COUNTED_TEXT: {
        ByteSpan bytes = br_bytes(values, br_u16(values));
        text_bytes(text, bytes.data, bytes.size);
        return true;
    }
    case IN_BINARY: {
        bool is_address = field->out_type == OUT_IPV6 && field->length.kind == EXTENT_NONE;
        add_binary(text, br_bytes(values, is_address ? IPV6_SIZE : read_extent(decoder, field->length)),
                   field->out_type);
        return true;
    }
    case IN_COUNTED_BINARY:
        add_binary(text, br_bytes(values, br_u16(values)), field->out_type);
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

/* False if the map has no name for the value, or for any of its bits. */
static bool add_mapped(Text *text, const ValueMap *map, uint64_t value) {
    uint64_t unnamed = value;
    for (size_t i = 0; i < map->names.count && (unnamed || !text->size); i++) {
        uint64_t named = map->names.items[i].value;
        if (named == value || (map->is_bits && named & unnamed && (value & named) == named)) {
            text_add(text, text->size ? "|" : "");
            text_add(text, map->names.items[i].name);
            unnamed &= ~named;
        }
    }
    if (text->size && unnamed) {
        text_printf(text, "|0x%llx", (unsigned long long)unnamed);
    }
    return text->size;
}

static void add_integer(Decoder *decoder, const EventField *field, unsigned size, bool is_signed) {
    uint64_t value = 0;
    br_copy(&decoder->values, &value, size);
    decoder->numbers[field - decoder->fields.items] = (uint32_t)MIN(value, UINT32_MAX);
    unsigned unused_bits = 64 - 8 * size;
    Text *text = &decoder->text;
    if (field->map && add_mapped(text, field->map, value)) {
        json_string(decoder->json, text_str(text));
    } else if (field->type == IN_BOOL32 || field->out_type == OUT_BOOLEAN) {
        text_add(decoder->json, value ? "true" : "false");
    } else if ((field->type > IN_U64 && field->type != IN_SIZE) || field->out_type == OUT_HEX) {
        add_hex_number(decoder->json, value);
    } else if (field->out_type == OUT_CHARACTER && size <= 2) {
        utf8_from_utf16(text, span_of(&value, 2));
        json_string(decoder->json, text_str(text));
    } else if (field->out_type == OUT_IPV4 && size == 4) {
        add_ipv4(text, (const uint8_t *)&value);
        json_string(decoder->json, text_str(text));
    } else if (field->out_type == OUT_PORT && size == 2) {
        text_u64(decoder->json, __builtin_bswap16((uint16_t)value));
    } else if (is_signed) {
        text_i64(decoder->json, (int64_t)(value << unused_bits) >> unused_bits);
    } else {
        text_u64(decoder->json, value);
    }
}

static void add_scalar(Decoder *decoder, const EventField *field) {
    unsigned type = field->type;
    text_truncate(&decoder->text, 0);
    if (read_as_text(decoder, field)) {
        json_string(decoder->json, text_str(&decoder->text));
    } else if (type >= IN_I8 && type <= IN_U64) {
        add_integer(decoder, field, 1u << (type - IN_I8) / 2, (type - IN_I8) % 2 == 0);
    } else if (type == IN_BOOL32 || type == IN_HEX32) {
        add_integer(decoder, field, 4, false);
    } else if (type == IN_HEX64 || type == IN_POINTER || type == IN_SIZE) {
        add_integer(decoder, field, type == IN_HEX64 ? 8 : decoder->record->pointer_size, false);
    } else if (type == IN_FLOAT) {
        float value = 0;
        br_copy(&decoder->values, &value, sizeof value);
        json_float(decoder->json, value);
    } else if (type == IN_DOUBLE) {
        double value = 0;
        br_copy(&decoder->values, &value, sizeof value);
        json_double(decoder->json, value);
    } else if (type == IN_NOTHING) {
        text_add(decoder->json, "null");
    } else {
        decoder->failed = true;
    }
}

static bool is_going_well(Decoder *decoder) {
    decoder->failed |= !br_ok(&decoder->values) || decoder->json->size > decoder->json_limit;
    return !decoder->failed;
}

static void add_members(Decoder *decoder, size_t first, size_t count, unsigned depth);

static void add_value(Decoder *decoder, size_t index, unsigned depth) {
    const EventField *field = &decoder->fields.items[index];
    if (field->type == IN_STRUCT) {
        text_char(decoder->json, '{');
        add_members(decoder, index + 1, field->members, depth + 1);
        text_char(decoder->json, '}');
        return;
    }
    size_t start = decoder->json->size;
    ByteReader before = decoder->values;
    add_scalar(decoder, field);
    if (!is_going_well(decoder)) {
        decoder->values = before;
        text_truncate(decoder->json, start);
        text_add(decoder->json, "null");
    }
}

static void add_array(Decoder *decoder, size_t index, unsigned depth) {
    const EventField *field = &decoder->fields.items[index];
    size_t count = read_extent(decoder, field->count);
    if (field->out_type == OUT_CHARACTER && field->type >= IN_I8 && field->type <= IN_U16) {
        text_truncate(&decoder->text, 0);
        add_characters(decoder, count, field->type >= IN_I16);
        json_string(decoder->json, text_str(&decoder->text));
        return;
    }
    text_char(decoder->json, '[');
    for (size_t i = 0; i < count && is_going_well(decoder); i++) {
        json_separate(decoder->json);
        add_value(decoder, index, depth);
    }
    text_char(decoder->json, ']');
}

/* The index of the field after this one and its members. */
static size_t next_sibling(EventFields fields, size_t index) {
    for (size_t left = 1; left && index < fields.count; left--) {
        left += fields.items[index++].members;
    }
    return index;
}

static void add_members(Decoder *decoder, size_t first, size_t count, unsigned depth) {
    decoder->failed |= depth > DEEPEST_STRUCT;
    EventFields fields = decoder->fields;
    for (size_t i = first; count-- && i < fields.count && is_going_well(decoder);
         i = next_sibling(fields, i)) {
        json_key(decoder->json, fields.items[i].name);
        (fields.items[i].count.kind == EXTENT_NONE ? add_value : add_array)(decoder, i, depth);
    }
}

bool event_values(const EventSchema *schema, const EtlRecord *record, Text *json) {
    uint32_t numbers[MOST_FIELDS];
    memset(numbers, 0, schema->fields.count * sizeof *numbers);
    Decoder decoder = {.record = record,
                       .fields = schema->fields,
                       .values = br_from(record->payload),
                       .numbers = numbers,
                       .json = json,
                       .json_limit = json->size + LARGEST_JSON};
    text_char(json, '{');
    add_members(&decoder, 0, SIZE_MAX, 0);
    bool is_whole = is_going_well(&decoder);
    if (br_left(&decoder.values) && !schema->drops_rest) {
        json_key(json, STR("$bytes"));
        text_char(json, '"');
        add_hex_bytes(json, br_rest(&decoder.values));
        text_char(json, '"');
    }
    text_char(json, '}');
    text_free(&decoder.text);
    return is_whole;
}
