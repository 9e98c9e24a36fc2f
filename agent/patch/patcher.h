/* patcher.h: puts the recorder's patches into the program's code, and takes them out again.
 * But for patcher_plan_holding(), the caller holds the agent's lock. */
#ifndef AGENT_PATCH_PATCHER_H
#define AGENT_PATCH_PATCHER_H

#include "probes/shared/protocol.h"

bool patcher_prepare(void);
/* Takes over a list of plans, and leaves each patch's outcome in it. Returns the longest pause, in ns. */
uint64_t patcher_install(Plan *plans);
/* The module may already be unmapped, so its bytes are left alone. */
void patcher_forget_module(uint64_t base);
void patcher_restore(void);
/* Once no thread can be running an action. */
void patcher_free_plans(void);

const Plan *patcher_plan_holding(uint64_t code_address);

#endif
