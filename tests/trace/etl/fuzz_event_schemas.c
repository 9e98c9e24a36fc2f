/* Any bytes through each parser of event schemas, and then as the payload of the events that they describe.
 */
#include "base/json_reader.h"
#include "tests/support/fuzz.h"
#include "tests/trace/etl/sample_schemas.h"
#include "trace/etl/read/schema/formats.h"
#include "trace/etl/read/schema/values.h"

enum { MOST_DECODED = 8 };

static void decode_and_free(SchemaSet *set, ByteSpan bytes) {
    size_t decoded = 0;
    for (size_t i = 0; i < set->events.capacity && decoded < MOST_DECODED; i++) {
        if (set->events.entries[i].used) {
            Text json = {0};
            EtlRecord record = {.payload = bytes, .pointer_size = decoded++ % 2 ? 4 : 8};
            event_values((const EventSchema *)(uintptr_t)set->events.entries[i].value, &record, &json);
            if (!json_is_valid(text_str(&json))) {
                abort();
            }
            text_free(&json);
        }
    }
    schema_set_free(set);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ByteSpan bytes = span_of(data, size);
    Str text = {(const char *)data, size};
    SchemaSet sets[7] = {0};
    schema_read_xml(&sets[0], text, "fuzz.man", NULL);
    schema_read_notation(&sets[1], text);
    schema_read_compiled(&sets[2], bytes, sample_message_table());
    schema_read_compiled(&sets[3], sample_compiled_manifest(), bytes);
    schema_read_event_info(&sets[4], bytes);
    schema_read_map_info(&sets[4], sample_map_info());
    schema_read_event_info(&sets[5], sample_event_info());
    schema_read_map_info(&sets[5], bytes);
    schema_read_saved(&sets[6], bytes);
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        decode_and_free(&sets[i], bytes);
    }
    return 0;
}
