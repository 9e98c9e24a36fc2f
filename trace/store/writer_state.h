/* writer_state.h: what the writer's files share. Processes, threads and modules change as more is
 * learnt, so they stay in memory until the database is asked for; all other rows stream out. */
#ifndef TRACE_STORE_WRITER_STATE_H
#define TRACE_STORE_WRITER_STATE_H

#include "base/map.h"
#include "trace/store/code_ranges.h"
#include "trace/store/event_rows.h"
#include "trace/store/row_stream.h"
#include "trace/store/sample_totals.h"
#include "trace/store/stack_rows.h"

typedef enum {
    TABLE_META,
    TABLE_SOURCE,
    TABLE_NOTE,
    TABLE_PROCESS,
    TABLE_THREAD,
    TABLE_MODULE,
    TABLE_LOAD,
    TABLE_FUNCTION,
    TABLE_FILE,
    TABLE_FRAME,
    TABLE_STACK,
    TABLE_PROBE,
    TABLE_CALL,
    TABLE_SAMPLE,
    TABLE_SAMPLE_TOTAL,
    TABLE_WAIT,
    TABLE_OBJECT,
    TABLE_FILE_IO,
    TABLE_DISK_IO,
    TABLE_COUNTER,
    TABLE_MEMORY,
    TABLE_EXCEPTION,
    TABLE_EVENT,
    TABLE_EVENT_FORM,
    TABLE_EVENT_TEXT,
    TABLE_AGGREGATE,
    TABLE_PROVIDER,
    TABLE_COUNT
} WriterTable;

/* One use of a process or thread id. */
typedef struct {
    uint32_t number;  /* the pid or tid */
    TraceId earlier;  /* the use of this number that started before */
    TraceId process;  /* a thread's */
    const char *name; /* a process's is its lower-case file name */
    int64_t start_ns, end_ns, last_seen_ns;
    bool is_waker; /* of a process: one of its threads is */
} Lifetime;

typedef struct {
    uint32_t number;
    TraceId id;
} RecentLifetime;

typedef struct {
    VECTOR(Lifetime) all;        /* by TraceId; item 0 is a blank */
    IntMap latest;               /* number to TraceId */
    RecentLifetime recent[1024]; /* some of `latest` again, since nearly every record asks for a thread */
} Lifetimes;

typedef struct {
    uint32_t parent_pid;
    const char *path, *command_line;
    int64_t exit_code;
    CodeRanges modules, methods;
    bool omitted;
} ProcessState;

typedef struct {
    ModuleIdentity identity;
    const char *name, *symbols;
    TraceId same_path; /* another build at this path */
} ModuleState;

/* Most methods are never on a stack, so their rows wait until one is. */
typedef struct {
    const char *module_name, *name;
    TraceId module, function;
} MethodName;

typedef struct CachedFrame CachedFrame;
typedef struct CachedStack CachedStack;

struct TraceWriter {
    Arena arena;
    const char *path, *temporary_path;
    RowSink sink;
    const char *pending_views; /* the part of the schema that is still to be run */
    RowStream tables[TABLE_COUNT];
    Text scratch;
    uint64_t lost_events;
    TraceId call_count;
    EventRows events;
    SampleTotals sample_totals;

    Lifetimes processes, threads;
    VECTOR(ProcessState) process_states; /* by TraceId; item 0 is the kernel */
    VECTOR(ModuleState) modules;         /* by TraceId; item 0 is a blank */
    StrMap module_by_path;
    VECTOR(MethodName) methods;
    uint32_t code_version; /* changes with every load and unload */

    StrMap functions, files;
    IntMap frames;      /* hash to id */
    IntMap interpreted; /* made-up address to frame */
    StackRows stacks;
    CachedStack *stack_cache;
    CachedFrame *frame_cache;
    size_t frame_cache_size; /* a power of two */
    VECTOR(uint64_t) addresses;
    VECTOR(TraceId) frame_ids;
    TraceStackFilter *filter;
    void *filter_context;
};

/* A copy that lasts as long as the writer; NULL for NULL or empty text. */
const char *writer_keep(TraceWriter *writer, const char *text);
/* The lower-case last part of `path`, valid until `scratch` is next used. */
Str writer_file_name(TraceWriter *writer, const char *path);

void writer_start_lifetimes(TraceWriter *writer);
void writer_store_lifetimes(TraceWriter *writer);
void writer_store_modules(TraceWriter *writer);

/* These give 0 for NULL. `symbols` says where the names in such a module come from. */
TraceId writer_named_module(TraceWriter *writer, const char *name, const char *symbols);
TraceId writer_function(TraceWriter *writer, TraceId module, const char *name);
TraceId writer_file(TraceWriter *writer, const char *path);

#endif
