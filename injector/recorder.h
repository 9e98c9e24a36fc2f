/* recorder.h: one recording, from the checks before it to a finished spool (trace/spool/build.h). */
#ifndef INJECTOR_RECORDER_H
#define INJECTOR_RECORDER_H

#include "injector/plan/options.h"
#include "injector/steering.h"
#include "report/table/table.h"
#include "symbols/symbols.h"
#include "trace/spool/spool.h"

typedef struct {
    HANDLE stop; /* a manual-reset event that ends the recording */
    /* These may be NULL. */
    void (*on_waiting)(void); /* for a process that has yet to start */
    void (*on_started)(void); /* the probes are in, so no mistake of the user's is left to find */
    /* Runs on a thread of its own from then on, and is waited for at the end. */
    void (*steer)(Steering *steering, void *context);
    void *context;
} RecorderEvents;

typedef struct {
    bool has_spool; /* there is a trace to build, even after a failure */
    bool has_exit_code;
    uint32_t exit_code;
} RecordResult;

/* Fills and ends `spool`, which the caller closes. After a failure with nothing to build, no process that it
 * started is left. */
bool recorder_run(const RecordOptions *options, Spool *spool, SymbolSearch *search,
                  const RecorderEvents *events, RecordResult *result, Error *error);

/* What recorder_run() would patch, as rows; nothing is started or changed. */
bool recorder_dry_run(const RecordOptions *options, SymbolSearch *search, Table *table, Error *error);

#endif
