/* timer_trial.h: Windows can accept a request for samples and then give none, as when other software holds
 * the profiling timer. Only a sample in a log proves that it works. */
#ifndef SAMPLING_KERNEL_TIMER_TRIAL_H
#define SAMPLING_KERNEL_TIMER_TRIAL_H

#include "sampling/kernel/intervals.h"

/* Samples for a moment, in a session of its own whose log is in `folder` meanwhile. The caller has the claim,
 * and has changed no interval yet. The machine is left as it was. */
bool etw_try_timer(const EtwApi *api, const char *folder, EtwIntervals *changed, Error *error);

#endif
