/* Single payloads from libtrace's tests, with the values that it expects of them. */
#include "base/json.h"
#include "base/units.h"
#include "base/utf.h"
#include "tests/support/support.h"
#include "trace/etl/read/kinds.h"
#include "trace/etl/read/payloads.h"

#include <sqlite3.h>

/* The vector under test. Its values are fetched as JSON text, since many do not fit a signed integer. */
static const char *name, *expected;
static sqlite3_stmt *lookup;
static int values_checked;

static void expect_json(const char *field, const char *value) {
    sqlite3_bind_text(lookup, 1, expected, -1, SQLITE_STATIC);
    sqlite3_bind_text(lookup, 2, field, -1, SQLITE_STATIC);
    assert_int_equal(sqlite3_step(lookup), SQLITE_ROW);
    const char *wanted = (const char *)sqlite3_column_text(lookup, 0);
    if (wanted && strcmp(wanted, value) != 0) {
        fail_msg("%s: %s is %s, not %s", name, field, value, wanted);
    }
    values_checked += wanted != NULL;
    sqlite3_reset(lookup);
}

static void expect(const char *field, uint64_t value) {
    expect_json(field, formatted("%llu", (unsigned long long)value));
}

static void expect_wide(const char *field, ByteSpan wide) {
    Text text = {0};
    Text json = {0};
    utf8_from_utf16(&text, wide);
    json_string(&json, text_str(&text));
    expect_json(field, json.data);
    text_free(&text);
    text_free(&json);
}

static void check_process(const EtlRecord *record) {
    EtlProcess process;
    assert_true(etl_read_process(record, &process));
    expect("ProcessId", process.pid);
    expect("ParentId", process.parent_pid);
    expect("ExitStatus", process.exit_code);
    expect_json("ImageFileName", formatted("\"%.*s\"", STR_ARG(process.name)));
    expect_wide("CommandLine", process.command_line);
    assert_true(str_ends_with(process.name, STR(".exe")) || !process.pid);
}

static void check_thread(const EtlRecord *record) {
    EtlThread thread;
    assert_true(etl_read_thread(record, &thread));
    expect("ProcessId", thread.pid);
    expect("TThreadId", thread.tid);
}

static void check_image(const EtlRecord *record) {
    EtlImage image;
    assert_true(etl_read_image(record, &image));
    expect("BaseAddress", image.base);
    expect("ModuleSize", image.size);
    expect("ProcessId", image.pid);
    expect("ImageCheckSum", image.checksum);
    expect("TimeDateStamp", image.timestamp);
    assert_true(image.path.size > 4 && (image.path.data[0] == '\\' || image.path.data[2] == ':'));
}

static void check_sample(const EtlRecord *record) {
    EtlSample sample;
    assert_true(etl_read_sample(record, &sample));
    expect("InstructionPointer", sample.address);
    expect("ThreadId", sample.tid);
    expect("Count", sample.count);
}

static void check_interval(const EtlRecord *record) {
    EtlInterval interval;
    assert_true(etl_read_interval(record, &interval));
    expect("Source", interval.source);
    expect("NewInterval", interval.interval);
    expect("OldInterval", interval.old_interval);
    expect_wide("SourceName", interval.name);
}

static void check_stack(const EtlRecord *record) {
    EtlStackOwner owner;
    assert_true(etl_read_stack_owner(record, &owner));
    expect("EventTimeStamp", owner.owner_time);
    expect("StackProcess", owner.pid);
    expect("StackThread", owner.tid);
}

static void check_switch(const EtlRecord *record) {
    EtlSwitch change;
    assert_true(etl_read_switch(record, &change));
    expect("NewThreadId", change.new_tid);
    expect("OldThreadId", change.old_tid);
    expect("OldThreadWaitReason", change.wait_reason);
    expect("OldThreadState", change.old_state);
}

static void check_ready(const EtlRecord *record) {
    EtlReady ready;
    assert_true(etl_read_ready(record, &ready));
    expect("TThreadId", ready.tid);
    expect("Flag", ready.from_dpc);
}

static void check_file_name(const EtlRecord *record) {
    EtlFileName file;
    assert_true(etl_read_file_name(record, &file));
    expect("FileObject", file.key);
    expect_wide("FileName", file.path);
}

static void check_file_operation(const EtlRecord *record) {
    EtlFileOperation operation;
    assert_true(etl_read_file_operation(record, &operation));
    expect("IrpPtr", operation.irp);
    expect("TTID", operation.tid);
    expect("FileObject", operation.object);
    expect("FileKey", operation.key);
    expect("Offset", operation.offset);
    expect("IoSize", operation.size);
    expect_wide("OpenPath", operation.path);
    if (operation.effect == ETL_FILE_ANNOUNCES) {
        expect_wide("FileName", operation.path);
    }
}

static void check_file_result(const EtlRecord *record) {
    EtlFileResult result;
    assert_true(etl_read_file_result(record, &result));
    expect("IrpPtr", result.irp);
    expect("ExtraInfo", result.extra);
    expect("NtStatus", result.status);
}

static void check_disk(const EtlRecord *record) {
    EtlDiskIo io;
    assert_true((etl_kind(record) == ETL_DISK_START ? etl_read_disk_start : etl_read_disk_end)(record, &io));
    expect("Irp", io.irp);
    expect("IssuingThreadId", io.tid);
    expect("DiskNumber", io.disk);
    expect("TransferSize", io.size);
    expect("ByteOffset", io.offset);
    expect("FileObject", io.key);
    expect("HighResResponseTime", io.duration);
}

static void check_hard_fault(const EtlRecord *record) {
    EtlHardFault fault;
    assert_true(etl_read_hard_fault(record, &fault));
    expect("InitialTime", fault.start_time);
    expect("ReadOffset", fault.offset);
    expect("VirtualAddress", fault.address);
    expect("FileObject", fault.key);
    expect("TThreadId", fault.tid);
    expect("ByteCount", fault.size);
}

static void check_virtual_memory(const EtlRecord *record) {
    EtlVirtualMemory change;
    assert_true(etl_read_virtual_memory(record, &change));
    expect("BaseAddress", change.base);
    expect("RegionSize", change.size);
    expect("ProcessId", change.pid);
    expect("Flags", change.flags);
}

static void check_process_memory(const EtlRecord *record) {
    EtlProcessMemory memory;
    assert_true(etl_read_process_memory(record, &memory));
    expect("ProcessId", memory.pid);
    expect("PeakWorkingSetSize", memory.peak_working_set);
    expect("PeakPagefileUsage", memory.peak_private);
    expect("VirtualSize", memory.virtual_size);
    expect("WorkingSetSize", memory.working_set);
    expect("PagefileUsage", memory.private_size);
}

static void check_header(const EtlRecord *record) {
    EtlHeader header;
    assert_true(etl_header_parse(record->payload, record->pointer_size, &header));
    expect("BufferSize", header.buffer_size);
    expect("NumberOfProcessors", header.cpus);
    expect("EventsLost", header.events_lost);
    expect("BootTime", header.boot_time);
    expect("PerfFreq", header.frequency);
    expect("StartTime", header.start_time);
}

static void (*const checks[ETL_KIND_COUNT])(const EtlRecord *record) = {
    [ETL_PROCESS] = check_process,
    [ETL_THREAD] = check_thread,
    [ETL_IMAGE] = check_image,
    [ETL_SAMPLE] = check_sample,
    [ETL_INTERVAL] = check_interval,
    [ETL_STACK] = check_stack,
    [ETL_SWITCH] = check_switch,
    [ETL_READY] = check_ready,
    [ETL_FILE_NAME] = check_file_name,
    [ETL_FILE_OPERATION] = check_file_operation,
    [ETL_FILE_OPERATION_END] = check_file_result,
    [ETL_DISK_START] = check_disk,
    [ETL_DISK_END] = check_disk,
    [ETL_HARD_FAULT] = check_hard_fault,
    [ETL_VIRTUAL_MEMORY] = check_virtual_memory,
    [ETL_PROCESS_MEMORY] = check_process_memory,
};

static void add_hex(Text *out, Str hex) {
    for (uint64_t byte = 0; parse_hex(str_slice(hex, 0, 2), &byte); hex = str_slice(hex, 2, hex.size)) {
        text_char(out, (char)byte);
    }
}

static const char *column(sqlite3_stmt *row, int index) {
    return (const char *)sqlite3_column_text(row, index);
}

static bool check_vector(sqlite3_stmt *row) {
    name = column(row, 0);
    expected = column(row, 1);
    Text bytes = {0};
    add_hex(&bytes, str_from(column(row, 2)));
    EtlRecord record = {.form = ETL_FORM_CLASSIC};
    memcpy(&record.provider, bytes.data, sizeof record.provider);
    record.provider.a = __builtin_bswap32(record.provider.a);
    record.provider.b = __builtin_bswap16(record.provider.b);
    record.provider.c = __builtin_bswap16(record.provider.c);
    record.payload = span_of(bytes.data + sizeof record.provider, bytes.size - sizeof record.provider);
    record.id = (uint16_t)sqlite3_column_int(row, 3);
    record.version = (uint8_t)sqlite3_column_int(row, 4);
    /* These two are labelled 32-bit, but their values are 64-bit kernel addresses. */
    record.pointer_size =
        (uint8_t)(str_starts_with(str_from(name), STR("ImageDCEnd")) ? 8 : sqlite3_column_int(row, 5));
    EtlKind kind = etl_kind(&record);
    assert_true(kind == ETL_OTHER || checks[kind]);
    void (*check)(const EtlRecord *) =
        str_starts_with(str_from(name), STR("EventTraceHeader")) ? check_header : checks[kind];
    int before = values_checked;
    if (check) {
        check(&record);
        assert_true(values_checked > before);
    }
    text_free(&bytes);
    return check;
}

static void every_vector_of_a_decoded_kind_gives_its_values(void **state) {
    (void)state;
    Text json = {0};
    assert_true(file_read_text(outside_path("etl/expected/payload-vectors.json"), &json, NULL));
    sqlite3 *database = NULL;
    sqlite3_stmt *row = NULL;
    sqlite3_open(":memory:", &database);
    sqlite3_prepare_v2(database, "SELECT ?1 -> ?2", -1, &lookup, NULL);
    sqlite3_prepare_v2(
        database,
        "SELECT value ->> 'name', value -> 'expected', replace(value ->> 'provider', '-', '') || (value ->> "
        "'payload_hex'), "
        "value ->> 'opcode', value ->> 'version', value ->> 'pointer_size' FROM json_each(?1, '$.vectors')",
        -1, &row, NULL);
    sqlite3_bind_text(row, 1, json.data, -1, SQLITE_STATIC);
    int vectors = 0;
    while (sqlite3_step(row) == SQLITE_ROW) {
        vectors += check_vector(row);
    }
    print_message("%d values of %d vectors\n", values_checked, vectors);
    assert_true(vectors >= 110);
    sqlite3_finalize(row);
    sqlite3_finalize(lookup);
    sqlite3_close(database);
    text_free(&json);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_vector_of_a_decoded_kind_gives_its_values)};
    return RUN_TESTS(tests, count, arguments);
}
