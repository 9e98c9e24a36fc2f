/* intervals.h: sampling intervals belong to the whole machine and outlast any session, so each one that
 * is changed is remembered and put back. A zeroed EtwIntervals is ready. */
#ifndef SAMPLING_KERNEL_INTERVALS_H
#define SAMPLING_KERNEL_INTERVALS_H

#include "sampling/kernel/counters.h"

enum { ETW_TIMER_UNITS_PER_SECOND = 10000000, ETW_USUAL_TIMER_INTERVAL = 10000 };

typedef struct {
    EtwInterval saved[ETW_MOST_COUNTERS + 1];
    size_t count;
} EtwIntervals;

/* Enables the privilege, and reads the timer as the cheapest proof that there is a kernel to talk to. */
bool etw_may_sample(const EtwApi *api, Error *error);
bool etw_interval_get(const EtwApi *api, EtwInterval *interval, Error *error);
/* Windows takes any value and keeps the nearest it allows, which `interval` then holds. */
bool etw_interval_change(const EtwApi *api, EtwIntervals *changed, EtwInterval *interval, Error *error);
bool etw_intervals_restore(const EtwApi *api, EtwIntervals *changed, Error *error);

#endif
