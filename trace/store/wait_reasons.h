/* wait_reasons.h: why a thread waits, in the kernel's own terms (KWAIT_REASON). */
#ifndef TRACE_STORE_WAIT_REASONS_H
#define TRACE_STORE_WAIT_REASONS_H

#include <stdint.h>

/* "Unknown" for a number that is newer than this list. */
const char *wait_reason_name(uint32_t reason);

#endif
