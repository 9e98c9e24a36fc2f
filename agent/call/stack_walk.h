/* stack_walk.h: the agent's side of target_stack() (probes/shared/call_state.h). */
#ifndef AGENT_CALL_STACK_WALK_H
#define AGENT_CALL_STACK_WALK_H

/* Call it when code goes away: what was learnt about its frames is wrong for the next code there. */
void stack_walk_forget(void);

#endif
