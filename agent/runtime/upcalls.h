/* upcalls.h: how the agent's lower folders reach the higher ones: the script host, and the requests to the
 * recorder. agent/life.c fills in the table before a probe or the fault handler can run. */
#ifndef AGENT_RUNTIME_UPCALLS_H
#define AGENT_RUNTIME_UPCALLS_H

#include "probes/shared/call_state.h"

#include <windows.h>

enum { SCRIPT_CARRIED_SLOTS = 16 };

typedef struct {
    const CallState *state; /* at leave it has the entry registers too */
    uint64_t *carried;      /* SCRIPT_CARRIED_SLOTS for this binding, from enter to leave; not cleared */
} ScriptCall;

typedef void ScriptUpcall(const void *binding, const ScriptCall *call);

typedef struct {
    ScriptUpcall *script_enter, *script_leave;
    /* Gets every exception but the faults of target_read(), and answers as a vectored handler does. */
    LONG (*exception)(EXCEPTION_POINTERS *exception);
    /* The thread is about to go on in this context, through NtContinue(). */
    void (*resuming)(CONTEXT *context);
    /* The target has created a process, whose first thread has not run yet. */
    void (*child_created)(uint32_t pid, uint32_t tid);
} Upcalls;

#endif
