/* target_memory.h: what makes target_read() safe: a vectored exception handler that stays first, so the
 * program's own handlers and crash reporters never see a fault of the agent's. */
#ifndef AGENT_RUNTIME_TARGET_MEMORY_H
#define AGENT_RUNTIME_TARGET_MEMORY_H

#include <stdbool.h>
#include <windows.h>

/* Adds the handler, or moves it ahead of those added since. */
bool fault_handler_put_first(void);
void fault_handler_remove(void);
/* For an exception in code that reads as target_read.S does. False if it is not a read's; else the thread can
 * go on. */
bool read_fault_recover(EXCEPTION_POINTERS *exception);

#endif
