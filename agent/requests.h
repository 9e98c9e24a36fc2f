/* requests.h: what the agent asks of the recorder (probes/shared/protocol.h), and what it does with the
 * answers. */
#ifndef AGENT_REQUESTS_H
#define AGENT_REQUESTS_H

#include "probes/shared/protocol.h"

/* Watches for DLLs from now on, starts the scripts and installs the first probes. */
bool requests_start(void);
/* Adds and removes the probes that the recorder has been told to. */
void request_change(void);
void request_child(uint32_t pid, uint32_t tid);
/* Passes on the name, if the exception gives a thread one. */
void request_thread_name(const EXCEPTION_RECORD *exception);
/* Takes every patch out and stops watching for DLLs. */
void requests_stop(void);
/* Tells the recorder that the probes are out. It waits for no answer, since the recorder may be gone. */
void request_detached(void);

/* The scripts' plan, once they have started; else NULL. */
void *requests_script_plan(void);

#endif
