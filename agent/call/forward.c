#include "agent/call/forward.h"

#include "agent/call/offsets.h"
#include "agent/call/stack_walk.h"
#include "agent/runtime/recording.h"
#include "base/memory.h"

enum { PAGE_SIZE = 4096, COPY_STEP = 16 };

extern const uint64_t forwarders[FORWARDER_COUNT];

/* Windows grows a stack by one page at a time, so a large frame's pages must be touched in order. */
static void commit_stack(uint64_t top, uint32_t size) {
    for (uint32_t depth = PAGE_SIZE; depth < size; depth += PAGE_SIZE) {
        (void)*(const volatile uint8_t *)(top - depth);
    }
}

uint32_t forward_prepare(const Site *site, Registers *registers, OpenCall *call, uint64_t room) {
    uint64_t thunk_sp = registers_thunk_sp(registers);
    uint64_t arguments = thunk_sp + site->frame_size + 8;
    uint64_t stack_base = TEB_FIELD(uint64_t, TEB_STACK_BASE);
    uint64_t frame_end = stack_walk_caller_end(arguments - 8, registers);
    if (frame_end < arguments || frame_end > stack_base) {
        return 0;
    }
    uint64_t size = ALIGN_UP(MAX(frame_end - arguments, site->forwarded_slots * sizeof(uint64_t)), COPY_STEP);
    size = MIN(size, (stack_base - arguments) / COPY_STEP * COPY_STEP);
    size_t choice = 0;
    uint32_t capacity = SMALLEST_FORWARDER;
    for (; choice < FORWARDER_COUNT && capacity < size << site->writes_back; choice++) {
        capacity *= 2;
    }
    uint32_t taken = capacity + FORWARDER_EXTRA;
    if (!size || choice == FORWARDER_COUNT || taken > room ||
        thunk_sp - TEB_FIELD(uint64_t, TEB_STACK_END) < taken + STACK_TO_SPARE) {
        return 0;
    }
    commit_stack(thunk_sp, taken);
    *(Forwarding *)thunk_sp = (Forwarding){.rax = registers->rax,
                                           .forwarder = forwarders[choice],
                                           .body = site->body,
                                           .arguments = arguments,
                                           .start = recording.uses_tsc ? &call->start : NULL,
                                           .recording = site->recording,
                                           .size = (uint32_t)size,
                                           .writes_back = site->writes_back};
    return taken;
}
