/* File operations and disk I/O. A request's start and end share the address of its IRP. A file is known
 * by the object that a create opened, or by a key that is named when it is made, when it goes, or in the
 * rundown at the end. */
#include "trace/etl/import/importer.h"

/* Past this many open requests, ends are being lost: further ones get no duration. */
enum { MOST_OPEN_REQUESTS = 1 << 17, STATUS_IS_ERROR = 3 };

typedef struct {
    Row row; /* a disk request has only its stack */
    uint32_t tid;
    EtlFileEffect effect;
    uint64_t object;
} Request;

/* By whether an event is the Kernel-File provider's. */
typedef struct {
    bool starts, ends;
} FileEvents;

struct IoImport {
    FileEvents file_events[2];
    LaterValues later_names;
    IntMap key_paths, object_paths;
    IntMap file_requests, disk_requests; /* IRP to a Request that the map owns */
    IntMap disk_free_ns;                 /* when each disk last finished */
};

IoImport *io_import_new(void) {
    return NEW(IoImport);
}

void io_import_free(IoImport *io) {
    later_free(&io->later_names);
    int_map_free(&io->key_paths);
    int_map_free(&io->object_paths);
    int_map_free(&io->file_requests);
    int_map_free(&io->disk_requests);
    int_map_free(&io->disk_free_ns);
    free(io);
}

bool io_import_start(Importer *importer, Error *error) {
    return later_seal(&importer->io->later_names, error);
}

bool survey_file_name(Importer *importer, const EtlRecord *record) {
    EtlFileName name;
    if (!etl_read_file_name(record, &name)) {
        return false;
    }
    if (etl_phase(record, ETL_FILE_NAME) != ETL_BEGINS) {
        later_add(&importer->io->later_names, name.key, name.path);
    }
    return true;
}

bool convert_file_name(Importer *importer, const EtlRecord *record) {
    EtlFileName name;
    if (!etl_read_file_name(record, &name)) {
        return false;
    }
    IoImport *io = importer->io;
    EtlPhase phase = etl_phase(record, ETL_FILE_NAME);
    if (phase != ETL_BEGINS) {
        later_pass(&io->later_names, name.key);
    }
    if (phase == ETL_ENDS) {
        int_map_remove(&io->key_paths, name.key);
    } else {
        *int_map_slot(&io->key_paths, name.key) = (uintptr_t)dos_path(&importer->paths, name.path);
    }
    return true;
}

const char *import_file_path(Importer *importer, uint64_t key) {
    IoImport *io = importer->io;
    uint64_t known = int_map_get(&io->key_paths, key);
    return known ? (const char *)(uintptr_t)known
                 : dos_path(&importer->paths, later_peek(&io->later_names, key));
}

bool survey_file_event(Importer *importer, const EtlRecord *record) {
    FileEvents *events = &importer->io->file_events[record->form == ETL_FORM_EVENT];
    if (etl_kind(record) == ETL_FILE_OPERATION) {
        events->starts = true;
        return etl_read_file_operation(record, &(EtlFileOperation){0});
    }
    events->ends = true;
    return etl_read_file_result(record, &(EtlFileResult){0});
}

/* With both kinds of event on, each operation is there twice. */
static bool is_repeat(const IoImport *io, const EtlRecord *record) {
    return record->form == ETL_FORM_EVENT && io->file_events[false].starts;
}

static Request *take_request(IntMap *requests, uint64_t irp) {
    Request *request = (Request *)(uintptr_t)int_map_get(requests, irp);
    int_map_remove(requests, irp);
    return request;
}

static void add_file_row(Importer *importer, Request *request) {
    if (request) {
        import_add_row(importer, &request->row);
        free(request);
    }
}

static const char *operation_path(Importer *importer, const EtlFileOperation *operation) {
    IntMap *objects = &importer->io->object_paths;
    const char *path = dos_path(&importer->paths, operation->path);
    if (operation->effect == ETL_FILE_OPENS) {
        *int_map_slot(objects, operation->object) = (uintptr_t)path;
    }
    path = path ? path : (const char *)(uintptr_t)int_map_get(objects, operation->object);
    if (operation->effect == ETL_FILE_CLOSES) {
        int_map_remove(objects, operation->object);
    }
    return path ? path : import_file_path(importer, operation->key);
}

bool convert_file_operation(Importer *importer, const EtlRecord *record) {
    IoImport *io = importer->io;
    EtlFileOperation operation;
    if (is_repeat(io, record) || !etl_read_file_operation(record, &operation)) {
        return true;
    }
    const char *path = operation_path(importer, &operation);
    bool will_end =
        operation.effect != ETL_FILE_ANNOUNCES && io->file_events[record->form == ETL_FORM_EVENT].ends;
    if (will_end) {
        add_file_row(importer, take_request(&io->file_requests, operation.irp));
    }
    uint32_t tid = operation.tid || record->tid == ETL_NO_ID ? operation.tid : record->tid;
    const ImportThread *thread = import_wanted_thread(importer, tid, record->time_ns);
    if (!thread) {
        return true;
    }
    bool transfers = operation.effect == ETL_FILE_TRANSFERS;
    Request request = {.effect = operation.effect, .object = operation.object};
    request.row = (Row){.kind = ROW_FILE_IO, .stack = import_ticket(importer, thread, tid, record)};
    request.row.file_io = (TraceFileIo){.time_ns = record->time_ns,
                                        .bytes = transfers ? operation.size : TRACE_UNKNOWN,
                                        .offset = transfers ? (int64_t)operation.offset : TRACE_UNKNOWN,
                                        .duration_ns = TRACE_UNKNOWN,
                                        .status = TRACE_UNKNOWN,
                                        .thread = thread->id,
                                        .op = operation.name,
                                        .path = path};
    if (will_end && io->file_requests.count < MOST_OPEN_REQUESTS) {
        *int_map_slot(&io->file_requests, operation.irp) = (uintptr_t)memory_copy(&request, sizeof request);
    } else {
        import_add_row(importer, &request.row);
    }
    return true;
}

bool convert_file_result(Importer *importer, const EtlRecord *record) {
    IoImport *io = importer->io;
    EtlFileResult result;
    Request *request = !is_repeat(io, record) && etl_read_file_result(record, &result)
                           ? take_request(&io->file_requests, result.irp)
                           : NULL;
    if (request) {
        TraceFileIo *row = &request->row.file_io;
        bool failed = result.status >> 30 == STATUS_IS_ERROR;
        row->duration_ns = MAX(record->time_ns - row->time_ns, 0);
        row->status = result.status;
        if (request->effect == ETL_FILE_TRANSFERS) {
            row->bytes = failed ? 0 : (int64_t)MIN(result.extra, (uint64_t)row->bytes);
        } else if (request->effect == ETL_FILE_OPENS && failed) {
            int_map_remove(&io->object_paths, request->object);
        }
        add_file_row(importer, request);
    }
    return true;
}

static void drop_disk_request(Importer *importer, Request *request) {
    if (request) {
        joiner_cancel(&importer->joiner, request->row.stack);
        free(request);
    }
}

bool convert_disk_start(Importer *importer, const EtlRecord *record) {
    EtlDiskIo start;
    if (!etl_read_disk_start(record, &start)) {
        return false;
    }
    IntMap *requests = &importer->io->disk_requests;
    drop_disk_request(importer, take_request(requests, start.irp));
    if (requests->count < MOST_OPEN_REQUESTS) {
        Request *request = NEW(Request);
        request->tid = start.tid;
        uint32_t running = record->tid == ETL_NO_ID ? start.tid : record->tid;
        const ImportThread *thread = import_wanted_thread(importer, running, record->time_ns);
        request->row.stack = thread ? import_ticket(importer, thread, running, record) : 0;
        *int_map_slot(requests, start.irp) = (uintptr_t)request;
    }
    return true;
}

/* A disk serves one request at a time, so the rest of a duration was spent in its queue. */
static int64_t service_time(IoImport *io, uint32_t disk, int64_t end_ns, int64_t duration_ns) {
    const uint64_t *free_ns = int_map_find(&io->disk_free_ns, disk);
    int64_t service_ns = free_ns ? MIN(duration_ns, MAX(end_ns - (int64_t)*free_ns, 0)) : duration_ns;
    *int_map_slot(&io->disk_free_ns, disk) = (uint64_t)end_ns;
    return service_ns;
}

bool convert_disk_end(Importer *importer, const EtlRecord *record) {
    EtlDiskIo end;
    if (!etl_read_disk_end(record, &end)) {
        return false;
    }
    Request *request = take_request(&importer->io->disk_requests, end.irp);
    int64_t duration_ns = MAX(etl_duration_ns(record->file, (int64_t)end.duration), 0);
    int64_t service_ns = service_time(importer->io, end.disk, record->time_ns, duration_ns);
    uint32_t tid = end.tid != ETL_NO_ID ? end.tid : request ? request->tid : record->tid;
    const ImportThread *thread = import_wanted_thread(importer, tid, record->time_ns - duration_ns);
    if (!thread) {
        drop_disk_request(importer, request);
        return true;
    }
    Row row = {.kind = ROW_DISK_IO, .stack = request ? request->row.stack : 0};
    row.disk_io = (TraceDiskIo){.time_ns = record->time_ns - duration_ns,
                                .bytes = end.transfers ? end.size : TRACE_UNKNOWN,
                                .offset = end.transfers ? (int64_t)end.offset : TRACE_UNKNOWN,
                                .duration_ns = duration_ns,
                                .service_ns = service_ns,
                                .disk = end.disk,
                                .thread = thread->id,
                                .op = end.name,
                                .path = end.transfers ? import_file_path(importer, end.key) : NULL};
    import_add_row(importer, &row);
    free(request);
    return true;
}

void io_import_finish(Importer *importer) {
    const IntMap *files = &importer->io->file_requests;
    for (size_t i = 0; i < files->capacity; i++) {
        add_file_row(importer, files->entries[i].used ? (Request *)(uintptr_t)files->entries[i].value : NULL);
    }
    const IntMap *disks = &importer->io->disk_requests;
    for (size_t i = 0; i < disks->capacity; i++) {
        drop_disk_request(importer,
                          disks->entries[i].used ? (Request *)(uintptr_t)disks->entries[i].value : NULL);
    }
}
