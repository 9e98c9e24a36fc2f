/* payloads.h: the fields of the kernel's events, in every version. Each reader returns false if the
 * payload is too short, and accepts a longer one, since Windows adds fields without saying so.
 * Text is UTF-16 unless it is a Str, and points into the record. Times are ticks. */
#ifndef TRACE_ETL_READ_PAYLOADS_H
#define TRACE_ETL_READ_PAYLOADS_H

#include "trace/etl/read/record.h"

typedef struct {
    uint32_t pid, parent_pid, exit_code;
    Str name;      /* in the machine's 8-bit code page */
    ByteSpan path; /* which Kernel-Process gives in its place */
    ByteSpan command_line;
} EtlProcess;

typedef struct {
    uint32_t pid, tid;
    bool kernel_only; /* it has no user stack */
    ByteSpan name;
} EtlThread;

typedef struct {
    uint64_t base, size;
    uint32_t pid, checksum, timestamp;
    ByteSpan path;
} EtlImage;

typedef struct {
    uint64_t address;
    uint32_t tid;
    uint16_t count;    /* for a counter's sample, its source */
    bool in_interrupt; /* or in a DPC */
} EtlSample;

typedef struct {
    uint32_t source, interval, old_interval;
    ByteSpan name;
} EtlInterval;

typedef struct {
    uint64_t owner_time;
    uint32_t pid, tid;
    ByteSpan rest; /* addresses, a key, or branches */
} EtlStackOwner;

enum { ETL_STATE_READY = 1, ETL_STATE_ENDED = 4, ETL_STATE_WAITING = 5 };

typedef struct {
    uint32_t new_tid, old_tid;
    uint8_t wait_reason, old_state;
} EtlSwitch;

typedef struct {
    uint32_t tid;
    bool from_dpc;
} EtlReady;

typedef struct {
    uint64_t key;
    ByteSpan path;
} EtlFileName;

typedef enum {
    ETL_FILE_OPENS,
    ETL_FILE_CLOSES,
    ETL_FILE_TRANSFERS,
    ETL_FILE_ACTS,
    ETL_FILE_ANNOUNCES /* says more about another operation, and has no end of its own */
} EtlFileEffect;

typedef struct {
    const char *name;
    EtlFileEffect effect;
    uint64_t irp, object, key, offset;
    uint32_t tid, size;
    ByteSpan path; /* if the event has one */
} EtlFileOperation;

typedef struct {
    uint64_t irp, extra; /* for a transfer, the bytes moved */
    uint32_t status;
} EtlFileResult;

typedef struct {
    const char *name;
    bool transfers;
    uint64_t irp, key, offset, duration;
    uint32_t disk, size, tid; /* tid: the issuer, or ETL_NO_ID */
} EtlDiskIo;

typedef struct {
    uint64_t start_time, offset, address, key;
    uint32_t tid, size;
} EtlHardFault;

typedef struct {
    uint64_t base, size;
    uint32_t pid, flags;
} EtlVirtualMemory;

typedef struct {
    uint32_t pid;
    uint64_t peak_working_set, peak_private, virtual_size, working_set, private_size;
} EtlProcessMemory;

bool etl_read_process(const EtlRecord *record, EtlProcess *process);
bool etl_read_thread(const EtlRecord *record, EtlThread *thread);
bool etl_read_image(const EtlRecord *record, EtlImage *image);
bool etl_read_sample(const EtlRecord *record, EtlSample *sample);
bool etl_read_interval(const EtlRecord *record, EtlInterval *interval);
bool etl_read_stack_owner(const EtlRecord *record, EtlStackOwner *owner);
bool etl_read_switch(const EtlRecord *record, EtlSwitch *change);
bool etl_read_ready(const EtlRecord *record, EtlReady *ready);
bool etl_read_file_name(const EtlRecord *record, EtlFileName *name);
/* The classic events and the Kernel-File provider's, which share their layouts. */
bool etl_read_file_operation(const EtlRecord *record, EtlFileOperation *operation);
bool etl_read_file_result(const EtlRecord *record, EtlFileResult *result);
/* The start has only `irp` and `tid`. */
bool etl_read_disk_start(const EtlRecord *record, EtlDiskIo *io);
bool etl_read_disk_end(const EtlRecord *record, EtlDiskIo *io);
bool etl_read_hard_fault(const EtlRecord *record, EtlHardFault *fault);
bool etl_read_virtual_memory(const EtlRecord *record, EtlVirtualMemory *change);
bool etl_read_process_memory(const EtlRecord *record, EtlProcessMemory *memory);

#endif
