/* own_code.h: takes the frames of thunks and of the agent out of a stack. */
#ifndef TRACE_SPOOL_OWN_CODE_H
#define TRACE_SPOOL_OWN_CODE_H

#include "base/map.h"
#include "trace/spool/format.h"

typedef struct {
    IntMap by_pid;
} OwnCode;

void own_code_add(OwnCode *own, uint32_t pid, SpoolOwnCode range);
/* A TraceStackFilter; its context is the OwnCode. */
size_t own_code_filter(void *context, uint32_t pid, uint64_t *addresses, size_t count);
void own_code_free(OwnCode *own);

#endif
