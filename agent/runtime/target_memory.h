/* target_memory.h: what makes target_read() safe: a vectored exception handler that stays first, so the
 * program's own handlers and crash reporters never see a fault of the agent's. */
#ifndef AGENT_RUNTIME_TARGET_MEMORY_H
#define AGENT_RUNTIME_TARGET_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <windows.h>

/* Adds the handler, or moves it ahead of those added since. */
bool fault_handler_put_first(void);
void fault_handler_remove(void);
/* For an exception in code that reads as target_read.S does. False if it is not a read's; else the thread can
 * go on. */
bool read_fault_recover(EXCEPTION_POINTERS *exception);

/* The reads of call_state.h, but never asking Windows first. They change no vector register but xmm0 and
 * xmm1. */
bool target_read_unchecked(void *out, uint64_t address, size_t size);
ptrdiff_t target_read_text_unchecked(void *out, uint64_t address, size_t most, size_t width);

#endif
