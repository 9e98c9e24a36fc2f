#include "trace/etl/read/payloads.h"

#include "trace/etl/read/kinds.h"

static void skip_pointers(ByteReader *reader, const EtlRecord *record, size_t count) {
    br_skip(reader, count * record->pointer_size);
}

/* Two pointers and a SID, or one zero u32 where there is no user. */
static void skip_user(ByteReader *reader, const EtlRecord *record) {
    ByteReader sid = *reader;
    skip_pointers(&sid, record, 2);
    uint8_t revision = br_u8(&sid);
    br_skip(&sid, 6u + 4u * br_u8(&sid));
    if (br_u32(reader) != 0 || (revision == 1 && br_ok(&sid))) {
        *reader = sid;
    }
}

/* Windows 10 put sequence numbers and the token's facts between the older fields. */
static bool read_kernel_process(const EtlRecord *record, EtlProcess *process) {
    static const uint8_t first_with_sequence[] = {[ETL_BEGINS] = 3, [ETL_ENDS] = 2, [ETL_LISTED] = 1};
    EtlPhase phase = etl_phase(record, ETL_PROCESS);
    bool has_sequence = record->version >= first_with_sequence[phase];
    ByteReader reader = br_from(record->payload);
    process->pid = br_u32(&reader);
    br_skip(&reader, has_sequence ? 16 : 8); /* when it was created */
    if (phase == ETL_ENDS) {
        br_skip(&reader, 8);
        process->exit_code = br_u32(&reader);
        return br_ok(&reader);
    }
    process->parent_pid = br_u32(&reader);
    if (has_sequence) {
        br_skip(&reader, 25); /* up to the count of parts in a SID */
        br_skip(&reader, 6u + 4u * br_u8(&reader));
    } else {
        br_skip(&reader, phase == ETL_BEGINS && record->version == 0 ? 4 : 8); /* session, flags */
    }
    process->path = etl_wide_string(&reader);
    return br_ok(&reader);
}

bool etl_read_process(const EtlRecord *record, EtlProcess *process) {
    *process = (EtlProcess){0};
    if (record->form == ETL_FORM_EVENT) {
        return read_kernel_process(record, process);
    }
    ByteReader reader = br_from(record->payload);
    skip_pointers(&reader, record, 1);
    process->pid = br_u32(&reader);
    process->parent_pid = br_u32(&reader);
    br_skip(&reader, 4); /* session */
    process->exit_code = br_u32(&reader);
    skip_pointers(&reader, record, record->version >= 3);
    br_skip(&reader, record->version >= 4 ? 4 : 0);
    skip_user(&reader, record);
    process->name = br_cstring(&reader);
    process->command_line = etl_wide_string(&reader);
    return br_ok(&reader) && record->version >= 1;
}

bool etl_read_thread(const EtlRecord *record, EtlThread *thread) {
    ByteReader reader = br_from(record->payload);
    thread->pid = br_u32(&reader);
    thread->tid = br_u32(&reader);
    bool has_ids = br_ok(&reader), is_event = record->form == ETL_FORM_EVENT;
    skip_pointers(&reader, record, 6);
    thread->kernel_only =
        !etl_pointer(&reader, record) && br_ok(&reader) && (record->version >= 2 || is_event); /* its TEB */
    br_skip(&reader, 8);
    thread->name = is_event ? (ByteSpan){0} : etl_wide_string(&reader);
    return has_ids;
}

bool etl_read_image(const EtlRecord *record, EtlImage *image) {
    ByteReader reader = br_from(record->payload);
    *image = (EtlImage){.base = etl_pointer(&reader, record)};
    bool is_event = record->form == ETL_FORM_EVENT, is_oldest = record->version == 0 && !is_event;
    image->size = is_oldest ? br_u32(&reader) : etl_pointer(&reader, record);
    image->pid = is_oldest ? record->pid : br_u32(&reader);
    if (record->version >= 2 || is_event) {
        image->checksum = br_u32(&reader);
        image->timestamp = br_u32(&reader);
        br_skip(&reader, record->pointer_size + (is_event ? 0u : 20u));
    }
    image->path = etl_wide_string(&reader);
    return br_ok(&reader);
}

bool etl_read_sample(const EtlRecord *record, EtlSample *sample) {
    ByteReader reader = br_from(record->payload);
    sample->address = etl_pointer(&reader, record);
    sample->tid = br_u32(&reader);
    sample->count = br_u16(&reader);
    sample->in_interrupt = br_u8(&reader) & 3;
    return br_ok(&reader);
}

bool etl_read_interval(const EtlRecord *record, EtlInterval *interval) {
    ByteReader reader = br_from(record->payload);
    interval->source = br_u32(&reader);
    interval->interval = br_u32(&reader);
    interval->old_interval = br_u32(&reader);
    interval->name = etl_wide_string(&reader);
    return br_ok(&reader);
}

bool etl_read_stack_owner(const EtlRecord *record, EtlStackOwner *owner) {
    ByteReader reader = br_from(record->payload);
    owner->owner_time = br_u64(&reader);
    owner->pid = br_u32(&reader);
    owner->tid = br_u32(&reader);
    owner->rest = br_rest(&reader);
    return br_ok(&reader);
}

bool etl_read_switch(const EtlRecord *record, EtlSwitch *change) {
    ByteReader reader = br_from(record->payload);
    change->new_tid = br_u32(&reader);
    change->old_tid = br_u32(&reader);
    br_skip(&reader, 4); /* priorities, idle state */
    change->wait_reason = br_u8(&reader);
    br_skip(&reader, 1);
    change->old_state = br_u8(&reader);
    return br_ok(&reader) && record->version >= 2;
}

bool etl_read_ready(const EtlRecord *record, EtlReady *ready) {
    ByteReader reader = br_from(record->payload);
    ready->tid = br_u32(&reader);
    br_skip(&reader, 2);
    ready->from_dpc = br_u8(&reader) & 1;
    return br_ok(&reader);
}

bool etl_read_file_name(const EtlRecord *record, EtlFileName *name) {
    ByteReader reader = br_from(record->payload);
    name->key = etl_pointer(&reader, record);
    name->path = etl_wide_string(&reader);
    return br_ok(&reader);
}

typedef enum { SHAPE_CREATE, SHAPE_PLAIN, SHAPE_TRANSFER, SHAPE_INFO, SHAPE_INFO_AND_PATH } FileShape;

static const struct {
    uint8_t opcode, event_id; /* classic, and the Kernel-File provider's */
    FileShape shape;
    EtlFileEffect effect;
    const char *name;
} file_operations[] = {
    {67, 15, SHAPE_TRANSFER, ETL_FILE_TRANSFERS, "read"},
    {68, 16, SHAPE_TRANSFER, ETL_FILE_TRANSFERS, "write"},
    {64, 12, SHAPE_CREATE, ETL_FILE_OPENS, "create"},
    {65, 13, SHAPE_PLAIN, ETL_FILE_ACTS, "cleanup"},
    {66, 14, SHAPE_PLAIN, ETL_FILE_CLOSES, "close"},
    {74, 22, SHAPE_INFO, ETL_FILE_ACTS, "query_info"},
    {69, 17, SHAPE_INFO, ETL_FILE_ACTS, "set_info"},
    {70, 18, SHAPE_INFO, ETL_FILE_ACTS, "delete"},
    {71, 19, SHAPE_INFO, ETL_FILE_ACTS, "rename"},
    {72, 20, SHAPE_PLAIN, ETL_FILE_ACTS, "dir_enum"},
    {73, 21, SHAPE_PLAIN, ETL_FILE_ACTS, "flush"},
    {75, 23, SHAPE_INFO, ETL_FILE_ACTS, "fsctl"},
    {77, 25, SHAPE_PLAIN, ETL_FILE_ACTS, "dir_notify"},
    {0, 29, SHAPE_INFO, ETL_FILE_ACTS, "link"},
    {79, 26, SHAPE_INFO_AND_PATH, ETL_FILE_ANNOUNCES, "delete_path"},
    {80, 27, SHAPE_INFO_AND_PATH, ETL_FILE_ANNOUNCES, "rename_path"},
    {0, 28, SHAPE_INFO_AND_PATH, ETL_FILE_ANNOUNCES, "link_path"},
    {0, 30, SHAPE_CREATE, ETL_FILE_ANNOUNCES, "create_new"},
};

/* The thread id was once pointer-wide and second; now it is a u32 after the pointers. */
static bool read_file_fields(const EtlRecord *record, FileShape shape, EtlFileOperation *operation) {
    ByteReader reader = br_from(record->payload);
    bool is_old = record->form == ETL_FORM_EVENT ? record->version == 0 : record->version < 3;
    operation->offset = shape == SHAPE_TRANSFER ? br_u64(&reader) : 0;
    operation->irp = etl_pointer(&reader, record);
    operation->tid = is_old ? (uint32_t)etl_pointer(&reader, record) : 0;
    operation->object = etl_pointer(&reader, record);
    operation->key = shape == SHAPE_CREATE ? 0 : etl_pointer(&reader, record);
    skip_pointers(&reader, record, shape >= SHAPE_INFO);
    operation->tid = is_old ? operation->tid : br_u32(&reader);
    operation->size = shape == SHAPE_TRANSFER ? br_u32(&reader) : 0;
    if (shape == SHAPE_CREATE || shape == SHAPE_INFO_AND_PATH) {
        br_skip(&reader, shape == SHAPE_CREATE ? 12 : 4);
        operation->path = etl_wide_string(&reader);
    }
    return br_ok(&reader);
}

bool etl_read_file_operation(const EtlRecord *record, EtlFileOperation *operation) {
    for (size_t i = 0; i < COUNT_OF(file_operations); i++) {
        if (etl_opcode(record) ==
            (record->form == ETL_FORM_EVENT ? file_operations[i].event_id : file_operations[i].opcode)) {
            *operation =
                (EtlFileOperation){.name = file_operations[i].name, .effect = file_operations[i].effect};
            return read_file_fields(record, file_operations[i].shape, operation);
        }
    }
    return false;
}

bool etl_read_file_result(const EtlRecord *record, EtlFileResult *result) {
    ByteReader reader = br_from(record->payload);
    result->irp = etl_pointer(&reader, record);
    result->extra = etl_pointer(&reader, record);
    result->status = br_u32(&reader);
    return br_ok(&reader);
}

bool etl_read_disk_start(const EtlRecord *record, EtlDiskIo *io) {
    ByteReader reader = br_from(record->payload);
    *io = (EtlDiskIo){.irp = etl_pointer(&reader, record)};
    io->tid = record->version >= 3 ? br_u32(&reader) : record->tid;
    return br_ok(&reader);
}

bool etl_read_disk_end(const EtlRecord *record, EtlDiskIo *io) {
    enum { READ = 10, FLUSH = 14 };
    ByteReader reader = br_from(record->payload);
    *io = (EtlDiskIo){.name = "flush", .disk = br_u32(&reader), .transfers = etl_opcode(record) != FLUSH};
    br_skip(&reader, 4);
    if (io->transfers) {
        io->name = etl_opcode(record) == READ ? "read" : "write";
        io->size = br_u32(&reader);
        br_skip(&reader, 4);
        io->offset = br_u64(&reader);
        io->key = etl_pointer(&reader, record);
        io->irp = etl_pointer(&reader, record);
        io->duration = br_u64(&reader);
    } else {
        io->duration = br_u64(&reader);
        io->irp = etl_pointer(&reader, record);
    }
    io->tid = record->version >= 3 ? br_u32(&reader) : ETL_NO_ID;
    return br_ok(&reader) && record->version >= 2;
}

bool etl_read_hard_fault(const EtlRecord *record, EtlHardFault *fault) {
    ByteReader reader = br_from(record->payload);
    fault->start_time = br_u64(&reader);
    fault->offset = br_u64(&reader);
    fault->address = etl_pointer(&reader, record);
    fault->key = etl_pointer(&reader, record);
    fault->tid = br_u32(&reader);
    fault->size = br_u32(&reader);
    return br_ok(&reader);
}

bool etl_read_virtual_memory(const EtlRecord *record, EtlVirtualMemory *change) {
    ByteReader reader = br_from(record->payload);
    change->base = etl_pointer(&reader, record);
    change->size = etl_pointer(&reader, record);
    change->pid = br_u32(&reader);
    change->flags = br_u32(&reader);
    return br_ok(&reader);
}

bool etl_read_process_memory(const EtlRecord *record, EtlProcessMemory *memory) {
    ByteReader reader = br_from(record->payload);
    memory->pid = br_u32(&reader);
    br_skip(&reader, 12u + record->pointer_size); /* faults, handles, a spare, peak virtual size */
    memory->peak_working_set = etl_pointer(&reader, record);
    memory->peak_private = etl_pointer(&reader, record);
    skip_pointers(&reader, record, 2); /* peak pool quotas */
    memory->virtual_size = etl_pointer(&reader, record);
    memory->working_set = etl_pointer(&reader, record);
    memory->private_size = etl_pointer(&reader, record);
    return br_ok(&reader);
}
