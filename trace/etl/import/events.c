/* Events with named fields, marks and .NET exceptions. */
#include "base/utf.h"
#include "trace/etl/import/importer.h"
#include "trace/etl/read/schema/trace_logging.h"
#include "trace/etl/read/schema/values.h"

enum { MOST_KEPT_TEXT = 8 << 20 };

/* Gives the row a copy of the importer's text. */
static const char *own_text(Importer *importer, Row *row) {
    row->owned_size = importer->text.size + 1;
    row->owned_text = memory_copy(importer->text.data, row->owned_size);
    return row->owned_text;
}

/* What follows a text and its NUL. */
static const char *after(const char *text) {
    return text + strlen(text) + 1;
}

bool convert_exception(Importer *importer, const EtlRecord *record) {
    ImportThread *thread = import_wanted_thread(importer, record->tid, record->time_ns);
    if (thread) {
        ByteReader reader = br_from(record->version ? record->payload : (ByteSpan){0});
        import_wide(importer, etl_wide_string(&reader));
        text_char(&importer->text, '\0');
        utf8_from_utf16(&importer->text, etl_wide_string(&reader));
        Row row = {.kind = ROW_EXCEPTION, .stack = import_ticket(importer, thread, record->tid, record)};
        row.exception = (TraceException){.time_ns = record->time_ns, .thread = thread->id};
        row.exception.type = own_text(importer, &row);
        row.exception.message = after(row.exception.type);
        import_add_row(importer, &row);
    }
    return true;
}

void import_expect_managed_stack(Importer *importer, const EtlRecord *record) {
    ImportThread *thread = import_wanted_thread(importer, record->tid, record->time_ns);
    if (thread) {
        thread->managed_ns = record->time_ns;
    }
}

bool convert_managed_stack(Importer *importer, const EtlRecord *record) {
    ImportThread *thread = import_thread(importer, record->tid, record->time_ns);
    if (thread->managed_ns != TRACE_UNKNOWN) {
        ByteReader reader = br_at(record->payload, 8); /* the runtime's id, a count */
        joiner_add_own(&importer->joiner, import_thread_key(thread, record->tid, record->cpu),
                       thread->managed_ns, br_rest(&reader), record->pointer_size);
        thread->managed_ns = TRACE_UNKNOWN;
    }
    return true;
}

bool import_is_event(const EtlRecord *record, EtlKind kind) {
    switch (kind) {
    case ETL_NETWORK:
    case ETL_MARK:
        return true;
    case ETL_METHOD: /* a rundown lists every method of every library, only to name addresses */
        return etl_is_dotnet_runtime(record);
    case ETL_OTHER:
    case ETL_PROCESS:
    case ETL_THREAD:
    case ETL_IMAGE:
    case ETL_ASSEMBLY_MODULE:
    case ETL_EXCEPTION:
    case ETL_TRACE_LOGGING:
        return record->form == ETL_FORM_EVENT;
    default:
        return false;
    }
}

void survey_event(Importer *importer, const EtlRecord *record, EtlKind kind) {
    importer->has_events = true;
    if (kind != ETL_NETWORK) {
        survey_thread_owner(importer, record->pid, record->tid, record->time_ns);
    } else if (record->payload.size >= 4) {
        ByteReader reader = br_from(record->payload);
        trace_process_at(importer->writer, br_u32(&reader), record->time_ns);
    }
}

/* False if the event is not wanted. Packets are handled on whichever thread was running, so they belong to
 * the process that they name and to no thread. */
static bool find_owner(Importer *importer, const EtlRecord *record, EtlKind kind, Row *row) {
    if (kind == ETL_NETWORK) {
        ByteReader reader = br_from(record->payload);
        uint32_t pid = br_u32(&reader);
        row->event.process = br_ok(&reader) ? trace_process_at(importer->writer, pid, record->time_ns) : 0;
        return import_in_range(importer, record->time_ns) && import_keeps(importer, row->event.process);
    }
    const ImportThread *thread = import_wanted_thread(importer, record->tid, record->time_ns);
    if (thread) {
        row->event.thread = thread->id;
        row->stack = import_ticket(importer, thread, record->tid, record);
    }
    /* A mark speaks of the whole recording. */
    return thread || (kind == ETL_MARK && import_in_range(importer, record->time_ns));
}

static const EventSchema *find_schema(const Importer *importer, const EtlRecord *record, EtlKind kind) {
    static const EventField narrow = {.name = {"Message", 7}, .type = IN_TEXT};
    static const EventField wide = {.name = {"Message", 7}, .type = IN_WIDE_TEXT};
    static const EventSchema marks[] = {{"Mark", {&narrow, 1}, true}, {"Mark", {&wide, 1}, true}};
    static const EventSchema text = {"Message", {&wide, 1}, false};
    if (kind == ETL_MARK) {
        /* The tool that sets a mark chooses its encoding. Only UTF-16 has a NUL before its last byte. */
        ByteSpan bytes = record->payload;
        return &marks[bytes.size > 2 && bytes.size % 2 == 0 && !bytes.data[1]];
    }
    return record->is_text && record->form == ETL_FORM_EVENT ? &text
                                                             : schema_catalog_find(importer->schemas, record);
}

/* Appends the event's name, a NUL and its fields. The text starts with the provider. False if the event was
 * counted as not understood. */
static bool describe(Importer *importer, const EtlRecord *record, EtlKind kind, Text *text) {
    if (kind == ETL_TRACE_LOGGING) {
        text_append(text, trace_logging_event(record));
        text_char(text, '\0');
        bool is_whole = trace_logging_fields(record, text);
        importer->unread_events += !is_whole;
        return is_whole;
    }
    const EventSchema *schema = find_schema(importer, record, kind);
    if (!schema) {
        importer->schemaless_events++;
        str_map_slot(&importer->schemaless_providers, str_from(text->data))->value++;
    }
    if (schema && schema->name) {
        text_add(text, schema->name);
    } else {
        text_printf(text, "id %u", etl_event_id(record));
    }
    text_char(text, '\0');
    bool is_whole = event_values(schema ? schema : &(EventSchema){0}, record, text);
    importer->unread_events += !is_whole;
    return schema && is_whole;
}

/* Makes the importer's text the provider, the name, the fields and the activity, each ended by a NUL. */
static bool decode(Importer *importer, const EtlRecord *record, EtlKind kind) {
    Text *text = &importer->text;
    text_truncate(text, 0);
    provider_counts_name(&importer->providers, record, text);
    text_char(text, '\0');
    provider_counts_name(&importer->providers, record, text);
    text_char(text, '/');
    bool is_understood = describe(importer, record, kind, text);
    text_char(text, '\0');
    if (record->form == ETL_FORM_EVENT && !etl_guid_equal(&record->activity, &(EtlGuid){0})) {
        etl_guid_format(text, &record->activity);
    }
    return is_understood;
}

/* Of all that decode() depends on. */
static uint64_t hash_content(const EtlRecord *record) {
    bool has_header = record->form == ETL_FORM_EVENT;
    ByteSpan schema = etl_record_item(record, ETL_ITEM_SCHEMA);
    const uint64_t parts[] = {etl_guid_hash(etl_provider_guid(record)),
                              has_header ? etl_guid_hash(&record->activity) + record->is_text : 0,
                              (uint64_t)record->pid << 32 | (uint32_t)record->id << 16 |
                                  (uint32_t)record->version << 8 | record->pointer_size,
                              hash_bytes(schema.data, schema.size),
                              hash_bytes(record->payload.data, record->payload.size)};
    return hash_bytes(parts, sizeof parts);
}

/* Most events repeat an earlier one, so the first texts are kept for the rest of the import. */
static const char *find_text(Importer *importer, const EtlRecord *record, EtlKind kind, Row *row) {
    uint64_t hash = hash_content(record);
    const char *kept = (const char *)(uintptr_t)int_map_get(&importer->event_texts, hash);
    if (kept) {
        return kept;
    }
    if (!decode(importer, record, kind) || importer->event_texts_size > MOST_KEPT_TEXT) {
        return own_text(importer, row);
    }
    kept = arena_str(&importer->arena, text_str(&importer->text));
    importer->event_texts_size += importer->text.size;
    *int_map_slot(&importer->event_texts, hash) = (uintptr_t)kept;
    return kept;
}

void convert_event(Importer *importer, const EtlRecord *record, EtlKind kind) {
    Row row = {.kind = ROW_EVENT, .event = {.time_ns = record->time_ns}};
    if (!find_owner(importer, record, kind, &row)) {
        return;
    }
    TraceEvent *event = &row.event;
    event->provider = find_text(importer, record, kind, &row);
    event->name = after(event->provider);
    event->fields = str_from(after(event->name));
    const char *activity = event->fields.data + event->fields.size + 1;
    event->activity = *activity ? activity : NULL;
    event->is_in_no_call = !importer->options->zero_ns;
    event->id = etl_event_id(record);
    event->opcode = record->form == ETL_FORM_EVENT ? record->opcode : 0;
    import_add_row(importer, &row);
}
