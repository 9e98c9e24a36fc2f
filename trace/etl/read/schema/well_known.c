/* The notation of well_known.txt, which its first lines describe. */
#include "base/units.h"
#include "trace/etl/read/schema/formats.h"

static Str next_word(Str *rest) {
    *rest = str_trim(*rest);
    Str word = {rest->data, 0};
    while (word.size < rest->size && (unsigned char)rest->data[word.size] > ' ') {
        word.size++;
    }
    *rest = str_slice(*rest, MAX(word.size, 1), rest->size);
    return word;
}

static bool read_map(SchemaSet *set, const EtlGuid *provider, Str rest, bool is_bits) {
    ValueMap *map = schema_map(set, provider, schema_text(set, next_word(&rest)));
    if (!map) {
        return false;
    }
    map->is_bits = is_bits;
    uint64_t place = 0;
    for (Str word = next_word(&rest); word.size; word = next_word(&rest), place++) {
        if (!str_equal(word, STR("-"))) {
            schema_name_value(set, map, (uint32_t)(is_bits ? UINT64_C(1) << place % 32 : place),
                              schema_text(set, word));
        }
    }
    return true;
}

static bool set_type(EventField *field, Str name) {
    static const struct {
        const char *name;
        InType type;
        OutType out_type;
    } types[] = {
        {"", IN_U32, OUT_PLAIN},        {"u8", IN_U8, OUT_PLAIN},       {"u16", IN_U16, OUT_PLAIN},
        {"u64", IN_U64, OUT_PLAIN},     {"i32", IN_I32, OUT_PLAIN},     {"x32", IN_HEX32, OUT_PLAIN},
        {"x64", IN_HEX64, OUT_PLAIN},   {"ptr", IN_POINTER, OUT_PLAIN}, {"f64", IN_DOUBLE, OUT_PLAIN},
        {"bool", IN_BOOL32, OUT_PLAIN}, {"w", IN_WIDE_TEXT, OUT_PLAIN}, {"s", IN_TEXT, OUT_PLAIN},
        {"guid", IN_GUID, OUT_PLAIN},   {"sid", IN_SID, OUT_PLAIN},     {"time", IN_FILE_TIME, OUT_PLAIN},
        {"port", IN_U16, OUT_PORT},     {"ip4", IN_U32, OUT_IPV4},      {"ip6", IN_BINARY, OUT_IPV6},
        {"size", IN_SIZE, OUT_PLAIN},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (str_equal(name, str_from(types[i].name))) {
            field->type = types[i].type;
            field->out_type = types[i].out_type;
            return true;
        }
    }
    uint64_t members = 0;
    bool is_struct = str_starts_with(name, STR("struct")) &&
                     parse_u64(str_slice(name, strlen("struct"), name.size), &members);
    field->type = IN_STRUCT;
    field->members = (uint16_t)members;
    return is_struct;
}

static bool read_field(SchemaSet *set, const EtlGuid *provider, Str word) {
    Str counted = str_next(&word, '=');
    Str typed = str_next(&counted, '*');
    EventField field = {.name = str_from(schema_text(set, str_next(&typed, ':'))),
                        .map = schema_map(set, provider, schema_text(set, word))};
    bool ok = set_type(&field, typed) && (!counted.size || schema_extent(set, counted, &field.count));
    schema_add_field(set, field);
    return ok;
}

/* `events` is "ID=NAME,ID=NAME...". They get the fields so far. */
static bool add_version(SchemaSet *set, const EtlGuid *provider, Str events, uint64_t version,
                        bool drops_rest) {
    EventSchema schema = {.fields = schema_take_fields(set), .drops_rest = drops_rest};
    set->open_fields.count = schema.fields.count;
    while (events.size) {
        Str name = str_trim(str_next(&events, ','));
        uint64_t id = 0;
        if (!parse_u64(str_next(&name, '='), &id)) {
            return false;
        }
        schema.name = schema_text(set, name);
        schema_add_event(set, provider, (unsigned)id, (unsigned)version, schema);
    }
    return true;
}

static bool read_events(SchemaSet *set, const EtlGuid *provider, Str events, Str rest) {
    while (rest.size && str_ends_with(events, STR(","))) {
        Str more = next_word(&rest);
        events.size = more.size ? (size_t)(more.data + more.size - events.data) : events.size;
    }
    uint64_t version = 0;
    bool ok = true, drops_rest = false, has_started = false;
    for (Str word = next_word(&rest); ok && word.size; word = next_word(&rest), has_started = true) {
        if (word.data[0] == '@') {
            ok = (!has_started || add_version(set, provider, events, version, drops_rest)) &&
                 parse_u64(str_slice(word, 1, word.size), &version);
        } else if (str_equal(word, STR("..."))) {
            drops_rest = true;
        } else {
            ok = read_field(set, provider, word);
        }
    }
    ok = ok && add_version(set, provider, events, version, drops_rest);
    set->open_fields.count = 0;
    return ok;
}

/* A line, with the indented ones that continue it. */
static Str next_entry(Str *text) {
    Str entry = str_next(text, '\n');
    while (str_starts_with(*text, STR(" "))) {
        entry.size += 1 + str_next(text, '\n').size;
    }
    return entry;
}

bool schema_read_notation(SchemaSet *set, Str text) {
    EtlGuid provider = {0};
    bool ok = true;
    while (ok && text.size) {
        Str rest = next_entry(&text);
        Str first = next_word(&rest);
        if (etl_guid_parse(first, &provider)) {
            schema_name_provider(set, &provider, schema_text(set, rest));
        } else if (str_equal(first, STR("values")) || str_equal(first, STR("bits"))) {
            ok = read_map(set, &provider, rest, first.data[0] == 'b');
        } else if (first.size && first.data[0] != '#') {
            ok = read_events(set, &provider, first, rest);
        }
    }
    return ok;
}
