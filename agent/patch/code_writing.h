/* code_writing.h: writes the patches of one plan into the program's code, or its own bytes back, while its
 * threads are paused. */
#ifndef AGENT_PATCH_CODE_WRITING_H
#define AGENT_PATCH_CODE_WRITING_H

#include "agent/patch/pause.h"
#include "probes/shared/protocol.h"

/* When a patch inside a function was last taken out, in ticks. Any thread may read it. */
extern uint64_t patcher_hits_removed_at;

typedef enum { ARRIVING, DEPARTING, DEPARTING_WITH_EXITS } Move;

bool patch_is_due(const Patch *patch, Move move);
bool plan_has_due(const Plan *plan, Move move);
bool patch_has_thread_inside(const Plan *plan, const Patch *patch, const Pause *pause, bool installing);
/* Leaves each due patch's outcome in its `state`. */
void plan_write(Plan *plan, const Pause *pause, Move move);

/* In one of a plan's two tables; NULL if it has no such instruction. */
const MovedInstruction *moved_find(const MovedInstruction *table, size_t count, uint64_t from);

#endif
