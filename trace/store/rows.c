/* The rows that stream straight to their tables, cell by cell in the order of schema.sql. */
#include "trace/store/writer_state.h"

void trace_add_probe(TraceWriter *writer, const TraceProbe *probe) {
    RowStream *row = &writer->tables[TABLE_PROBE];
    row_id(row, probe->id);
    row_str(row, writer_file_name(writer, probe->module));
    row_text(row, probe->function);
    row_number(row, probe->rva);
    row_text(row, probe->status);
    row_text(row, probe->reason);
    row_number(row, probe->calls);
    row_number(row, probe->total_ns);
    row_number(row, probe->self_ns);
    row_number(row, probe->min_ns);
    row_number(row, probe->max_ns);
    row_text(row, probe->histogram);
    row_number(row, probe->kept);
    row_number(row, probe->skipped);
    row_number(row, probe->lost);
    row_number(row, probe->inlined_sites);
    row_text(row, probe->folded_with);
    row_number(row, probe->overhead_ns);
    row_number(row, probe->self_overhead_ns);
    row_number(row, probe->own_overhead_ns);
    row_number(row, probe->cost_ns);
    row_number(row, probe->unmatched);
    row_number(row, probe->sum_ns ? probe->sum_ns : TRACE_UNKNOWN);
    row_number(row, probe->untimed);
    row_text(row, probe->module && strpbrk(probe->module, "/\\") ? probe->module : NULL);
    row_text(row, probe->active);
    row_number(row, probe->active ? probe->active_ns : TRACE_UNKNOWN);
    row_number(row, probe->covers_inlined ? probe->inlined_hits : TRACE_UNKNOWN);
    row_number(row, probe->only_counted);
    row_number(row, probe->sampled_error_ns ? probe->sampled_error_ns : TRACE_UNKNOWN);
    row_end(row);
}

TraceId trace_add_call(TraceWriter *writer, const TraceCall *call) {
    RowStream *row = &writer->tables[TABLE_CALL];
    row_null(row); /* the id is the row's number */
    row_id(row, call->probe);
    row_id(row, call->thread);
    row_number(row, call->start_ns);
    row_number(row, call->duration_ns);
    row_number(row, call->overhead_ns);
    row_number(row, call->outcome);
    row_id(row, call->parent);
    row_id(row, call->stack);
    row_str(row, call->fields);
    row_number(row, MAX(call->weight, 1));
    row_number(row, call->callees_ns);
    row_number(row, call->is_recursive);
    row_number(row, call->skips_callers);
    row_end(row);
    return ++writer->call_count;
}

void trace_add_sample(TraceWriter *writer, const TraceSample *sample) {
    RowStream *row = &writer->tables[TABLE_SAMPLE];
    row_number(row, sample->time_ns);
    row_id(row, sample->thread);
    row_number(row, sample->weight_ns);
    row_id(row, sample->stack);
    row_id(row, sample->stack_base);
    row_id(row, sample->call);
    row_number(row, sample->has_cpu ? sample->cpu : TRACE_UNKNOWN);
    row_end(row);
    sample_totals_add(&writer->sample_totals, sample, &writer->tables[TABLE_SAMPLE_TOTAL]);
}

void trace_add_wait(TraceWriter *writer, const TraceWait *wait) {
    writer->threads.all.items[wait->waker].is_waker = true;
    RowStream *row = &writer->tables[TABLE_WAIT];
    row_id(row, wait->thread);
    row_number(row, wait->start_ns);
    row_number(row, wait->duration_ns);
    row_number(row, wait->ready_ns);
    row_text(row, wait->reason);
    row_id(row, wait->stack);
    row_id(row, wait->waker);
    row_id(row, wait->waker_stack);
    row_number(row, wait->estimated);
    row_id(row, wait->stack_base);
    row_id(row, wait->call);
    row_id(row, wait->object);
    row_id(row, wait->holder);
    row_id(row, wait->is_unfinished);
    row_end(row);
}

void trace_add_event(TraceWriter *writer, const TraceEvent *event) {
    event_rows_add(&writer->events, event);
}

void trace_add_aggregate(TraceWriter *writer, const TraceAggregate *aggregate) {
    RowStream *row = &writer->tables[TABLE_AGGREGATE];
    row_text(row, aggregate->script);
    row_text(row, aggregate->name);
    row_text(row, aggregate->kind);
    row_text(row, aggregate->unit);
    row_str(row, aggregate->key);
    row_id(row, aggregate->stack);
    row_number(row, aggregate->count);
    row_real(row, aggregate->sum);
    row_real(row, aggregate->min);
    row_real(row, aggregate->max);
    row_text(row, aggregate->histogram);
    row_end(row);
}

void trace_add_file_io(TraceWriter *writer, const TraceFileIo *io) {
    RowStream *row = &writer->tables[TABLE_FILE_IO];
    row_number(row, io->time_ns);
    row_id(row, io->thread);
    row_text(row, io->op);
    row_id(row, writer_file(writer, io->path));
    row_number(row, io->bytes);
    row_number(row, io->offset);
    row_number(row, io->duration_ns);
    row_number(row, io->status);
    row_id(row, io->stack);
    row_id(row, io->call);
    row_end(row);
}

void trace_add_disk_io(TraceWriter *writer, const TraceDiskIo *io) {
    RowStream *row = &writer->tables[TABLE_DISK_IO];
    row_number(row, io->time_ns);
    row_id(row, io->thread);
    row_text(row, io->op);
    row_id(row, writer_file(writer, io->path));
    row_number(row, io->bytes);
    row_number(row, io->offset);
    row_number(row, io->duration_ns);
    row_number(row, io->service_ns);
    row_number(row, io->disk);
    row_id(row, io->stack);
    row_id(row, io->call);
    row_end(row);
}

void trace_add_counter(TraceWriter *writer, const TraceCounter *counter) {
    RowStream *row = &writer->tables[TABLE_COUNTER];
    row_number(row, counter->time_ns);
    row_id(row, counter->thread);
    row_text(row, counter->kind);
    row_text(row, counter->name);
    row_number(row, counter->value);
    row_id(row, counter->stack);
    row_id(row, counter->call);
    row_end(row);
}

void trace_add_memory(TraceWriter *writer, const TraceMemory *memory) {
    RowStream *row = &writer->tables[TABLE_MEMORY];
    row_number(row, memory->time_ns);
    row_id(row, memory->process);
    row_id(row, memory->thread);
    row_text(row, memory->kind);
    row_number(row, memory->bytes);
    row_id(row, memory->address);
    row_id(row, writer_file(writer, memory->path));
    row_number(row, memory->duration_ns);
    row_id(row, memory->stack);
    row_id(row, memory->call);
    row_end(row);
}

void trace_add_exception(TraceWriter *writer, const TraceException *exception) {
    RowStream *row = &writer->tables[TABLE_EXCEPTION];
    row_number(row, exception->time_ns);
    row_id(row, exception->thread);
    row_text(row, exception->type);
    row_text(row, exception->message);
    row_id(row, exception->stack);
    row_id(row, exception->call);
    row_end(row);
}

void trace_add_provider(TraceWriter *writer, const char *provider, const char *event, const char *id,
                        uint64_t records) {
    RowStream *row = &writer->tables[TABLE_PROVIDER];
    row_text(row, provider);
    row_text(row, event);
    row_number(row, (int64_t)records);
    row_text(row, id);
    row_end(row);
}
