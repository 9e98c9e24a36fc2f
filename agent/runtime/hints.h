/* hints.h: what the hot paths tell the compiler. */
#ifndef AGENT_RUNTIME_HINTS_H
#define AGENT_RUNTIME_HINTS_H

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define NOINLINE __attribute__((noinline))
#define COLD __attribute__((cold, noinline))
/* Wine's unwinder does not take a jump out of a function for the end of its epilog. */
#define NO_TAIL_CALLS __attribute__((disable_tail_calls))
#define ALWAYS_INLINE inline __attribute__((always_inline))

#endif
