/* investigate.h: steers a recording for `sonde why`. It looks at the samples so far, probes the program's own
 * functions that have the time, and looks again as the program moves on. */
#ifndef INJECTOR_WHY_INVESTIGATE_H
#define INJECTOR_WHY_INVESTIGATE_H

#include "injector/plan/options.h"
#include "injector/steering.h"

/* Unless --max-calls is given. More would make each look slower, and the findings no surer. */
enum { INVESTIGATION_MAX_CALLS = 4000 };

/* Unless --rate is given: 300 samples a second for a budget of 10%, since each can stop a thread for a
 * moment. */
static inline uint64_t investigation_rate_hz(double budget) {
    return (uint64_t)MIN(MAX(budget * 3000, 50), 1000);
}

typedef struct {
    const RecordOptions *options;
    const StringList *symbol_paths;
    double budget; /* the share of the program's time that it may cost */
} InvestigationOptions;

/* For RecorderEvents.steer, with InvestigationOptions as the context. */
void investigate(Steering *steering, void *options);

#endif
