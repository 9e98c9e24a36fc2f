#include "base/memory.h"

#include <stdio.h>
#include <string.h>
#ifndef _WIN32
#include <sys/mman.h>
#endif
#ifdef __GLIBC__
#include <malloc.h>
#endif

static void *checked(void *block) {
    if (!block) {
        fputs("sonde: out of memory. Close other programs, or work on a smaller input.\n", stderr);
        exit(1);
    }
    return block;
}

void *memory_new(size_t count, size_t item_size) {
    return checked(calloc(MAX(count, 1), MAX(item_size, 1)));
}

void *memory_resize(void *block, size_t count, size_t item_size) {
    size_t size = 0;
    return checked(__builtin_mul_overflow(count, item_size, &size) ? NULL : realloc(block, MAX(size, 1)));
}

void *memory_copy(const void *bytes, size_t size) {
    void *copy = memory_resize(NULL, size, 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

void memory_will_fill(void *block, size_t size) {
#ifdef MADV_HUGEPAGE
    enum { PAGE_SIZE = 4096 };
    size_t lead = (size_t)block % PAGE_SIZE;
    madvise((char *)block - lead, size + lead, MADV_HUGEPAGE);
#else
    (void)block;
    (void)size;
#endif
}

void memory_will_grow(void) {
#ifdef __GLIBC__
    /* With these settings the block comes from the end of the heap, and stays there, hint and all. */
    enum { ROOM = 24 << 20 };
    mallopt(M_MMAP_THRESHOLD, ROOM + 4096);
    mallopt(M_TRIM_THRESHOLD, 2 * ROOM);
    void *block = memory_resize(NULL, ROOM, 1);
    memory_will_fill(block, ROOM);
    free(block);
#endif
}
