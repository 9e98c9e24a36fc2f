/* investigate.h: steers a recording for `sonde why`. It looks at the samples so far, probes the program's own
 * functions that have the time, and looks again as the program moves on. */
#ifndef INJECTOR_WHY_INVESTIGATE_H
#define INJECTOR_WHY_INVESTIGATE_H

#include "injector/plan/options.h"
#include "injector/steering.h"

typedef struct Investigation Investigation;

/* Sets the options that the user left open, and adds the first probes to them. `budget` is the share of the
 * program's time that it may cost. */
Investigation *investigation_open(RecordOptions *options, const StringList *symbol_paths, double budget,
                                  Error *error);
/* Accepts NULL. */
void investigation_close(Investigation *investigation);
/* For RecorderEvents.steer, with the Investigation as the context. */
void investigate(Steering *steering, void *context);

#endif
