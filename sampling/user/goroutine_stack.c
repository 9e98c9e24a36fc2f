#include "sampling/user/goroutine_stack.h"

#include "base/memory.h"
#include "sampling/process/native.h"

/* Go's heap, which holds the stacks, starts at 0xC000000000. A stack is aligned to its size. */
enum { GO_HEAP_PREFIX = 0xC0, SMALLEST_STACK = 8 << 10, LARGE_STACK = 32 << 10, ROOM_FOR_FRAME = 2 << 10 };

static uint64_t where_chain_leaves(const Snapshot *snapshot) {
    uint64_t rsp = snapshot->frame.registers[UNWIND_RSP], rbp = snapshot->frame.registers[UNWIND_RBP];
    for (uint64_t least = rsp; rbp >= rsp && rbp - rsp + sizeof rbp <= snapshot->stack_size;) {
        if (rbp < least) {
            return 0;
        }
        least = rbp + sizeof rbp;
        memcpy(&rbp, snapshot->stack + (rbp - rsp), sizeof rbp);
    }
    return rbp;
}

void goroutine_stack_copy(HANDLE process, Snapshot *snapshot, uint8_t *out) {
    uint64_t rbp = where_chain_leaves(snapshot);
    bool is_in_heap = rbp >> 32 == GO_HEAP_PREFIX && rbp % sizeof rbp == 0;
    /* Memory beside a small stack may not be there. */
    const uint64_t ranges[][2] = {
        {rbp - ROOM_FOR_FRAME, ALIGN_UP(rbp + 1, (uint64_t)LARGE_STACK)},
        {rbp - MIN(rbp % SMALLEST_STACK, ROOM_FOR_FRAME), ALIGN_UP(rbp + 1, (uint64_t)SMALLEST_STACK)}};
    snapshot->second_size = 0;
    for (size_t i = 0; is_in_heap && !snapshot->second_size && i < COUNT_OF(ranges); i++) {
        size_t size = ranges[i][1] - ranges[i][0];
        snapshot->second_address = ranges[i][0];
        snapshot->second_size = native_read(process, ranges[i][0], out, size) ? size : 0;
    }
}
