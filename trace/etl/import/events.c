/* Events that carry text: .NET exceptions and TraceLogging. */
#include "base/utf.h"
#include "trace/etl/import/importer.h"
#include "trace/etl/read/trace_logging.h"

/* Gives the row the importer's text, and returns the part after the NUL at `split`. */
static const char *own_text(Importer *importer, Row *row, size_t split) {
    row->owned_size = importer->text.size + 1;
    row->owned_text = memory_copy(importer->text.data, row->owned_size);
    return row->owned_text + split + 1;
}

bool convert_exception(Importer *importer, const EtlRecord *record) {
    ImportThread *thread = import_wanted_thread(importer, record->tid, record->time_ns);
    if (thread) {
        ByteReader reader = br_from(record->version ? record->payload : (ByteSpan){0});
        size_t split = strlen(import_wide(importer, etl_wide_string(&reader)));
        text_char(&importer->text, '\0');
        utf8_from_utf16(&importer->text, etl_wide_string(&reader));
        Row row = {.kind = ROW_EXCEPTION, .stack = import_ticket(importer, thread, record->tid, record)};
        row.exception = (TraceException){.time_ns = record->time_ns, .thread = thread->id};
        row.exception.message = own_text(importer, &row, split);
        row.exception.type = row.owned_text;
        thread->exception_ns = record->time_ns;
        import_add_row(importer, &row);
    }
    return true;
}

void import_forget_exception(Importer *importer, const EtlRecord *record) {
    ImportThread *thread = import_wanted_thread(importer, record->tid, record->time_ns);
    if (thread) {
        thread->exception_ns = TRACE_UNKNOWN;
    }
}

bool convert_managed_stack(Importer *importer, const EtlRecord *record) {
    ImportThread *thread =
        importer->kinds[ETL_EXCEPTION] ? import_thread(importer, record->tid, record->time_ns) : NULL;
    if (thread && thread->exception_ns != TRACE_UNKNOWN) {
        ByteReader reader = br_at(record->payload, 8); /* the runtime's id, a count */
        joiner_add_own(&importer->joiner, import_thread_key(thread, record->tid, record->cpu),
                       thread->exception_ns, br_rest(&reader), record->pointer_size);
        thread->exception_ns = TRACE_UNKNOWN;
    }
    return true;
}

bool convert_trace_logging(Importer *importer, const EtlRecord *record) {
    const ImportThread *thread = import_wanted_thread(importer, record->tid, record->time_ns);
    if (thread) {
        Text *text = &importer->text;
        text_truncate(text, 0);
        provider_counts_name(&importer->providers, record, text);
        text_char(text, '/');
        text_append(text, trace_logging_event(record));
        size_t split = text->size;
        text_char(text, '\0');
        importer->unread_events += !trace_logging_fields(record, text);
        Row row = {.kind = ROW_EVENT, .stack = import_ticket(importer, thread, record->tid, record)};
        row.event = (TraceEvent){.time_ns = record->time_ns, .thread = thread->id};
        row.event.fields = str_from(own_text(importer, &row, split));
        row.event.name = row.owned_text;
        import_add_row(importer, &row);
    }
    return true;
}
