/* heap.h: memory for scripts, straight from the system, since a handler may run inside the target's
 * own allocator. A heap is used by one thread at a time; set `limit` in a zeroed one. */
#ifndef AGENT_SCRIPT_HEAP_H
#define AGENT_SCRIPT_HEAP_H

#include <stddef.h>
#include <stdint.h>

/* Size classes go up in steps, then double. */
enum { SCRIPT_HEAP_CLASSES = 40, SIZE_CLASS_STEP = 16, LARGEST_STEPPED_SIZE = 512 };

static inline size_t size_class_of(size_t size) {
    if (size <= LARGEST_STEPPED_SIZE) {
        return (size + SIZE_CLASS_STEP - 1) / SIZE_CLASS_STEP;
    }
    return LARGEST_STEPPED_SIZE / SIZE_CLASS_STEP +
           (size_t)(64 - __builtin_clzll((size - 1) / LARGEST_STEPPED_SIZE));
}

static inline size_t size_of_class(size_t class) {
    size_t stepped = LARGEST_STEPPED_SIZE / SIZE_CLASS_STEP;
    return class <= stepped ? class * SIZE_CLASS_STEP : (size_t)LARGEST_STEPPED_SIZE << (class - stepped);
}

typedef struct HeapPages HeapPages;

typedef struct {
    void *free_blocks[SCRIPT_HEAP_CLASSES];
    uint8_t *unused, *unused_end;
    HeapPages *pages;
    size_t held, limit; /* in bytes taken from the system */
} ScriptHeap;

/* 16-aligned and not zeroed. NULL past the limit. */
void *script_heap_allocate(ScriptHeap *heap, size_t size);
/* `size` is the one that was asked for. Accepts NULL. */
void script_heap_release(ScriptHeap *heap, void *block, size_t size);
/* As realloc(), and with a size of 0 as free(). */
void *script_heap_resize(ScriptHeap *heap, void *block, size_t old_size, size_t size);
/* Releases every block. */
void script_heap_clear(ScriptHeap *heap);

/* Zeroed pages, or NULL. */
void *script_pages_allocate(size_t size);
/* Accepts NULL. */
void script_pages_release(void *pages);

#endif
