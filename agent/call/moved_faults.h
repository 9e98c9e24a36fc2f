/* moved_faults.h: makes a fault in a relocated instruction look like one in the original, since runtimes
 * recognise their own faults by address.
 *
 * The agent's exception handler, which runs first, changes the address to the original's. If a handler then
 * resumes the thread at an instruction that a patch has overwritten, the thread is sent to the copy instead.
 * Two things see it on its way: a vectored continue handler, and a hook on NtContinue(), for handlers that
 * resume the thread themselves and for Wine, which calls no continue handler. */
#ifndef AGENT_CALL_MOVED_FAULTS_H
#define AGENT_CALL_MOVED_FAULTS_H

#include <stdbool.h>
#include <windows.h>

bool moved_faults_start(void);
void moved_faults_stop(void);

/* For every exception, before any other handler sees it. */
void moved_fault_show_original(EXCEPTION_POINTERS *exception);
/* For every context that a thread is about to resume in. */
void moved_fault_resume(CONTEXT *context);

#endif
