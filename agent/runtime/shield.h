/* shield.h: the way from a probe into code that is not written for the hot path: Windows, the C
 * runtime, scripts. The stubs save only the registers that the agent's own code uses. */
#ifndef AGENT_RUNTIME_SHIELD_H
#define AGENT_RUNTIME_SHIELD_H

#include "agent/runtime/upcalls.h"

void shield_prepare(void);
/* Runs the function and then restores the last error and status, MXCSR and the upper vector halves. */
void shield_call(void (*function)(void *context), void *context);
/* The same for a script's handler, which so needs no function in between to unpack a context. */
void shield_call_script(ScriptUpcall *handler, const void *binding, const ScriptCall *call);

#endif
