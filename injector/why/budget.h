/* budget.h: keeps the cost of the probes that `why` chose under its budget, by removing the dearest. */
#ifndef INJECTOR_WHY_BUDGET_H
#define INJECTOR_WHY_BUDGET_H

#include "injector/steering.h"

typedef struct {
    Steering *steering;
    double share;                 /* of the recording's time */
    const StringList *own_probes; /* the user's, which stay */
} Budget;

/* Returns when the recording ends. It is for a thread of its own, so that no slow look at the trace delays
 * it. */
void budget_enforce(void *budget);

#endif
