/* clock.h: the probes' clock: the processor's time-stamp counter where it runs at a constant rate, else
 * the performance counter. */
#ifndef INJECTOR_DRAIN_CLOCK_H
#define INJECTOR_DRAIN_CLOCK_H

#include "trace/spool/format.h"

#include <stdbool.h>

typedef struct {
    bool uses_tsc;
    SpoolClock first;
} ProbeClock;

ProbeClock probe_clock_start(void);
/* Both clocks at the same instant, as nearly as can be had. */
SpoolClock probe_clock_read(const ProbeClock *clock);
/* In units of 2^-32, as measured since the start. */
uint64_t probe_clock_ns_per_tick(const ProbeClock *clock);

#endif
