/* clock.h: the probes' clock: the processor's time-stamp counter (TSC) where it runs at a constant rate, else
 * the performance counter. A virtual machine can claim a constant rate that it does not keep, so
 * SONDE_PROBE_CLOCK=qpc asks for the performance counter in any case. */
#ifndef INJECTOR_DRAIN_CLOCK_H
#define INJECTOR_DRAIN_CLOCK_H

#include "base/arena.h"
#include "base/error.h"
#include "trace/spool/format.h"

#include <stdbool.h>

typedef struct {
    bool uses_tsc;
    SpoolClock first;
} ProbeClock;

bool probe_clock_start(ProbeClock *clock, Arena *arena, Error *error);
/* Both clocks at the same instant, as nearly as can be had. */
SpoolClock probe_clock_read(const ProbeClock *clock);
/* In units of 2^-32, as measured since the start. */
uint64_t probe_clock_ns_per_tick(const ProbeClock *clock);
/* A length of time, at that rate. */
int64_t probe_clock_to_ns(const ProbeClock *clock, uint64_t ticks);

#endif
