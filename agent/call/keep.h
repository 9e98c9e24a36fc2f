/* keep.h: which calls are written out singly. keep.c explains the rules. */
#ifndef AGENT_CALL_KEEP_H
#define AGENT_CALL_KEEP_H

#include "agent/runtime/recording.h"

enum { NOT_KEPT = -1 };

/* For a call that has ended, and that no condition turned down: log2 of its weight, or NOT_KEPT. */
int keep_call(const OpenCall *call, RecordKind kind, uint64_t duration);

#endif
