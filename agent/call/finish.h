/* finish.h: the ways in which a lane's top call ends. Each adds it to its tally, runs its actions and, if it
 * is kept, writes its record. The lane must be claimed. */
#ifndef AGENT_CALL_FINISH_H
#define AGENT_CALL_FINISH_H

#include "agent/call/open_call.h"

/* `registers` is NULL when the call has no result to show. */
void finish_top(Lane *lane, RecordKind kind, uint64_t now, const Registers *registers);
/* The same, and books the probe's work at both of its ends as overhead of its caller. */
void leave_top(Lane *lane, RecordKind kind, uint64_t now, const Registers *registers);
/* When it ended is not known. */
void finish_untimed(Lane *lane);
/* Its frame is gone. */
void finish_vanished(Lane *lane);
/* Every call of the lane, none of which will return. `ended` is 0 if it is not known when they stopped. */
void finish_all(Lane *lane, uint64_t ended);

#endif
