/* import.h: turns the records of .etl files into rows of a trace that the caller has open. Processes,
 * threads and module loads that the trace already holds are joined, not repeated. */
#ifndef TRACE_ETL_IMPORT_IMPORT_H
#define TRACE_ETL_IMPORT_IMPORT_H

#include "trace/etl/read/file.h"
#include "trace/store/writer.h"

/* The thread that had this id at this time of the trace. */
typedef struct {
    uint32_t tid;
    int64_t time_ns;
} EtlThreadAt;

typedef struct {
    const uint64_t *addresses; /* leaf first */
    size_t depth;
    bool truncated;
} EtlUserStack;

/* The recorder stopped a blocked thread for this time, to take its stack. */
typedef struct {
    uint32_t tid;
    int64_t from_ns, to_ns;
    const char *reason; /* of the wait */
    EtlUserStack stack;
} EtlHold;

/* Zeroed options import everything as a trace of its own, which starts where the files do. */
typedef struct {
    /* Not 0: the files belong to a live recording, whose time zero this is on the performance counter.
     * What came before is dropped, and meta is left to the caller. */
    int64_t zero_ns;
    /* If there are any of either, other processes are left out. */
    const uint32_t *pids; /* kept with their descendants */
    size_t pid_count;
    StringList processes; /* names, which may have wildcards, or pids; each must match */
    StringList manifests; /* paths of files that describe events */
    /* Sonde's threads inside the programs, whose events are left out. */
    const EtlThreadAt *own_threads;
    size_t own_thread_count;
    const EtlHold *holds;
    size_t hold_count;
    /* In the trace's time; a `to_ns` of 0 sets no end. */
    int64_t from_ns, to_ns;
    /* May be NULL. `done` runs from 0 to 1. */
    void (*progress)(void *context, double done);
    void *context;
} EtlImportOptions;

typedef struct {
    uint64_t records, samples, waits, events;
    uint64_t lost_events; /* as the files' headers count them; already added to the trace's */
} EtlImportTotals;

/* The files are parts of one recording. Damage and loss are no failure: they become the trace's notes.
 * `totals` may be NULL. */
bool etl_import(TraceWriter *writer, const char *const *paths, size_t count, const EtlImportOptions *options,
                EtlImportTotals *totals, Error *error);
bool etl_import_files(TraceWriter *writer, EtlFile *files, size_t count, const EtlImportOptions *options,
                      EtlImportTotals *totals, Error *error);

#endif
