#include "agent/script/pool.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <windows.h>

enum { PIECE_SIZE = 64 << 10, MOST_CACHED = 32 };

uint8_t *pool_base;
static _Atomic uint32_t pool_used;

/* What threads released beyond their caches: a stack for each class, linked through the blocks' first words.
 * The upper half counts changes, so a thread that slept through some cannot take a stale link for the top. */
static _Atomic uint64_t released[SCRIPT_HEAP_CLASSES];

static volatile PoolBlock *link_of(PoolBlock block) {
    return pool_at(block);
}

static bool replace_top(size_t class, uint64_t *top, PoolBlock block) {
    return atomic_compare_exchange_weak(&released[class], top, ((*top >> 32) + 1) << 32 | block);
}

void pool_open(void) {
    pool_base = VirtualAlloc(NULL, POOL_SIZE, MEM_RESERVE, PAGE_READWRITE);
    pool_used = PIECE_SIZE; /* so that no block is 0 */
}

void pool_close(void) {
    script_pages_release(pool_base);
    pool_base = NULL;
    for (size_t i = 0; i < SCRIPT_HEAP_CLASSES; i++) {
        released[i] = 0;
    }
}

static bool take_piece(PoolCache *cache, size_t limit) {
    uint32_t piece = pool_used;
    do {
        if (!pool_base || piece >= limit) {
            return false;
        }
    } while (!atomic_compare_exchange_weak(&pool_used, &piece, piece + PIECE_SIZE));
    if (!VirtualAlloc(pool_at(piece), PIECE_SIZE, MEM_COMMIT, PAGE_READWRITE)) {
        return false;
    }
    cache->unused = piece;
    cache->unused_end = piece + PIECE_SIZE;
    return true;
}

PoolBlock pool_allocate(PoolCache *cache, size_t size, size_t limit) {
    size_t class = size_class_of(size);
    PoolBlock block = cache->released[class];
    if (block) {
        cache->released[class] = *link_of(block);
        cache->released_count[class]--;
        return block;
    }
    for (uint64_t top = released[class]; (PoolBlock)top;) {
        block = (PoolBlock)top;
        if (replace_top(class, &top, *link_of(block))) {
            return block;
        }
    }
    uint32_t rounded = (uint32_t)size_of_class(class);
    if (cache->unused_end - cache->unused < rounded && !take_piece(cache, limit)) {
        return 0;
    }
    cache->unused += rounded;
    return cache->unused - rounded;
}

void pool_release(PoolCache *cache, PoolBlock block, size_t size) {
    size_t class = size_class_of(size);
    if (block && cache->released_count[class] < MOST_CACHED) {
        *link_of(block) = cache->released[class];
        cache->released[class] = block;
        cache->released_count[class]++;
    } else if (block) {
        uint64_t top = released[class];
        do {
            *link_of(block) = (PoolBlock)top;
        } while (!replace_top(class, &top, block));
    }
}
