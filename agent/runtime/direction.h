/* direction.h: hand-written code may call a probed function with the direction flag set, which makes string
 * instructions run backwards. The agent clears it around the code that has any. */
#ifndef AGENT_RUNTIME_DIRECTION_H
#define AGENT_RUNTIME_DIRECTION_H

#include "agent/runtime/hints.h"

#include <stdbool.h>

/* Returns whether it was set. */
static inline bool direction_clear(void) {
    enum { DIRECTION_FLAG = 0x400 };
    bool was_set = __builtin_ia32_readeflags_u64() & DIRECTION_FLAG;
    if (UNLIKELY(was_set)) {
        __asm__ volatile("cld" : : : "memory");
    }
    return was_set;
}

static inline void direction_restore(bool was_set) {
    if (UNLIKELY(was_set)) {
        __asm__ volatile("std" : : : "memory");
    }
}

#endif
