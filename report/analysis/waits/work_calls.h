/* work_calls.h: whether a wait lies in a probed call that shows its thread to have had something to do. */
#ifndef REPORT_ANALYSIS_WAITS_WORK_CALLS_H
#define REPORT_ANALYSIS_WAITS_WORK_CALLS_H

#include "base/map.h"
#include "trace/store/reader.h"

/* Zeroed, it has read nothing yet. */
typedef struct {
    bool is_loaded;
    IntMap waiting_probes; /* the ids of those on Windows' functions that only wait */
    Cursor call;
} WorkCalls;

/* False for no call, and for a call of Sleep or the like that is inside no other kind of call. Scripts probe
 * those, and it says nothing about whether the thread had anything to do. */
bool call_is_work(WorkCalls *calls, Trace *trace, int64_t id);
void work_calls_free(WorkCalls *calls);

#endif
