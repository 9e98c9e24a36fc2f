/* holdups.h: when other threads were waiting for a thread. It is not idle then, whatever it does. */
#ifndef REPORT_ANALYSIS_WAITS_HOLDUPS_H
#define REPORT_ANALYSIS_WAITS_HOLDUPS_H

#include "report/analysis/catalog.h"
#include "report/analysis/spans.h"
#include "report/analysis/waits/work_calls.h"

/* A zeroed one is ready, and is filled by the first question. The spans are those of the awaited thread. */
typedef struct {
    Spans with_lock;
    Spans with_signal; /* or with its own end; only for a waiter that is not idle itself */
    bool is_loaded;
    WorkCalls work_calls;
} Holdups;

/* Whether a good part of this wait kept another thread waiting. Any wait with a lock in hand counts. For a
 * signal or a join only a sleep does, or else a pool's workers would never be idle while someone waits for
 * their end. */
bool wait_holds_others_up(Holdups *holdups, Trace *trace, Catalog *catalog, Span wait, const char *reason);
void holdups_free(Holdups *holdups);

#endif
