/* host.h: runs the scripts' handlers inside the target, each by the engine of its language.
 * The controller compiles scripts into a plan, and into one binding for each function they probe; to
 * the agent both are opaque bytes, 8-aligned, which stay in place until script_host_stop() returns. */
#ifndef AGENT_SCRIPT_HOST_H
#define AGENT_SCRIPT_HOST_H

#include "agent/script/engine.h"

/* The agent calls these with every register and the last error saved, and with probes
 * off on this stack. The target may be inside its heap, its C runtime or the loader at the time. */

/* Takes the plan, and runs the begin handlers. `engines` has one for each language, and must stay. */
void script_host_start(const void *blob, size_t size, const ScriptEngines *engines);
/* For each binding, before its probe goes in. One thread at a time calls it. */
void script_host_prepare(const void *binding);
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

#endif
