/* Hard faults, virtual allocations, and the memory of processes and of the machine. */
#include "trace/etl/import/importer.h"

bool convert_hard_fault(Importer *importer, const EtlRecord *record) {
    EtlHardFault fault;
    if (!etl_read_hard_fault(record, &fault)) {
        return false;
    }
    int64_t start_ns = MIN(etl_time_ns(record->file, fault.start_time), record->time_ns);
    const ImportThread *thread = import_wanted_thread(importer, fault.tid, start_ns);
    if (thread) {
        Row row = {.kind = ROW_MEMORY, .stack = import_ticket(importer, thread, fault.tid, record)};
        row.memory = (TraceMemory){.time_ns = start_ns,
                                   .bytes = fault.size,
                                   .duration_ns = record->time_ns - start_ns,
                                   .address = fault.address,
                                   .process = thread->process,
                                   .thread = thread->id,
                                   .kind = "hard_fault",
                                   .path = import_file_path(importer, fault.key)};
        import_add_row(importer, &row);
    }
    return true;
}

static Row memory_row(const EtlRecord *record, TraceId process, const char *kind, uint64_t bytes) {
    Row row = {.kind = ROW_MEMORY};
    row.memory =
        (TraceMemory){record->time_ns, (int64_t)bytes, TRACE_UNKNOWN, .process = process, .kind = kind};
    return row;
}

/* 0 if its rows at this time are not wanted. */
static TraceId wanted_process(Importer *importer, uint32_t pid, const EtlRecord *record) {
    if (!import_in_range(importer, record->time_ns)) {
        return 0;
    }
    TraceId known = trace_process_count(importer->writer);
    TraceId process = trace_process_at(importer->writer, pid, record->time_ns);
    if (process > known && !importer->keeps_all) {
        trace_omit_process(importer->writer, process);
    }
    return import_keeps(importer, process) ? process : 0;
}

bool convert_virtual_memory(Importer *importer, const EtlRecord *record) {
    enum { COMMIT = 0x1000, RESERVE = 0x2000, DECOMMIT = 0x4000, RELEASE = 0x8000 };
    EtlVirtualMemory change;
    if (!etl_read_virtual_memory(record, &change)) {
        return false;
    }
    const char *kind = change.flags & COMMIT     ? "commit"
                       : change.flags & RESERVE  ? "reserve"
                       : change.flags & RELEASE  ? "release"
                       : change.flags & DECOMMIT ? "decommit"
                                                 : NULL;
    TraceId process = kind ? wanted_process(importer, change.pid, record) : 0;
    if (process) {
        const ImportThread *thread = import_wanted_thread(importer, record->tid, record->time_ns);
        Row row = memory_row(record, process, kind, change.size);
        row.stack = thread ? import_ticket(importer, thread, record->tid, record) : 0;
        row.memory.thread = thread ? thread->id : 0;
        row.memory.address = change.base;
        import_add_row(importer, &row);
    }
    return true;
}

static void add_level(Importer *importer, const EtlRecord *record, TraceId process, const char *kind,
                      uint64_t bytes) {
    Row row = memory_row(record, process, kind, bytes);
    import_add_row(importer, &row);
}

bool convert_process_memory(Importer *importer, const EtlRecord *record) {
    EtlProcessMemory memory;
    if (!etl_read_process_memory(record, &memory)) {
        return false;
    }
    TraceId process = wanted_process(importer, memory.pid, record);
    if (process) {
        add_level(importer, record, process, "working_set", memory.working_set);
        add_level(importer, record, process, "private", memory.private_size);
        add_level(importer, record, process, "virtual", memory.virtual_size);
        add_level(importer, record, process, "peak_working_set", memory.peak_working_set);
        add_level(importer, record, process, "peak_private", memory.peak_private);
    }
    return true;
}

/* A count, then for each process its id and page counts, of which later versions have more. */
bool convert_working_sets(Importer *importer, const EtlRecord *record) {
    static const char *const kinds[] = {"working_set", "private", "virtual"};
    ByteReader reader = br_from(record->payload);
    uint32_t count = br_u32(&reader);
    size_t entry_size = count ? br_left(&reader) / count : 0;
    if (count && entry_size < 4 + COUNT_OF(kinds) * record->pointer_size) {
        return false;
    }
    while (count--) {
        ByteReader entry = br_record(&reader, entry_size);
        uint32_t pid = br_u32(&entry);
        TraceId process = pid == ETL_NO_ID ? 0 : wanted_process(importer, pid, record);
        for (size_t i = 0; process && i < COUNT_OF(kinds); i++) {
            add_level(importer, record, process, kinds[i], etl_pointer(&entry, record) * importer->page_size);
        }
    }
    return br_ok(&reader);
}

/* Page counts: zeroed, free, modified, two more, and the standby list of each priority. */
bool convert_machine_memory(Importer *importer, const EtlRecord *record) {
    ByteReader reader = br_from(record->payload);
    unsigned priorities = record->form == ETL_FORM_EVENT ? br_u8(&reader) : 8;
    uint64_t free_pages = etl_pointer(&reader, record);
    free_pages += etl_pointer(&reader, record);
    uint64_t modified = etl_pointer(&reader, record);
    br_skip(&reader, 2u * record->pointer_size);
    uint64_t standby = 0;
    while (priorities--) {
        standby += etl_pointer(&reader, record);
    }
    if (br_ok(&reader) && import_in_range(importer, record->time_ns)) {
        add_level(importer, record, 0, "machine_free", free_pages * importer->page_size);
        add_level(importer, record, 0, "machine_standby", standby * importer->page_size);
        add_level(importer, record, 0, "machine_modified", modified * importer->page_size);
    }
    return br_ok(&reader);
}
