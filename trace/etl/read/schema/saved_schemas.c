/* The file is its signature and then entries. Each is a u32 kind, a u32 size, and that many bytes, which are
 * the payload of the record that merging would add. */
#include "trace/etl/read/schema/formats.h"

#define SIGNATURE STR("Sonde schemas\n")

enum { EVENT_INFO, MAP_INFO };

static void start_entry(Text *file, uint32_t kind, size_t size) {
    if (!file->size) {
        text_append(file, SIGNATURE);
    }
    const uint32_t head[] = {kind, (uint32_t)size};
    text_bytes(file, head, sizeof head);
}

void schema_save_event_info(Text *file, ByteSpan info) {
    start_entry(file, EVENT_INFO, info.size);
    text_bytes(file, info.data, info.size);
}

void schema_save_map_info(Text *file, const EtlGuid *provider, ByteSpan info) {
    start_entry(file, MAP_INFO, sizeof *provider + info.size);
    text_bytes(file, provider, sizeof *provider);
    text_bytes(file, info.data, info.size);
}

bool schema_read_saved(SchemaSet *set, ByteSpan file) {
    if (!str_starts_with((Str){(const char *)file.data, file.size}, SIGNATURE)) {
        return false;
    }
    for (ByteReader reader = br_at(file, SIGNATURE.size); br_left(&reader);) {
        uint32_t kind = br_u32(&reader);
        ByteSpan payload = br_bytes(&reader, br_u32(&reader));
        (kind == EVENT_INFO ? schema_read_event_info : schema_read_map_info)(set, payload);
    }
    return true;
}
