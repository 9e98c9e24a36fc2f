/* idle.h: tells a thread that waits for work from one whose work is held up. */
#ifndef REPORT_ANALYSIS_WAITS_IDLE_H
#define REPORT_ANALYSIS_WAITS_IDLE_H

#include "report/analysis/catalog.h"

/* A wait inside a probed call is never idle, unless that call is only the waiting (work_calls.h).
 * Outside one, it is idle if it is in a thread pool, a completion port or a message loop, or if any thread
 * but the process's first is sleeping or waiting for a signal, rather than for a lock or I/O. */
bool wait_is_idle(const CatalogThread *thread, const CatalogStack *stack, const char *reason, bool in_call);
/* Whether a function of this module is one by which Windows makes a thread wait. */
bool function_only_waits(const char *module, const char *function);
/* Worked out once for each function, since a trace may have millions of waits. */
uint8_t wait_hints_of(const char *function);

#endif
