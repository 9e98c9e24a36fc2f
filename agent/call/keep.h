/* keep.h: which calls are written out singly: a probe's first --max-calls, then its slowest. A lane may
 * keep a few too many, so as not to share a counter; the trace gets exactly the right ones. */
#ifndef AGENT_CALL_KEEP_H
#define AGENT_CALL_KEEP_H

#include "agent/runtime/recording.h"

bool keep_past_quota(ProbeTally *tally, const Site *site, uint64_t duration);

static inline bool keep_call(ProbeTally *tally, const Site *site, uint64_t duration) {
    if (tally->quota) {
        tally->quota--;
        return true;
    }
    return duration >= tally->threshold && keep_past_quota(tally, site, duration);
}

#endif
