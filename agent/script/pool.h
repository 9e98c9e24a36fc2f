/* pool.h: the memory of the shared maps. Any thread may allocate a block and any other release it, and none
 * waits for another. A released block stays readable until pool_close(), so a thread may read one that it
 * does not own, and find out afterwards whether what it read was still valid. */
#ifndef AGENT_SCRIPT_POOL_H
#define AGENT_SCRIPT_POOL_H

#include "agent/script/heap.h"

/* Past the limit there is room only for the blocks that removing an entry needs. */
enum { POOL_LIMIT = 512 << 20, POOL_SIZE = POOL_LIMIT + (64 << 20) };

/* An offset in the pool; 0 is no block. */
typedef uint32_t PoolBlock;

/* One thread's own blocks. Zeroed, it is empty. */
typedef struct {
    PoolBlock released[SCRIPT_HEAP_CLASSES];
    uint8_t released_count[SCRIPT_HEAP_CLASSES];
    PoolBlock unused, unused_end;
} PoolCache;

extern uint8_t *pool_base;

static inline void *pool_at(PoolBlock block) {
    return pool_base + block;
}

void pool_open(void);
/* Every PoolCache must be dropped with it. */
void pool_close(void);

/* 16-aligned and not zeroed; at most 16 KB. 0 if the pool would have to grow past `limit`. */
PoolBlock pool_allocate(PoolCache *cache, size_t size, size_t limit);
/* `size` is the one that was asked for. Accepts 0. */
void pool_release(PoolCache *cache, PoolBlock block, size_t size);

#endif
