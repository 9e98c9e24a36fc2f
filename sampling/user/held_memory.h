/* held_memory.h: a process's memory during one hold. A read of another process is dear whatever its size, so
 * small reads are answered from the snapshot's stack, or from blocks that are read once. One hold mostly
 * needs what the last few did, so a block is cut to fit just that. */
#ifndef SAMPLING_USER_HELD_MEMORY_H
#define SAMPLING_USER_HELD_MEMORY_H

#include "base/map.h"
#include "sampling/user/thread_hold.h"

/* Windows allocates memory in granules of this size, so no block strays into another allocation. */
enum { HELD_GRANULE_SIZE = 65536, HELD_MOST_BLOCKS = 32 };

typedef struct {
    HANDLE process;
    const Snapshot *snapshot;
    size_t blocks_read;
    struct {
        uint64_t address, size;
    } blocks[HELD_MOST_BLOCKS];
    uint8_t bytes[HELD_MOST_BLOCKS][HELD_GRANULE_SIZE];
    IntMap needed; /* a granule's number to a bit for each 64th of it that was needed lately */
    uint64_t holds;
} HeldMemory;

/* Forgets what was read before. */
void held_memory_begin(HeldMemory *memory, HANDLE process, const Snapshot *snapshot);
bool held_memory_read(HeldMemory *memory, uint64_t address, void *out, size_t size);
/* Accepts NULL. */
void held_memory_free(HeldMemory *memory);

#endif
