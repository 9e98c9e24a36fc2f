/* sampled_times.h: a probe's times according to the user-mode sampler, for when probes took most of them.
 *
 * Add every sample and wait, then judge the probes once their totals are known, then correct each row. */
#ifndef TRACE_SPOOL_SAMPLED_TIMES_H
#define TRACE_SPOOL_SAMPLED_TIMES_H

#include "trace/spool/passes/contents.h"
#include "trace/spool/spool.h"

/* `probes` and `leaf` are as own_code_probes() gives them. */
void sampled_times_add(Contents *contents, const ProbeIds *probes, StackLeaf leaf, const SpoolSample *sample,
                       bool is_wait);
void sampled_times_judge(Contents *contents);
void sampled_times_correct_call(const ProbeState *probe, TraceCall *call);
void sampled_times_correct_probe(const ProbeState *probe, TraceProbe *row);

#endif
