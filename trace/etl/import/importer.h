/* importer.h: what the parts of an import share.
 *
 * A recording says much only at its end: which threads and methods exist, what files were called, which
 * stack a key stood for. So an import walks the records twice. The survey learns those things and who
 * lived when; the conversion turns events into rows. A handler returns false for a payload that is too
 * short for its kind. */
#ifndef TRACE_ETL_IMPORT_IMPORTER_H
#define TRACE_ETL_IMPORT_IMPORTER_H

#include "trace/etl/import/dos_paths.h"
#include "trace/etl/import/import.h"
#include "trace/etl/import/later_values.h"
#include "trace/etl/import/provider_counts.h"
#include "trace/etl/import/row_queue.h"
#include "trace/etl/read/payloads.h"

typedef struct {
    TraceId id, process;
    bool kernel_only, ended, is_own;
    int64_t managed_ns; /* of an event whose managed stack may follow; else TRACE_UNKNOWN */

    /* While it is off the CPU. */
    const char *wait_reason; /* else NULL */
    int64_t left_ns, ready_ns;
    TraceId waker;
    Ticket waker_stack;
    bool has_switched;
    bool woken_by_hold; /* the wait goes on if the thread falls straight back into it */
    int64_t resumed_ns; /* when it then got a CPU */
} ImportThread;

typedef struct {
    bool kept;
    bool ended;
} ImportProcess;

typedef struct {
    TraceId thread;
    const EtlHold *hold;
} ThreadHold;

typedef struct CodeSurvey CodeSurvey;
typedef struct SampleImport SampleImport;
typedef struct WaitImport WaitImport;
typedef struct IoImport IoImport;

typedef struct {
    TraceWriter *writer;
    const EtlImportOptions *options;
    EtlFile *files;
    size_t file_count;
    Arena arena;
    Text text;

    int64_t from_ns, to_ns, now_ns, last_ns;
    uint64_t kinds[ETL_KIND_COUNT];   /* how many records the survey met */
    bool has_classic[ETL_KIND_COUNT]; /* some of them came from the kernel's own session */
    bool has_stacks, has_dotnet, has_events;
    uint64_t short_records, undefined_stack_keys, unread_events, switch_gaps;
    uint64_t schemaless_events;
    StrMap schemaless_providers;
    IntMap event_texts; /* see events.c */
    size_t event_texts_size;
    uint32_t page_size;

    VECTOR(ImportThread) threads;    /* by TraceId */
    VECTOR(ImportProcess) processes; /* by TraceId */
    bool keeps_all;
    VECTOR(ThreadHold) holds; /* by thread, then time */

    DosPaths paths;
    SchemaCatalog *schemas;
    ProviderCounts providers;
    LaterValues stack_keys;
    StackJoiner joiner;
    RowQueue rows;
    CodeSurvey *code;
    SampleImport *samples;
    WaitImport *waits;
    IoImport *io;
} Importer;

typedef bool RecordHandler(Importer *importer, const EtlRecord *record);

/* importer.c. Both turn UTF-16 into UTF-8. The result of import_wide() lasts until its next call, and that
 * of import_keep_wide() until the import ends. */
const char *import_wide(Importer *importer, ByteSpan wide);
const char *import_keep_wide(Importer *importer, ByteSpan wide);
bool import_in_range(const Importer *importer, int64_t time_ns);
void import_add_row(Importer *importer, const Row *row);
/* The number by which the stack joiner knows a thread. */
uint32_t import_thread_key(const ImportThread *thread, uint32_t tid, uint16_t cpu);

/* processes.c. A pointer to a thread lasts until the next is asked for. */
RecordHandler survey_process, survey_thread, survey_thread_name, convert_thread;
/* For a record that names both, in case the thread's own records are missing. */
void survey_thread_owner(Importer *importer, uint32_t pid, uint32_t tid, int64_t time_ns);
void survey_executable(Importer *importer, TraceId process, const char *path);
bool import_choose_processes(Importer *importer, TraceId known_before, Error *error);
bool import_keeps(const Importer *importer, TraceId process);
bool import_keeps_thread(const Importer *importer, const ImportThread *thread);
/* Thread 0 of the trace, which has no process, for ETL_NO_ID. */
ImportThread *import_thread(Importer *importer, uint32_t tid, int64_t time_ns);
/* The same, but NULL if its events at that time are not wanted. */
ImportThread *import_wanted_thread(Importer *importer, uint32_t tid, int64_t time_ns);

/* stacks.c */
RecordHandler survey_stack, survey_stack_definition, convert_stack, convert_stack_key,
    convert_stack_definition;
StackRequest import_stack_request(const ImportThread *thread, uint32_t tid, const EtlRecord *record);
/* For the stack of the thread at this record. 0 if the recording has no stacks. */
Ticket import_ticket(Importer *importer, const ImportThread *thread, uint32_t tid, const EtlRecord *record);
/* The stack that an event carries as an extended item; else empty. */
ByteSpan import_carried_stack(const EtlRecord *record, unsigned *pointer_size);
void convert_carried_stack(Importer *importer, const EtlRecord *record);

/* code.c */
CodeSurvey *code_survey_new(void);
RecordHandler survey_image, survey_image_stamp, survey_image_pdb, survey_image_version, survey_method,
    survey_assembly_module;
void import_name_processes(Importer *importer);
void import_load_code(Importer *importer);
void code_survey_free(CodeSurvey *code);

/* machine.c */
RecordHandler survey_machine_cpu, survey_machine_model, survey_machine_build, survey_system_paths,
    survey_volume;
void import_describe_recording(Importer *importer, const EtlFile *earliest);

/* samples.c */
SampleImport *sample_import_new(void);
RecordHandler survey_interval, convert_interval, convert_sample, convert_counter_sample,
    convert_last_branches;
void sample_import_finish(Importer *importer);
void sample_import_free(SampleImport *samples);

/* holds.c */
void import_index_holds(Importer *importer);
/* The thread's last hold that began by that time, or NULL. */
const EtlHold *import_last_hold(const Importer *importer, TraceId thread, int64_t time_ns);

/* waits.c */
WaitImport *wait_import_new(void);
RecordHandler survey_counter_names, survey_switch_batch, convert_switch, convert_ready;
bool wait_import_start(Importer *importer, Error *error);
/* Converts the batched switches up to that time. */
void wait_import_catch_up(Importer *importer, int64_t time_ns);
void wait_import_finish(Importer *importer);
void wait_import_free(WaitImport *waits);

/* io.c */
IoImport *io_import_new(void);
RecordHandler survey_file_name, survey_file_event, convert_file_name, convert_file_operation,
    convert_file_result, convert_disk_start, convert_disk_end;
bool io_import_start(Importer *importer, Error *error);
/* NULL if the recording never names that file. */
const char *import_file_path(Importer *importer, uint64_t key);
void io_import_finish(Importer *importer);
void io_import_free(IoImport *io);

/* memory.c */
RecordHandler convert_hard_fault, convert_virtual_memory, convert_process_memory, convert_working_sets,
    convert_machine_memory;

/* events.c */
RecordHandler convert_exception, convert_managed_stack;
/* Whether the record becomes a row of `events`, besides what its kind's handlers make of it. */
bool import_is_event(const EtlRecord *record, EtlKind kind);
void survey_event(Importer *importer, const EtlRecord *record, EtlKind kind);
void convert_event(Importer *importer, const EtlRecord *record, EtlKind kind);
/* The managed stack of an event is the very next event of the runtime on its thread. */
void import_expect_managed_stack(Importer *importer, const EtlRecord *record);

/* notes.c: the sources, and all that was lost or left out. Returns the lost events. */
uint64_t import_write_notes(Importer *importer);

#endif
