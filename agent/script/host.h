/* host.h: where the agent and the script engines meet, inside the target.
 * The controller compiles scripts into a plan, and into one binding for each function they probe; to
 * the agent both are opaque bytes, 8-aligned, which stay in place until script_host_stop() returns. */
#ifndef AGENT_SCRIPT_HOST_H
#define AGENT_SCRIPT_HOST_H

#include "probes/shared/call_state.h"

#include <windows.h>

enum { SCRIPT_CARRIED_SLOTS = 16, SCRIPT_LARGEST_RECORD = 4096 };

typedef struct {
    const CallState *state; /* at leave it has the entry registers too */
    uint64_t *carried;      /* SCRIPT_CARRIED_SLOTS for this binding, from enter to leave; not cleared */
} ScriptCall;

/* The engines' side. The agent calls it with every register and the last error saved, and with probes
 * off on this stack. The target may be inside its heap, its C runtime or the loader at the time. */
void script_host_start(const void *blob, size_t size); /* takes the plan, and runs the begin handlers */
void script_host_enter(const void *binding, const ScriptCall *call);
void script_host_leave(const void *binding, const ScriptCall *call);
/* About every 100 ms, on the agent's own thread. */
void script_host_tick(void);
/* Runs the end handlers: at detach, or as the process exits, when other threads may be anywhere. */
void script_host_end(void);
/* After a detach, once no handler is running: frees everything, so that start can come again. */
void script_host_stop(void);
/* First to see every exception in the process; returns EXCEPTION_CONTINUE_SEARCH for the target's own. */
LONG script_host_exception(EXCEPTION_POINTERS *exception);

/* The agent's side. None of these locks or calls the system. */

/* Zeroed, 64-aligned memory in the shared section, which outlives a crash. NULL once it is used up. */
void *agent_shared_allocate(size_t size);
/* The controller sees the section at another address, so links inside it are offsets from this. */
uint8_t *agent_shared_base(void);
/* One word in the section, at first 0, from which the controller finds all that the engines keep there. */
_Atomic uint64_t *agent_script_root(void);
/* Sends bytes through the ring, stamped with the time and thread. False if they were lost (and counted). */
bool agent_emit(const void *bytes, size_t size);
/* Calls `function` as a handler is called, unless probes are off on this stack or the recording is. */
void agent_run_as_handler(void (*function)(void *context), void *context);
/* As target_stack(), for the calling thread as it was at an exception. */
size_t agent_exception_stack(const CONTEXT *context, uint64_t *addresses, size_t most, bool *truncated);
/* Since the recording began. */
uint64_t agent_now_ns(void);

#endif
