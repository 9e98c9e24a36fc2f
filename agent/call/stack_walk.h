/* stack_walk.h: the agent's side of target_stack() (probes/shared/call_state.h). */
#ifndef AGENT_CALL_STACK_WALK_H
#define AGENT_CALL_STACK_WALK_H

#include "agent/call/stubs.h"

/* Where the frame of a function's caller ends, which is at its own return address. 0 if that is not known. */
uint64_t stack_walk_caller_end(uint64_t entry_sp, const Registers *registers);

/* Call it when code goes away: what was learnt about its frames is wrong for the next code there. */
void stack_walk_forget(void);

#endif
