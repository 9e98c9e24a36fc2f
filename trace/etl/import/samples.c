/* Samples of the timer and of hardware counters, and last-branch records. */
#include "trace/etl/import/importer.h"

/* Windows' own defaults: 1 ms for the timer, in its unit of 100 ns. */
enum { TIMER = 0, DEFAULT_TIMER_INTERVAL = 10000, DEFAULT_COUNTER_INTERVAL = 65536 };
enum { SET_INTERVAL = 72, COLLECTION_END = 74 };

struct SampleImport {
    IntMap intervals, names; /* by source */
    bool guessed_timer, guessed_counter, saw_returns;
};

SampleImport *sample_import_new(void) {
    return NEW(SampleImport);
}

void sample_import_free(SampleImport *samples) {
    int_map_free(&samples->intervals);
    int_map_free(&samples->names);
    free(samples);
}

/* Samples before the first word of an interval, as in a circular file, have the one that it replaces. */
bool survey_interval(Importer *importer, const EtlRecord *record) {
    EtlInterval event;
    if (!etl_read_interval(record, &event)) {
        return false;
    }
    uint64_t *interval = int_map_slot(&importer->samples->intervals, event.source);
    if (!*interval) {
        *interval =
            etl_opcode(record) == SET_INTERVAL || !event.interval ? event.old_interval : event.interval;
    }
    if (event.name.size) {
        *int_map_slot(&importer->samples->names, event.source) =
            (uintptr_t)import_keep_wide(importer, event.name);
    }
    return true;
}

bool convert_interval(Importer *importer, const EtlRecord *record) {
    EtlInterval event;
    if (etl_read_interval(record, &event) && event.interval && etl_opcode(record) != COLLECTION_END) {
        *int_map_slot(&importer->samples->intervals, event.source) = event.interval;
    }
    return true;
}

static void add_with_stack(Importer *importer, Row *row, const ImportThread *thread, const EtlSample *sample,
                           const EtlRecord *record) {
    StackRequest request = import_stack_request(thread, sample->tid, record);
    request.leaf = sample->address;
    request.kernel_only &= sample->address >= importer->joiner.kernel_start;
    row->stack = joiner_request(&importer->joiner, &request);
    if (!importer->has_stacks) {
        joiner_close_thread(&importer->joiner, request.thread_key);
    }
    import_add_row(importer, row);
}

bool convert_sample(Importer *importer, const EtlRecord *record) {
    EtlSample sample;
    if (!etl_read_sample(record, &sample)) {
        return false;
    }
    bool is_idle = !sample.tid && !sample.in_interrupt;
    const ImportThread *thread = is_idle ? NULL : import_wanted_thread(importer, sample.tid, record->time_ns);
    if (thread) {
        int64_t interval = (int64_t)int_map_get(&importer->samples->intervals, TIMER);
        importer->samples->guessed_timer |= !interval;
        int64_t weight_ns = (interval ? interval : DEFAULT_TIMER_INTERVAL) * 100 * MAX(sample.count, 1);
        Row row = {.kind = ROW_SAMPLE,
                   .sample = {.time_ns = record->time_ns,
                              .weight_ns = weight_ns,
                              .thread = thread->id,
                              .cpu = record->cpu,
                              .has_cpu = true}};
        add_with_stack(importer, &row, thread, &sample, record);
    }
    return true;
}

static const char *source_name(Importer *importer, uint16_t source) {
    uint64_t *name = int_map_slot(&importer->samples->names, source);
    if (!*name) {
        *name = (uintptr_t)arena_printf(&importer->arena, "source %u", source);
    }
    return (const char *)(uintptr_t)*name;
}

bool convert_counter_sample(Importer *importer, const EtlRecord *record) {
    EtlSample sample;
    if (!etl_read_sample(record, &sample)) {
        return false;
    }
    const ImportThread *thread =
        sample.tid ? import_wanted_thread(importer, sample.tid, record->time_ns) : NULL;
    if (thread) {
        int64_t interval = (int64_t)int_map_get(&importer->samples->intervals, sample.count);
        importer->samples->guessed_counter |= !interval;
        Row row = {.kind = ROW_COUNTER};
        row.counter = (TraceCounter){.time_ns = record->time_ns,
                                     .value = interval ? interval : DEFAULT_COUNTER_INTERVAL,
                                     .thread = thread->id,
                                     .kind = "sample",
                                     .name = source_name(importer, sample.count)};
        add_with_stack(importer, &row, thread, &sample, record);
    }
    return true;
}

bool convert_last_branches(Importer *importer, const EtlRecord *record) {
    enum { NO_RETURNS = 0x20, CALL_STACK_MODE = 0x200 };
    EtlStackOwner owner;
    if (!etl_read_stack_owner(record, &owner)) {
        return false;
    }
    ByteReader reader = br_from(owner.rest);
    uint64_t filters = etl_pointer(&reader, record);
    int64_t time_ns = etl_time_ns(record->file, owner.owner_time);
    const ImportThread *thread = owner.tid ? import_wanted_thread(importer, owner.tid, time_ns) : NULL;
    importer->samples->saw_returns |= !(filters & (NO_RETURNS | CALL_STACK_MODE));
    while (thread && br_left(&reader) >= 3u * record->pointer_size) {
        uint64_t from = etl_pointer(&reader, record);
        uint64_t to = etl_pointer(&reader, record);
        etl_pointer(&reader, record);
        if (from && to) {
            /* A caller's address is looked up one byte earlier. */
            TraceId stack =
                trace_stack(importer->writer, thread->process, time_ns, (uint64_t[]){to, from + 1}, 2, 0);
            Row row = {.kind = ROW_COUNTER};
            row.counter = (TraceCounter){time_ns, 1, thread->id, stack, .kind = "branch", .name = "lbr"};
            import_add_row(importer, &row);
        }
    }
    return br_ok(&reader);
}

void sample_import_finish(Importer *importer) {
    const SampleImport *samples = importer->samples;
    if (samples->guessed_timer) {
        trace_add_note(importer->writer, "samples",
                       "the recording does not give its sampling interval, so each sample counts as Windows' "
                       "default of 1 ms.");
    }
    if (samples->guessed_counter) {
        trace_add_note(importer->writer, "counters",
                       "the recording does not give a counter's interval, so each of its samples counts as "
                       "Windows' default of 65,536 events.");
    }
    size_t counter_sources = samples->intervals.count - (int_map_find(&samples->intervals, TIMER) != NULL);
    if (counter_sources && !importer->kinds[ETL_COUNTER_SAMPLE]) {
        trace_add_note(importer->writer, "counters",
                       "hardware counters were to be sampled and gave no samples. Other software or a "
                       "hypervisor may be holding them, or their intervals are too long.");
    }
    if (samples->saw_returns) {
        trace_add_note(importer->writer, "counters",
                       "the last-branch records include returns, which then count as calls too.");
    }
}
