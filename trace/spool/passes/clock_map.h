/* clock_map.h: turns the probes' ticks into the performance counter's time, by straight lines between
 * pairs of readings of both. */
#ifndef TRACE_SPOOL_CLOCK_MAP_H
#define TRACE_SPOOL_CLOCK_MAP_H

#include "base/vector.h"
#include "trace/spool/format.h"

#include <stdbool.h>

/* Every time that comes from a spool is held to this, so that sums and differences cannot overflow. */
#define CLOCK_LIMIT_NS (INT64_C(1) << 60)

typedef struct {
    VECTOR(SpoolClock) pairs;
    size_t segment; /* the one used last */
} ClockMap;

/* Pairs that do not move forward are dropped. */
void clock_map_add(ClockMap *map, SpoolClock pair);
int64_t clock_map_time(ClockMap *map, uint64_t ticks);
/* A length of time, at the whole recording's rate. */
int64_t clock_map_length(const ClockMap *map, uint64_t ticks);
/* Whether the rate ever changed, as it does when the machine sleeps or a virtual one is moved. */
bool clock_map_is_uneven(const ClockMap *map);

#endif
