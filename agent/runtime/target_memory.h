/* target_memory.h: what makes target_read() safe: a vectored exception handler that stays first, so the
 * program's own handlers and crash reporters never see a fault of the agent's. */
#ifndef AGENT_RUNTIME_TARGET_MEMORY_H
#define AGENT_RUNTIME_TARGET_MEMORY_H

#include <stdbool.h>

/* Adds the handler, or moves it ahead of those added since. */
bool fault_handler_put_first(void);
void fault_handler_remove(void);

#endif
