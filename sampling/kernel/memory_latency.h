/* memory_latency.h: how long this machine takes to fetch a line that is in no cache. */
#ifndef SAMPLING_KERNEL_MEMORY_LATENCY_H
#define SAMPLING_KERNEL_MEMORY_LATENCY_H

/* Takes some milliseconds. */
double memory_latency_ns(void);

#endif
