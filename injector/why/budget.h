/* budget.h: keeps what `why` costs the program under its budget. A part is the sampler's, which slows
 * down to keep to it. This keeps the rest: it removes the dearest probes, and says when more may be added. */
#ifndef INJECTOR_WHY_BUDGET_H
#define INJECTOR_WHY_BUDGET_H

#include "injector/steering.h"

#define BUDGET_SAMPLERS_PART 0.45

typedef struct {
    Steering *steering;
    double share;                 /* of the recording's time */
    const StringList *own_probes; /* the user's, which stay */
    bool keeps_locks;             /* the user asked for --locks */
    int64_t start_ns;
    _Atomic int64_t spent_ns, paused_ns; /* all so far; and the part of that in pauses to change probes */
} Budget;

/* Returns when the recording ends. It is for a thread of its own, so that no slow look at the trace delays
 * it. */
void budget_enforce(void *budget);
bool budget_allows_more(const Budget *budget);
/* steering_change(), whose pause is charged. */
bool budget_change(Budget *budget, ProbeChange *change, Arena *arena);

#endif
