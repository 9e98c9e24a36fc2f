/* writer.h: builds a trace (schema.sql) from a recording or an import. Rows stream to disk as they
 * come; the file gets its name only when it is complete. Use a writer from one thread.
 *
 * An id of 0 and a number equal to TRACE_UNKNOWN are stored as null. A failure to write is remembered
 * and reported by trace_writer_finish(). */
#ifndef TRACE_STORE_WRITER_H
#define TRACE_STORE_WRITER_H

#include "base/error.h"
#include "symbols/pe/identity.h"

#define TRACE_UNKNOWN INT64_MIN

typedef struct TraceWriter TraceWriter;
typedef struct SymbolSearch SymbolSearch;
typedef struct sqlite3 sqlite3;
typedef uint32_t TraceId;

/* The file is readable by its owner alone. The caller has decided that `path` may be replaced. */
TraceWriter *trace_writer_open(const char *path, Error *error);
/* The same, laid out to suit an input of so many bytes; 0 if that is not known. */
TraceWriter *trace_writer_open_for(const char *path, uint64_t input_size, Error *error);
/* Names the frames (unless `search` is NULL), moves the file into place and frees the writer. */
bool trace_writer_finish(TraceWriter *writer, SymbolSearch *search, Error *error);
/* False once a write has failed. Whatever else fails after that only follows from it. */
bool trace_writer_ok(TraceWriter *writer, Error *error);
/* Leaves no file behind; accepts NULL. */
void trace_writer_abandon(TraceWriter *writer);
/* The database with every row so far in it and no transaction open, for a pass over what was written. */
sqlite3 *trace_writer_database(TraceWriter *writer);

/* Setting a key again replaces its value. */
void trace_set_meta(TraceWriter *writer, const char *key, const char *value);
void trace_set_meta_number(TraceWriter *writer, const char *key, int64_t value);
/* Adds to the `lost_events` key, which starts at 0. */
void trace_add_lost_events(TraceWriter *writer, uint64_t count);
/* A source is named after its view: "samples", "waits", "calls", "file_io" and so on. */
void trace_add_source(TraceWriter *writer, const char *source);
void trace_add_note(TraceWriter *writer, const char *source, const char *format, ...) PRINTF_LIKE(3, 4);

/* Processes and threads are found by id and time. One that was never started is made on first use,
 * and starting it later fills it in. A lifetime that two sources report is stored once. */
typedef struct {
    uint32_t pid, parent_pid;
    const char *path, *command_line;
    int64_t start_ns; /* TRACE_UNKNOWN: before the trace */
} TraceProcess;

TraceId trace_start_process(TraceWriter *writer, const TraceProcess *process);
void trace_end_process(TraceWriter *writer, TraceId process, int64_t time_ns, int64_t exit_code);
TraceId trace_process_at(TraceWriter *writer, uint32_t pid, int64_t time_ns);
/* Fills in the parent, path and command line, where they are not known yet. */
void trace_describe_process(TraceWriter *writer, TraceId process, const TraceProcess *facts);
TraceId trace_start_thread(TraceWriter *writer, TraceId process, uint32_t tid, int64_t time_ns);
void trace_end_thread(TraceWriter *writer, TraceId thread, int64_t time_ns);
void trace_name_thread(TraceWriter *writer, TraceId thread, const char *name);
/* `process` may be 0 when only the thread id is known. */
TraceId trace_thread_at(TraceWriter *writer, TraceId process, uint32_t tid, int64_t time_ns);

/* Process ids run from 1 to the count. The strings last as long as the writer. */
TraceId trace_process_count(const TraceWriter *writer);
TraceProcess trace_process_facts(const TraceWriter *writer, TraceId process);
/* 0 if it is not known. */
TraceId trace_thread_process(const TraceWriter *writer, TraceId thread);
/* Leaves a process and its threads out of the trace; 0 stands for threads of no known process. Only a
 * thread that woke another stays, with its process's name. */
void trace_omit_process(TraceWriter *writer, TraceId process);

/* Process 0 holds the kernel's modules, which every process sees. */
void trace_load_module(TraceWriter *writer, TraceId process, const ModuleIdentity *module, uint64_t base,
                       int64_t time_ns);
void trace_unload_module(TraceWriter *writer, TraceId process, uint64_t base, int64_t time_ns);

/* Code made at run time. Its name wins over any module at that address. */
typedef struct {
    const char *module, *name;
    uint64_t address;
    uint32_t size;
} TraceMethod;

void trace_load_method(TraceWriter *writer, TraceId process, const TraceMethod *method, int64_t time_ns);
void trace_unload_method(TraceWriter *writer, TraceId process, uint64_t address, int64_t time_ns);

/* The id of a stack of addresses, leaf first; 0 if it is empty. The modules must be loaded by now. */
enum {
    TRACE_STACK_TRUNCATED = 1,
    TRACE_STACK_ALL_RETURNS = 2 /* the first address is a return address too */
};
TraceId trace_stack(TraceWriter *writer, TraceId process, int64_t time_ns, const uint64_t *addresses,
                    size_t count, unsigned flags);

/* Lets a recording take Sonde's own frames out of every stack. The filter edits the addresses in
 * place and returns how many are left. */
typedef size_t TraceStackFilter(void *context, uint32_t pid, uint64_t *addresses, size_t count);
void trace_filter_stacks(TraceWriter *writer, TraceStackFilter *filter, void *context);

/* The id of a stack known only by names, leaf first. Any of a frame's strings may be NULL. */
typedef struct {
    const char *module, *function, *file;
    uint32_t line;
} TraceNamedFrame;
TraceId trace_named_stack(TraceWriter *writer, const TraceNamedFrame *frames, size_t count);

/* The rows. Their fields are the columns of schema.sql. */
typedef struct {
    TraceId id; /* chosen by the caller, since calls refer to a probe before its totals are known */
    const char *module, *function, *status, *reason, *histogram, *folded_with;
    int64_t rva, calls, total_ns, self_ns, min_ns, max_ns, kept, skipped, lost, inlined_sites;
    int64_t overhead_ns, self_overhead_ns, own_overhead_ns, cost_ns, unmatched, untimed;
    int64_t sum_ns;     /* 0 if it is not known */
    const char *active; /* NULL if it is not known, and then neither is `active_ns` */
    int64_t active_ns;
    bool covers_inlined; /* else `inlined_hits` is not known */
    int64_t inlined_hits, only_counted;
    int64_t sampled_error_ns; /* 0 if samples are no measure of it */
} TraceProbe;

typedef enum { TRACE_RETURNED, TRACE_UNWOUND, TRACE_UNFINISHED, TRACE_HIT } TraceOutcome;

typedef struct {
    TraceId probe, thread, parent, stack;
    int64_t start_ns, duration_ns, overhead_ns, callees_ns;
    int64_t weight; /* 0 is taken for 1 */
    bool is_recursive, skips_callers;
    TraceOutcome outcome;
    Str fields; /* a JSON object, or empty */
} TraceCall;

typedef struct {
    int64_t time_ns, weight_ns;
    TraceId thread, stack, call;
    uint64_t stack_base; /* 0: unknown */
    uint16_t cpu;
    bool has_cpu;
} TraceSample;

typedef struct {
    int64_t start_ns, duration_ns, ready_ns;
    TraceId thread, stack, waker, waker_stack, call;
    const char *reason;
    bool estimated, is_unfinished;
    uint64_t stack_base;
    TraceId object, holder;
} TraceWait;

typedef struct {
    int64_t time_ns;
    TraceId thread, stack, call;
    const char *name;
    Str fields;
    /* The rest is for an ETW event, which has a provider, and whose fields are a valid JSON object. */
    const char *provider, *activity;
    TraceId process; /* if it has no thread */
    uint16_t id;
    uint8_t opcode;
    bool is_in_no_call; /* nor will be given one, so it may share a row with others */
} TraceEvent;

typedef struct {
    const char *script, *name, *kind, *unit, *histogram;
    Str key;
    TraceId stack;
    int64_t count;
    double sum, min, max; /* whole values are stored as integers, NaN as null */
} TraceAggregate;

typedef struct {
    int64_t time_ns, bytes, offset, duration_ns;
    int64_t status; /* an NTSTATUS, unsigned */
    TraceId thread, stack, call;
    const char *op, *path;
} TraceFileIo;

typedef struct {
    int64_t time_ns, bytes, offset, duration_ns, service_ns, disk;
    TraceId thread, stack, call;
    const char *op, *path;
} TraceDiskIo;

typedef struct {
    int64_t time_ns, value;
    TraceId thread, stack, call;
    const char *kind, *name;
} TraceCounter;

typedef struct {
    int64_t time_ns, bytes, duration_ns;
    uint64_t address; /* 0: none */
    TraceId process, thread, stack, call;
    const char *kind, *path;
} TraceMemory;

typedef struct {
    int64_t time_ns;
    TraceId thread, stack, call;
    const char *type, *message;
} TraceException;

void trace_add_probe(TraceWriter *writer, const TraceProbe *probe);
/* Ids count up from 1. */
TraceId trace_add_call(TraceWriter *writer, const TraceCall *call);
void trace_add_sample(TraceWriter *writer, const TraceSample *sample);
void trace_add_wait(TraceWriter *writer, const TraceWait *wait);
void trace_add_event(TraceWriter *writer, const TraceEvent *event);
void trace_add_aggregate(TraceWriter *writer, const TraceAggregate *aggregate);
void trace_add_file_io(TraceWriter *writer, const TraceFileIo *io);
void trace_add_disk_io(TraceWriter *writer, const TraceDiskIo *io);
void trace_add_counter(TraceWriter *writer, const TraceCounter *counter);
void trace_add_memory(TraceWriter *writer, const TraceMemory *memory);
void trace_add_exception(TraceWriter *writer, const TraceException *exception);
/* How many records of one kind an import met, whether or not it decoded them. */
void trace_add_provider(TraceWriter *writer, const char *provider, const char *event, const char *id,
                        uint64_t records);

#endif
