/* passes.h: the steps from a spool's contents to a trace, in the order in which build.c takes them. */
#ifndef TRACE_SPOOL_PASSES_H
#define TRACE_SPOOL_PASSES_H

#include "trace/etl/import/import.h"
#include "trace/spool/passes/lock_waits.h"

typedef struct {
    const char *folder; /* beside the trace, wherever that has been moved to */
    const char *name;   /* NULL if the recording had no kernel session */
    SpoolEtl facts;
    VECTOR(uint32_t) pids;
    VECTOR(EtlThreadAt) own_threads;
    VECTOR(EtlHold) holds;
} KernelTrace;

/* Everything but calls and totals: facts, lifetimes, samples, waits and scripts' events. Returns the waits of
 * --locks, which are still to be written, or NULL. */
LockWaits *write_timeline(Contents *contents, TraceWriter *writer, KernelTrace *kernel);
/* In order of start; gives every sample, wait and event already written the call it fell in. */
bool write_calls(Contents *contents, TraceWriter *writer, Error *error);
/* Adds the calls that a record stands for to totals that lack them. */
void probe_count_call(Contents *contents, ProbeState *probe, const RingRecord *record);
/* Adds up the probes' totals. Before calls are written. */
void prepare_probes(Contents *contents);
void write_probes(Contents *contents, TraceWriter *writer);
void write_script_results(Contents *contents, TraceWriter *writer);

#endif
