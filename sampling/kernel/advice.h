/* advice.h: ETW's error codes as a cause and a next step. */
#ifndef SAMPLING_KERNEL_ADVICE_H
#define SAMPLING_KERNEL_ADVICE_H

#include "base/error.h"

/* `attempt` completes "cannot ...". Returns false. */
bool etw_fail(Error *error, const char *attempt, uint32_t code);
/* True for success; otherwise as etw_fail(). */
bool etw_check(Error *error, const char *attempt, uint32_t code);

#endif
