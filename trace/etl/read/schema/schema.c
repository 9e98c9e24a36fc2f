#include "trace/etl/read/schema/schema.h"

#include "base/units.h"
#include "base/utf.h"

enum { MOST_PARTS = 1 << 20 };

const char *schema_text(SchemaSet *set, Str text) {
    text = str_trim(str_slice(text, 0, LONGEST_SCHEMA_NAME));
    return text.size ? str_map_slot(&set->texts, text)->key.data : NULL;
}

const char *schema_wide_text(SchemaSet *set, ByteSpan bytes, uint64_t offset) {
    ByteReader reader = br_at(bytes, offset);
    reader = br_record(&reader, offset ? MIN(br_left(&reader), (size_t)2 * LONGEST_SCHEMA_NAME) : 0);
    Text text = {0};
    utf8_from_utf16(&text, etl_wide_string(&reader));
    const char *kept = schema_text(set, text_str(&text));
    text_free(&text);
    return kept;
}

void schema_name_provider(SchemaSet *set, const EtlGuid *provider, const char *name) {
    if (name && !schema_provider_name(set, provider)) {
        *int_map_slot(&set->providers, etl_guid_hash(provider)) = (uintptr_t)name;
    }
}

const char *schema_provider_name(const SchemaSet *set, const EtlGuid *provider) {
    return (const char *)(uintptr_t)int_map_get(&set->providers, etl_guid_hash(provider));
}

ValueMap *schema_map(SchemaSet *set, const EtlGuid *provider, const char *name) {
    if (!name) {
        return NULL;
    }
    const uint64_t key[] = {etl_guid_hash(provider), hash_bytes(name, strlen(name))};
    uint64_t *map = &str_map_slot(&set->maps, (Str){(const char *)key, sizeof key})->value;
    *map = *map ? *map : (uintptr_t)ARENA_NEW(&set->arena, ValueMap);
    return (ValueMap *)(uintptr_t)*map;
}

void schema_name_value(SchemaSet *set, ValueMap *map, uint32_t value, const char *name) {
    if (map && name && map->names.count < MOST_MAP_NAMES && set->parts++ < MOST_PARTS) {
        vector_push(&map->names, (ValueName){value, name});
    }
}

void schema_add_field(SchemaSet *set, EventField field) {
    if (set->open_fields.count < MOST_FIELDS && set->parts++ < MOST_PARTS) {
        vector_push(&set->open_fields, field);
    }
}

bool schema_extent(const SchemaSet *set, Str text, Extent *extent) {
    uint64_t number = 0;
    if (parse_u64(text, &number)) {
        *extent = (Extent){EXTENT_FIXED, (uint16_t)number};
        return number <= UINT16_MAX;
    }
    for (size_t i = set->open_fields.count; i--;) {
        if (str_equal(set->open_fields.items[i].name, text)) {
            *extent = (Extent){EXTENT_IN_FIELD, (uint16_t)i};
            return true;
        }
    }
    return false;
}

EventFields schema_take_fields(SchemaSet *set) {
    size_t count = set->open_fields.count;
    set->open_fields.count = 0;
    return (EventFields){
        count ? arena_copy(&set->arena, set->open_fields.items, count * sizeof(EventField)) : NULL, count};
}

/* `places` has, for each field of the table, its place in the list from 1. */
static bool move_extent(Extent *extent, const uint16_t *places) {
    if (extent->kind != EXTENT_IN_FIELD) {
        return true;
    }
    uint16_t place = extent->value < MOST_FIELDS ? places[extent->value] : 0;
    extent->value = place ? place - 1 : 0;
    return place;
}

static void add_from_table(SchemaSet *set, EventField field, size_t index, uint16_t *places) {
    bool has_count = move_extent(&field.count, places);
    bool has_length = move_extent(&field.length, places);
    field.type = has_count && has_length ? field.type : IN_UNKNOWN;
    schema_add_field(set, field);
    places[index] = (uint16_t)set->open_fields.count;
}

EventFields schema_fields_from_table(SchemaSet *set, const TableField *table, size_t count,
                                     size_t top_count) {
    uint16_t places[MOST_FIELDS] = {0};
    for (size_t i = 0; i < MIN(top_count, count) && set->open_fields.count < MOST_FIELDS; i++) {
        EventField field = table[i].field;
        size_t first = table[i].first_member;
        if (field.members && first + field.members > count) {
            field = (EventField){.name = field.name, .type = IN_UNKNOWN};
        }
        add_from_table(set, field, i, places);
        for (size_t member = first; member < first + field.members; member++) {
            EventField inner = table[member].field;
            /* A manifest's structs do not nest. */
            add_from_table(
                set, inner.type == IN_STRUCT ? (EventField){.name = inner.name, .type = IN_UNKNOWN} : inner,
                member, places);
        }
    }
    return schema_take_fields(set);
}

void schema_set_tdh_types(EventField *field, unsigned in_type, unsigned out_type) {
    static const OutType shown[] = {
        [1] = OUT_CHARACTER, [13] = OUT_BOOLEAN, [16] = OUT_HEX,  [17] = OUT_HEX,  [18] = OUT_HEX,
        [19] = OUT_HEX,      [22] = OUT_PORT,    [23] = OUT_IPV4, [24] = OUT_IPV6, [25] = OUT_SOCKET_ADDRESS};
    field->type = in_type < IN_UNKNOWN && in_type != IN_STRUCT ? (InType)in_type : IN_UNKNOWN;
    field->out_type = out_type < COUNT_OF(shown) ? shown[out_type] : OUT_PLAIN;
}

const char *schema_event_name(SchemaSet *set, const char *task, unsigned opcode, const char *opcode_name) {
    /* The opcodes that all providers share. A recording may have their names in another language. */
    static const char *const common[] = {NULL,        "Start", "Stop",   "DCStart", "DCStop",
                                         "Extension", "Reply", "Resume", "Suspend", "Send"};
    enum { RECEIVE = 240 };
    opcode_name = opcode < COUNT_OF(common) ? common[opcode] : opcode == RECEIVE ? "Receive" : opcode_name;
    if (!task || !opcode_name) {
        return task || opcode < COUNT_OF(common) ? task : opcode_name;
    }
    return arena_printf(&set->arena, "%s/%s", task, opcode_name);
}

static uint64_t event_key(const EtlGuid *provider, unsigned id, unsigned version) {
    return hash_mix(etl_guid_hash(provider), (uint64_t)version << 32 | id);
}

void schema_add_event(SchemaSet *set, const EtlGuid *provider, unsigned id, unsigned version,
                      EventSchema schema) {
    uint64_t *slot = int_map_slot(&set->events, event_key(provider, id, version));
    *slot = *slot ? *slot : (uintptr_t)arena_copy(&set->arena, &schema, sizeof schema);
}

const EventSchema *schema_find(const SchemaSet *set, const EtlGuid *provider, unsigned id, unsigned version) {
    return (const EventSchema *)(uintptr_t)int_map_get(&set->events, event_key(provider, id, version));
}

void schema_set_free(SchemaSet *set) {
    for (size_t i = 0; i < set->maps.capacity; i++) {
        if (set->maps.entries[i].key.data) {
            ValueMap *map = (ValueMap *)(uintptr_t)set->maps.entries[i].value;
            vector_free(&map->names);
        }
    }
    int_map_free(&set->events);
    int_map_free(&set->providers);
    str_map_free(&set->maps);
    str_map_free(&set->texts);
    vector_free(&set->open_fields);
    arena_free(&set->arena);
}
