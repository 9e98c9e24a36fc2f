/* thinning.h: which of the calls in a spool go into the trace, and with what weight. */
#ifndef TRACE_SPOOL_THINNING_H
#define TRACE_SPOOL_THINNING_H

#include "trace/spool/passes/lane_walk.h"

typedef struct {
    uint64_t offset, weight;
} SampledCall;

/* Those of the probes that have more records than their limit, in the spool's order. */
typedef VECTOR(SampledCall) SampledCalls;

SampledCalls thinning_choose(Contents *contents);
/* How many calls the record stands for in the trace; 0 if it is left out. */
uint64_t thinning_weight(const SampledCalls *chosen, const ProbeState *probe, const PlacedRecord *placed);

#endif
