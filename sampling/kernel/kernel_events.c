#include "sampling/kernel/kernel_events.h"

static const GUID perf_info = {0xce1dbfb4, 0x137e, 0x4da6, {0x87, 0xb0, 0x3f, 0x59, 0xaa, 0x10, 0x2c, 0xbc}};
static const GUID file_io = {0x90cbdc39, 0x4a3e, 0x11d1, {0x84, 0xf4, 0x00, 0x00, 0xf8, 0x04, 0x64, 0xe3}};
static const GUID thread = {0x3d6fa8d1, 0xfe05, 0x11d0, {0x9d, 0xda, 0x00, 0xc0, 0x4f, 0xd7, 0xba, 0x7c}};
static const GUID page_fault = {0x3d6fa8d3, 0xfe05, 0x11d0, {0x9d, 0xda, 0x00, 0xc0, 0x4f, 0xd7, 0xba, 0x7c}};
static const GUID disk_io = {0x3d6fa8d4, 0xfe05, 0x11d0, {0x9d, 0xda, 0x00, 0xc0, 0x4f, 0xd7, 0xba, 0x7c}};

enum { TIMER_SAMPLE = 46, COUNTER_SAMPLE = 47, CONTEXT_SWITCH = 36, READY_THREAD = 50 };
enum { FILE_IO_CREATE = 64, FILE_IO_READ = 67, FILE_IO_WRITE = 68, FILE_IO_FLUSH = 73 };
enum {
    DISK_READ_ISSUED = 12,
    DISK_WRITE_ISSUED = 13,
    DISK_FLUSH_ISSUED = 15,
    HARD_FAULT = 32,
    VIRTUAL_ALLOC = 98
};

/* Some bits have no EnableFlags name, and are in the mask's second word. */
enum { COUNTER_SAMPLE_WORD = 1, COUNTER_SAMPLE_BIT = 0x400 };

/* Files are named by events that need both. */
#define FILE_NAME_FLAGS (EVENT_TRACE_FLAG_DISK_IO | EVENT_TRACE_FLAG_DISK_FILE_IO)

EtwEventId etw_context_switch_event(void) {
    return (EtwEventId){.group = thread, .type = CONTEXT_SWITCH};
}

/* `types` get stacks, and end with 0. */
static void turn_on(EtwKernelEvents *kernel, uint32_t flags, const GUID *group, const uint8_t *types) {
    kernel->all.words[0] |= flags;
    for (; *types; types++) {
        kernel->stacks[kernel->stack_count++] = (EtwEventId){.group = *group, .type = *types};
    }
}

EtwKernelEvents etw_kernel_events(const EtwEvents *events, EtwKernelSampling sampling) {
    EtwKernelEvents kernel = {0};
    /* Without NO_SYSCONFIG, stopping takes an inventory of the hardware, which lasts seconds. */
    kernel.idle.words[0] = EVENT_TRACE_FLAG_NO_SYSCONFIG | EVENT_TRACE_FLAG_PROCESS |
                           EVENT_TRACE_FLAG_THREAD | EVENT_TRACE_FLAG_IMAGE_LOAD |
                           (events->files || events->disk || events->memory ? FILE_NAME_FLAGS : 0);
    kernel.all = kernel.idle;
    if (sampling.counter_samples) {
        kernel.all.words[COUNTER_SAMPLE_WORD] |= COUNTER_SAMPLE_BIT;
        turn_on(&kernel, 0, &perf_info, (const uint8_t[]){COUNTER_SAMPLE, 0});
    }
    kernel.trial = kernel.all;
    if (sampling.timer_samples) {
        turn_on(&kernel, EVENT_TRACE_FLAG_PROFILE, &perf_info, (const uint8_t[]){TIMER_SAMPLE, 0});
    }
    if (sampling.switch_counters) {
        kernel.all.words[0] |= EVENT_TRACE_FLAG_CSWITCH;
    }
    if (events->waits) {
        turn_on(&kernel, EVENT_TRACE_FLAG_CSWITCH | EVENT_TRACE_FLAG_DISPATCHER, &thread,
                (const uint8_t[]){CONTEXT_SWITCH, READY_THREAD, 0});
    }
    if (events->files) {
        turn_on(&kernel, EVENT_TRACE_FLAG_FILE_IO | EVENT_TRACE_FLAG_FILE_IO_INIT, &file_io,
                (const uint8_t[]){FILE_IO_CREATE, FILE_IO_READ, FILE_IO_WRITE, FILE_IO_FLUSH, 0});
    }
    if (events->disk) {
        turn_on(&kernel, EVENT_TRACE_FLAG_DISK_IO_INIT, &disk_io,
                (const uint8_t[]){DISK_READ_ISSUED, DISK_WRITE_ISSUED, DISK_FLUSH_ISSUED, 0});
    }
    if (events->memory) {
        turn_on(&kernel,
                EVENT_TRACE_FLAG_MEMORY_HARD_FAULTS | EVENT_TRACE_FLAG_VIRTUAL_ALLOC |
                    EVENT_TRACE_FLAG_PROCESS_COUNTERS,
                &page_fault, (const uint8_t[]){HARD_FAULT, VIRTUAL_ALLOC, 0});
    }
    return kernel;
}
