/* hints.h: what the hot paths tell the compiler. */
#ifndef AGENT_RUNTIME_HINTS_H
#define AGENT_RUNTIME_HINTS_H

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define NOINLINE __attribute__((noinline))
#define COLD __attribute__((cold, noinline))
#define ALWAYS_INLINE inline __attribute__((always_inline))

#endif
