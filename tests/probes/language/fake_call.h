/* fake_call.h: runs a probe as the agent would, on a call that a test makes up in its own memory. */
#ifndef TESTS_PROBES_LANGUAGE_FAKE_CALL_H
#define TESTS_PROBES_LANGUAGE_FAKE_CALL_H

#include "base/text.h"
#include "probes/compile/compile.h"
#include "probes/run/evaluate.h"

/* Lets probes read these bytes, and returns their address. Nothing else is readable. */
uint64_t fake_memory(const void *bytes, size_t size);

typedef enum { DROPPED_AT_ENTER, DROPPED_AT_LEAVE, KEPT } Fate;

/* Appends the call's fields as a JSON object, if it is kept. Each half has just the room that it asks for. */
Fate fake_call(const CompiledProbe *probe, const CallState *call, Text *fields);

#endif
