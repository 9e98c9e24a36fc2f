/* services.h: what the hot path's folder offers to the script engines: shared memory, the ring, stacks and
 * the clock. None of these locks or calls the system. */
#ifndef AGENT_CALL_SERVICES_H
#define AGENT_CALL_SERVICES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <windows.h>

enum { SCRIPT_LARGEST_RECORD = 4096 };

/* Zeroed, 64-aligned memory in the shared section, which outlives a crash. NULL once it is used up. */
void *agent_shared_allocate(size_t size);
/* The controller sees the section at another address, so links inside it are offsets from this. */
uint8_t *agent_shared_base(void);
/* One word in the section, at first 0, from which the controller finds all that the engines keep there. */
_Atomic uint64_t *agent_script_root(void);
/* Sends bytes through the ring, stamped with the time and thread. False if they were lost (and counted). */
bool agent_emit(const void *bytes, size_t size);
/* Calls `function` as a handler is called, unless probes are off on this stack or the recording is. */
void agent_run_as_handler(void (*function)(void *context), void *context);
/* As target_stack(), for the calling thread as it was at an exception. */
size_t agent_exception_stack(const CONTEXT *context, uint64_t *addresses, size_t most, bool *truncated);
/* Since the recording began. */
uint64_t agent_now_ns(void);

#endif
