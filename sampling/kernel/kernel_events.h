/* kernel_events.h: the flags and stack hooks that make the kernel log what was asked for. */
#ifndef SAMPLING_KERNEL_KERNEL_EVENTS_H
#define SAMPLING_KERNEL_KERNEL_EVENTS_H

#include "sampling/kernel/events.h"

typedef struct {
    uint32_t words[ETW_GROUP_MASK_WORDS];
} EtwGroupMask;

/* Windows lists all processes, images or open files whenever their flag goes on or off, so those flags stay
 * on from the session's start to its stop. */
typedef struct {
    EtwGroupMask idle;  /* only those, which name what other events refer to */
    EtwGroupMask trial; /* and the samples of counters, which Windows may refuse */
    EtwGroupMask all;
    size_t stack_count;
    EtwEventId stacks[16];
} EtwKernelEvents;

typedef struct {
    bool timer_samples, counter_samples, switch_counters;
} EtwKernelSampling;

EtwKernelEvents etw_kernel_events(const EtwEvents *events, EtwKernelSampling sampling);
EtwEventId etw_context_switch_event(void);

#endif
