#include "trace/etl/import/provider_counts.h"

#include "trace/etl/read/schema/trace_logging.h"

enum { MOST_KINDS = 100000 };

static const char *find_name(const IntMap *names, uint64_t key) {
    return (const char *)(uintptr_t)int_map_get(names, key);
}

static void learn_name(ProviderCounts *counts, IntMap *names, uint64_t key, Str name) {
    name = str_trim(name);
    if (name.size && names->count < MOST_KINDS && !int_map_find(names, key)) {
        *int_map_slot(names, key) = (uintptr_t)arena_str(&counts->arena, name);
    }
}

void provider_counts_add(ProviderCounts *counts, const EtlRecord *record, EtlKind kind) {
    uint64_t key = (uint64_t)record->form << 16 | record->id;
    key += record->form == ETL_FORM_KERNEL ? 0 : etl_guid_hash(&record->provider);
    Str event = {0};
    if (kind == ETL_TRACE_LOGGING) {
        event = trace_logging_event(record);
        key += hash_bytes(event.data, event.size);
    }
    uint64_t index = int_map_get(&counts->index, key);
    if (index) {
        counts->counts.items[index - 1].records++;
    } else if (counts->counts.count == MOST_KINDS) {
        counts->beyond_limit++;
    } else {
        EtlRecord sample = {.form = record->form,
                            .provider = record->provider,
                            .id = record->id,
                            .version = record->version,
                            .pid = record->pid};
        vector_push(&counts->counts,
                    (ProviderCount){sample, event.size ? arena_str(&counts->arena, event) : NULL, 1});
        *int_map_slot(&counts->index, key) = counts->counts.count;
        learn_name(counts, &counts->provider_names, etl_guid_hash(&record->provider),
                   trace_logging_provider(record));
    }
}

void provider_counts_name(const ProviderCounts *counts, const EtlRecord *record, Text *out) {
    const char *name = etl_provider_name(record);
    if (!name && record->form == ETL_FORM_KERNEL) {
        text_printf(out, "Kernel/0x%02x", record->id >> 8);
        return;
    }
    name = name ? name : find_name(&counts->provider_names, etl_guid_hash(&record->provider));
    name = name ? name : schema_catalog_provider(counts->schemas, &record->provider);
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
    if (!event && (record->form == ETL_FORM_EVENT || record->form == ETL_FORM_KERNEL)) {
        const EventSchema *schema = schema_catalog_find(counts->schemas, record);
        event = schema ? schema->name : NULL;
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
    arena_free(&counts->arena);
    text_free(&counts->text);
}
