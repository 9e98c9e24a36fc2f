#include "agent/script/heap.h"

#include "base/memory.h"

#include <string.h>
#include <windows.h>

/* Blocks above LARGEST_SMALL have pages of their own. */
enum { LARGEST_SMALL = 32 << 10, GRANULE = 64 << 10, LARGEST_GROWTH = 1 << 20 };

struct HeapPages {
    _Alignas(16) HeapPages *next;
    HeapPages **link;
    size_t size;
};

void *script_pages_allocate(size_t size) {
    return VirtualAlloc(NULL, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void script_pages_release(void *pages) {
    if (pages) {
        VirtualFree(pages, 0, MEM_RELEASE);
    }
}

static HeapPages *add_pages(ScriptHeap *heap, size_t size) {
    HeapPages *pages = size <= heap->limit - heap->held ? script_pages_allocate(size) : NULL;
    if (!pages) {
        return NULL;
    }
    *pages = (HeapPages){heap->pages, &heap->pages, size};
    if (pages->next) {
        pages->next->link = &pages->next;
    }
    heap->pages = pages;
    heap->held += size;
    return pages;
}

void *script_heap_allocate(ScriptHeap *heap, size_t size) {
    if (size > LARGEST_SMALL) {
        HeapPages *pages = size < heap->limit ? add_pages(heap, size + sizeof *pages) : NULL;
        return pages ? pages + 1 : NULL;
    }
    size_t class = size_class_of(MAX(size, 1));
    void **block = heap->free_blocks[class];
    if (block) {
        heap->free_blocks[class] = *block;
        return (void *)block;
    }
    size = size_of_class(class);
    if ((size_t)(heap->unused_end - heap->unused) < size) {
        HeapPages *pages = add_pages(heap, MIN(ALIGN_UP(heap->held / 4 + 1, GRANULE), LARGEST_GROWTH));
        if (!pages) {
            return NULL;
        }
        heap->unused = (uint8_t *)(pages + 1);
        heap->unused_end = (uint8_t *)pages + pages->size;
    }
    heap->unused += size;
    return heap->unused - size;
}

void script_heap_release(ScriptHeap *heap, void *block, size_t size) {
    if (!block) {
        return;
    }
    if (size <= LARGEST_SMALL) {
        size_t class = size_class_of(MAX(size, 1));
        *(void **)block = heap->free_blocks[class];
        heap->free_blocks[class] = block;
        return;
    }
    HeapPages *pages = (HeapPages *)block - 1;
    *pages->link = pages->next;
    if (pages->next) {
        pages->next->link = pages->link;
    }
    heap->held -= pages->size;
    script_pages_release(pages);
}

void *script_heap_resize(ScriptHeap *heap, void *block, size_t old_size, size_t size) {
    void *moved = NULL;
    if (size) {
        if (block && MAX(size, old_size) <= LARGEST_SMALL && size_class_of(size) == size_class_of(old_size)) {
            return block;
        }
        moved = script_heap_allocate(heap, size);
        if (!moved || !block) {
            return moved;
        }
        memcpy(moved, block, MIN(size, old_size));
    }
    script_heap_release(heap, block, old_size);
    return moved;
}

void script_heap_clear(ScriptHeap *heap) {
    for (HeapPages *pages = heap->pages; pages;) {
        HeapPages *next = pages->next;
        script_pages_release(pages);
        pages = next;
    }
    *heap = (ScriptHeap){.limit = heap->limit};
}
