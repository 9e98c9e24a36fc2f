/* own_code.h: the frames of thunks and of the agent in a stack. */
#ifndef TRACE_SPOOL_OWN_CODE_H
#define TRACE_SPOOL_OWN_CODE_H

#include "base/map.h"
#include "base/vector.h"
#include "trace/spool/format.h"

typedef struct {
    IntMap by_pid;
} OwnCode;

void own_code_add(OwnCode *own, uint32_t pid, SpoolOwnCode range);

typedef enum { LEAF_IN_PROGRAM, LEAF_IN_THUNK, LEAF_IN_AGENT } StackLeaf;
typedef VECTOR(uint32_t) ProbeIds;

/* Lists the probes whose thunks are in the stack, the innermost first, and says whose code was running. */
StackLeaf own_code_probes(OwnCode *own, uint32_t pid, const uint64_t *addresses, size_t count,
                          ProbeIds *probes);
/* A TraceStackFilter; its context is the OwnCode. It takes Sonde's frames out, and where one of them was
 * running, leaves TRACE_OVERHEAD_ADDRESS in place of the probed function. */
size_t own_code_filter(void *context, uint32_t pid, uint64_t *addresses, size_t count);
void own_code_free(OwnCode *own);

#endif
