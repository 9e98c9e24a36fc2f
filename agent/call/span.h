/* span.h: times spans, from one line of a function to another (probes/shared/span.h). */
#ifndef AGENT_CALL_SPAN_H
#define AGENT_CALL_SPAN_H

#include "agent/call/stubs.h"

/* Called by stub_hit(), for a site that acts at leave. One that marks no span is passed on as a hit. */
void span_reach_mark(const Site *site, Registers *registers);

#endif
