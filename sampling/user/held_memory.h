/* held_memory.h: a process's memory during one hold. Each read of another process is dear whatever its size,
 * so small reads are answered from the snapshot's stack, or from whole blocks that are read once. */
#ifndef SAMPLING_USER_HELD_MEMORY_H
#define SAMPLING_USER_HELD_MEMORY_H

#include "sampling/user/thread_hold.h"

enum { HELD_BLOCK_SIZE = 16384, HELD_MOST_BLOCKS = 32 };

typedef struct {
    HANDLE process;
    const Snapshot *snapshot;
    size_t blocks_read;
    struct {
        uint64_t address, size;
    } blocks[HELD_MOST_BLOCKS];
    uint8_t bytes[HELD_MOST_BLOCKS][HELD_BLOCK_SIZE];
} HeldMemory;

/* Forgets what was read before. */
void held_memory_begin(HeldMemory *memory, HANDLE process, const Snapshot *snapshot);
bool held_memory_read(HeldMemory *memory, uint64_t address, void *out, size_t size);

#endif
