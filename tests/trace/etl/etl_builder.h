/* etl_builder.h: writes .etl files for tests, with what no real trace at hand has. It shares no code with
 * the reader. Times are ticks of the file's clock, and must not go back on one CPU. Any failure to write
 * ends the program. Use a builder from one thread at a time. */
#ifndef TESTS_TRACE_ETL_ETL_BUILDER_H
#define TESTS_TRACE_ETL_ETL_BUILDER_H

#include "base/byte_reader.h"
#include "base/text.h"
#include "symbols/pe/identity.h"

/* A zero field takes the value in brackets. */
typedef struct {
    uint64_t start;            /* the tick of the session's start */
    uint64_t frequency;        /* [10,000,000]; for the cycle clock, whole MHz */
    uint64_t start_time;       /* as a FILETIME [the start of 2024] */
    uint32_t clock;            /* [1] performance counter, 2 system time, 3 cycles */
    uint32_t pointer_size;     /* [8] */
    uint32_t cpus;             /* [4] */
    uint32_t buffer_size;      /* [65,536] */
    uint32_t circular_buffers; /* not 0: the file keeps only so many, and goes round */
    bool compressed;
} EtlSettings;

typedef struct EtlBuilder EtlBuilder;

/* `settings` may be NULL. NULL if the file cannot be created. */
EtlBuilder *build_etl(const char *path, const EtlSettings *settings);
void build_lost(EtlBuilder *etl, uint32_t events, uint32_t buffers);
/* Writes what is left and frees the builder. */
void build_finish(EtlBuilder *etl);
/* When and where the records that follow happen, and who is running. */
void build_at(EtlBuilder *etl, uint64_t time, unsigned cpu, uint32_t pid, uint32_t tid);

/* Kernel events (etl_kernel_events.c). */
typedef enum { BUILD_START = 1, BUILD_END, BUILD_RUNDOWN_AT_START, BUILD_RUNDOWN_AT_END } BuildPhase;
enum { BUILD_IN_DPC = 1, BUILD_IN_INTERRUPT = 2 };
enum { BUILD_STATE_READY = 1, BUILD_STATE_ENDED = 4, BUILD_STATE_WAITING = 5 };
enum { BUILD_WAIT_DELAY = 4, BUILD_WAIT_USER_REQUEST = 6 };

void build_process(EtlBuilder *etl, BuildPhase phase, uint32_t pid, uint32_t parent, const char *name,
                   const char *command_line, uint32_t exit_code);
/* `name` may be NULL. */
void build_thread(EtlBuilder *etl, BuildPhase phase, uint32_t pid, uint32_t tid, const char *name);
/* With a pdb_path, the identity records of a merged file come first. Drivers have pid 0. */
void build_image(EtlBuilder *etl, BuildPhase phase, uint32_t pid, uint64_t base, const ModuleIdentity *image);
void build_volume(EtlBuilder *etl, const char *device, const char *drive);
/* Source 0 is the timer, whose interval is in 100 ns; any other counts events. */
void build_interval(EtlBuilder *etl, uint32_t source, uint32_t interval, const char *name);
void build_sample(EtlBuilder *etl, uint32_t tid, uint64_t address, unsigned flags);
void build_counter_sample(EtlBuilder *etl, uint32_t tid, uint64_t address, uint16_t source);
/* A stack, or its kernel or user half, leaf first, for the event of that thread at `owner_time`. */
void build_stack(EtlBuilder *etl, uint64_t owner_time, uint32_t pid, uint32_t tid, const uint64_t *addresses,
                 size_t count);
void build_stack_key(EtlBuilder *etl, uint64_t owner_time, uint32_t pid, uint32_t tid, uint64_t key,
                     bool kernel);
void build_stack_definition(EtlBuilder *etl, uint64_t key, const uint64_t *addresses, size_t count);
/* Its stack is the new thread's. `counters` are this CPU's running totals, at most 7. */
void build_switch(EtlBuilder *etl, uint32_t new_tid, uint32_t old_tid, unsigned old_state,
                  unsigned wait_reason, const uint64_t *counters, size_t counter_count);
void build_counter_names(EtlBuilder *etl, const char *const *names, size_t count);
/* The running thread wakes `tid`. Its stack is the waker's. */
void build_ready(EtlBuilder *etl, uint32_t tid, unsigned flags);
/* `pairs` is from, to, from, to..., newest first; all are calls. */
void build_last_branches(EtlBuilder *etl, uint32_t pid, uint32_t tid, const uint64_t *pairs,
                         size_t branch_count);

/* Any other record: its payload piece by piece, then one of the calls that give it a header. `format`
 * has a letter for each value: 1, 2, 4 and 8 for integers of that size and p for a pointer, each passed
 * as a uint64_t; w and s for text, as UTF-16 and as bytes; g for a GUID as text. */
void build_put(EtlBuilder *etl, const char *format, const uint64_t *values);
#define BUILD_PUT(etl, format, ...) build_put(etl, format, (const uint64_t[]){__VA_ARGS__})
#define BUILD_TEXT(text) ((uintptr_t)(text))
void build_bytes(EtlBuilder *etl, const void *bytes, size_t size);
void build_zeros(EtlBuilder *etl, size_t size);
/* Makes what was put so far an extended item of the next event. */
void build_item(EtlBuilder *etl, uint16_t type);
/* Makes the first `count` u64s that were put the hardware counters of the next kernel record. */
void build_mark_counters(EtlBuilder *etl, size_t count);

typedef enum { BUILD_SYSTEM, BUILD_COMPACT, BUILD_PERFINFO } BuildKernelHeader;
void build_kernel(EtlBuilder *etl, BuildKernelHeader header, unsigned group, unsigned opcode,
                  unsigned version);
void build_classic(EtlBuilder *etl, const char *guid, unsigned opcode, unsigned version, bool instance);
void build_event(EtlBuilder *etl, const char *guid, unsigned id, unsigned version);
/* `activity` is the first half of the activity's GUID. */
void build_activity_event(EtlBuilder *etl, const char *guid, unsigned id, unsigned version, unsigned opcode,
                          uint64_t activity);
void build_message(EtlBuilder *etl, const char *guid, unsigned number);

uint64_t build_time(const EtlBuilder *etl);
unsigned build_pointer_size(const EtlBuilder *etl);

#endif
