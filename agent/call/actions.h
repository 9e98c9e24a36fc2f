/* actions.h: what a probe does besides timing: captures, conditions, scripts and the agent's hooks. */
#ifndef AGENT_CALL_ACTIONS_H
#define AGENT_CALL_ACTIONS_H

#include "agent/call/lane.h"
#include "agent/call/stubs.h"

/* Both leave the record's parts in the call's staging memory, and set `is_wanted`. `site` is the call's:
 * reading it from there would make a script wait for the lane to be found. */
void actions_enter(Lane *lane, OpenCall *call, Registers *registers, const Site *site);
/* True if the call is to end the recording. */
bool actions_leave(Lane *lane, OpenCall *call, RecordKind kind, uint64_t duration,
                   const Registers *registers);

#endif
