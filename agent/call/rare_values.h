/* rare_values.h: notices the calls whose captured values a sample would be likely to miss. */
#ifndef AGENT_CALL_RARE_VALUES_H
#define AGENT_CALL_RARE_VALUES_H

#include "agent/runtime/recording.h"

/* Counts the call's outcome, stack and captured values. True if one of them has seldom been counted. */
bool count_rare_values(const OpenCall *call, RecordKind kind);

#endif
