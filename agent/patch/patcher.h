/* patcher.h: puts the recorder's patches into the program's code, and takes them out again.
 * But for the searches at the end, the caller holds the agent's lock. */
#ifndef AGENT_PATCH_PATCHER_H
#define AGENT_PATCH_PATCHER_H

#include "agent/patch/code_writing.h"

bool patcher_prepare(void);
/* Notes the wishes, for the next patcher_install(). */
void patcher_switch(const PatchSwitch *switches, size_t count);

typedef bool ExitsAreNeeded(const Pause *pause);
/* Takes over a list of plans, and leaves each patch's outcome in it. Returns the longest pause, in ns. */
uint64_t patcher_install(Plan *plans, ExitsAreNeeded *exits_are_needed);
/* The module may already be unmapped, so its bytes are left alone. */
void patcher_forget_module(uint64_t base);
/* Frees the code and the function tables of unloaded modules, but not those that `is_needed` still wants. */
void patcher_release_unloaded(bool (*is_needed)(const uint8_t *code, size_t size));
void patcher_restore(void);
/* Once no thread can be running an action. */
void patcher_free_plans(void);

/* The plan whose generated code holds the address, or NULL. */
const Plan *patcher_plan_holding(uint64_t code_address);
/* The plan with a patch whose relocated bytes hold the address, after the first of them; or NULL. */
const Plan *patcher_plan_displacing(uint64_t address);

#endif
