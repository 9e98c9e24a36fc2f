#include "trace/etl/import/provider_counts.h"

#include "base/utf.h"
#include "trace/etl/read/trace_logging.h"

enum { MOST_KINDS = 100000 };

static uint64_t hash_guid(const EtlGuid *guid) {
    uint64_t halves[2];
    memcpy(halves, guid, sizeof halves);
    return hash_mix(halves[0], halves[1]);
}

static const char *find_name(const IntMap *names, uint64_t key) {
    return (const char *)(uintptr_t)int_map_get(names, key);
}

static void learn_name(ProviderCounts *counts, IntMap *names, uint64_t key, Str name) {
    name = str_trim(name);
    if (name.size && names->count < MOST_KINDS && !int_map_find(names, key)) {
        *int_map_slot(names, key) = (uintptr_t)arena_str(&counts->arena, name);
    }
}

static void add_described_text(Text *out, ByteSpan description, size_t offset_at) {
    ByteReader reader = br_at(description, offset_at);
    uint32_t offset = br_u32(&reader);
    reader = br_at(description, offset);
    ByteSpan text = offset ? etl_wide_string(&reader) : (ByteSpan){0};
    text_truncate(out, str_trim(text_str(out)).size);
    text_add(out, out->size && text.size ? "/" : "");
    utf8_from_utf16(out, text);
}

/* A merge adds a TRACE_EVENT_INFO for each kind of event. */
static void learn_from_description(ProviderCounts *counts, ByteSpan description) {
    enum { EVENT_ID_AT = 32, PROVIDER_NAME_AT = 52, TASK_NAME_AT = 68, OPCODE_NAME_AT = 72 };
    ByteReader reader = br_from(description);
    EtlGuid provider;
    br_copy(&reader, &provider, sizeof provider);
    reader = br_at(description, EVENT_ID_AT);
    uint64_t key = hash_guid(&provider);
    Text *text = &counts->text;
    text_truncate(text, 0);
    add_described_text(text, description, PROVIDER_NAME_AT);
    learn_name(counts, &counts->provider_names, key, text_str(text));
    text_truncate(text, 0);
    add_described_text(text, description, TASK_NAME_AT);
    add_described_text(text, description, OPCODE_NAME_AT);
    learn_name(counts, &counts->event_names, key + br_u16(&reader), text_str(text));
}

/* A .NET EventSource logs its XML manifest. */
static void learn_from_manifest(ProviderCounts *counts, const EtlRecord *record) {
    const Str opening = STR("<provider name=\"");
    Str rest = {(const char *)record->payload.data, MIN(record->payload.size, 1024)};
    while (rest.size && !str_starts_with(rest, opening)) {
        rest = str_slice(rest, 1, rest.size);
    }
    if (rest.size) {
        rest = str_slice(rest, opening.size, rest.size);
        learn_name(counts, &counts->provider_names, hash_guid(&record->provider), str_next(&rest, '"'));
    }
}

void provider_counts_add(ProviderCounts *counts, const EtlRecord *record, EtlKind kind) {
    uint64_t key = (uint64_t)record->form << 16 | record->id;
    key += record->form == ETL_FORM_KERNEL ? 0 : hash_guid(&record->provider);
    Str event = {0};
    if (kind == ETL_TRACE_LOGGING) {
        event = trace_logging_event(record);
        key += hash_bytes(event.data, event.size);
    } else if (kind == ETL_EVENT_DESCRIPTION) {
        learn_from_description(counts, record->payload);
    } else if (kind == ETL_MANIFEST) {
        learn_from_manifest(counts, record);
    }
    uint64_t index = int_map_get(&counts->index, key);
    if (index) {
        counts->counts.items[index - 1].records++;
    } else if (counts->counts.count == MOST_KINDS) {
        counts->beyond_limit++;
    } else {
        EtlRecord sample = {.form = record->form, .provider = record->provider, .id = record->id};
        vector_push(&counts->counts,
                    (ProviderCount){sample, event.size ? arena_str(&counts->arena, event) : NULL, 1});
        *int_map_slot(&counts->index, key) = counts->counts.count;
        learn_name(counts, &counts->provider_names, hash_guid(&record->provider),
                   trace_logging_provider(record));
    }
}

void provider_counts_name(const ProviderCounts *counts, const EtlRecord *record, Text *out) {
    const char *name = etl_provider_name(record);
    if (!name && record->form == ETL_FORM_KERNEL) {
        text_printf(out, "Kernel/0x%02x", record->id >> 8);
        return;
    }
    name = name ? name : find_name(&counts->provider_names, hash_guid(&record->provider));
    if (name) {
        text_add(out, name);
    } else {
        etl_guid_format(out, &record->provider);
    }
}

static void write_count(ProviderCounts *counts, const ProviderCount *count, TraceWriter *writer) {
    static const char *const labels[] = {
        [ETL_FORM_CLASSIC] = "type", [ETL_FORM_EVENT] = "id", [ETL_FORM_MESSAGE] = "message"};
    const EtlRecord *record = &count->sample;
    Text *id = &counts->text;
    text_truncate(id, 0);
    const char *event = count->event ? count->event : etl_event_name(record);
    if (!event && record->form == ETL_FORM_EVENT) {
        event = find_name(&counts->event_names, hash_guid(&record->provider) + record->id);
    }
    if (record->form == ETL_FORM_KERNEL) {
        text_printf(id, "kernel/0x%02x/%u", record->id >> 8, etl_opcode(record));
        event = event ? event : arena_printf(&counts->arena, "type %u", etl_opcode(record));
    } else {
        etl_guid_format(id, &record->provider);
        text_printf(id, "/%s=%u", labels[record->form], record->id);
        event = event ? event : arena_printf(&counts->arena, "%s %u", labels[record->form], record->id);
    }
    Text provider = {0};
    provider_counts_name(counts, record, &provider);
    trace_add_provider(writer, provider.data, event, id->data, count->records);
    text_free(&provider);
}

void provider_counts_write(ProviderCounts *counts, TraceWriter *writer) {
    for (size_t i = 0; i < counts->counts.count; i++) {
        write_count(counts, &counts->counts.items[i], writer);
    }
    if (counts->beyond_limit) {
        trace_add_provider(writer, "(all others)", NULL, NULL, counts->beyond_limit);
    }
}

void provider_counts_free(ProviderCounts *counts) {
    vector_free(&counts->counts);
    int_map_free(&counts->index);
    int_map_free(&counts->provider_names);
    int_map_free(&counts->event_names);
    arena_free(&counts->arena);
    text_free(&counts->text);
}
