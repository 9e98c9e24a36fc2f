/* Allocates known amounts, each kind from a function of its own, for the `allocations` script. */
#include <stdlib.h>
#include <windows.h>

#define SEPARATE __attribute__((noinline, disable_tail_calls)) static

enum { PAGE = 4096, MB = 1 << 20, THREADS = 4, ROUNDS = 300 };

static void *volatile kept;
static void *handed_over[100];

SEPARATE void leak(void) {
    for (int i = 0; i < 100; i++) {
        kept = malloc(1000);
    }
}

SEPARATE void churn(void) {
    for (int i = 0; i < 500; i++) {
        kept = malloc(200);
        free(kept);
    }
}

SEPARATE void grow(void) {
    kept = NULL;
    for (size_t i = 1; i <= 10; i++) {
        void *larger = realloc(kept, i * 1000);
        kept = larger ? larger : kept;
    }
}

SEPARATE void zero(void) {
    for (int i = 0; i < 10; i++) {
        kept = calloc(100, 100);
    }
}

static DWORD WINAPI free_them(void *unused) {
    (void)unused;
    for (int i = 0; i < 100; i++) {
        free(handed_over[i]);
    }
    return 0;
}

SEPARATE void hand_over(void) {
    for (int i = 0; i < 100; i++) {
        handed_over[i] = malloc(333);
    }
}

SEPARATE void fill_doomed_heap(HANDLE heap) {
    for (int i = 0; i < 10; i++) {
        kept = HeapAlloc(heap, 0, 7777);
    }
    HeapFree(heap, 0, kept);
}

SEPARATE void fill_lasting_heap(HANDLE heap) {
    for (int i = 0; i < 3; i++) {
        kept = HeapAlloc(heap, 0, 7777);
    }
}

/* A heap tends to get the address of the one before, and so do its blocks. */
static void use_private_heaps(void) {
    for (int i = 0; i < 2; i++) {
        HANDLE heap = HeapCreate(0, 0, 0);
        fill_doomed_heap(heap);
        HeapDestroy(heap);
    }
    fill_lasting_heap(HeapCreate(0, 0, 0));
}

/* The request by which Windows' low-fragmentation heap gets a block to cut small ones from. */
SEPARATE void refill_as_the_heap_does(void) {
    kept = HeapAlloc(GetProcessHeap(), 0x800000, 960 << 10);
}

/* The heap gets this from the system, as virtual memory. */
SEPARATE void take_huge_block(void) {
    kept = HeapAlloc(GetProcessHeap(), 0, 8 << 20);
}

static char *reserve(size_t size) {
    return VirtualAlloc(NULL, size, MEM_RESERVE, PAGE_READWRITE);
}

#define COMMIT(address, size) (kept = VirtualAlloc(address, size, MEM_COMMIT, PAGE_READWRITE))

SEPARATE void release_scattered(void) {
    char *region = reserve((size_t)64 << 30);
    COMMIT(region + MB, MB);
    COMMIT(region + ((size_t)40 << 30), MB);
    VirtualFree(region, 0, MEM_RELEASE);
}

SEPARATE void decommit_head(void) {
    VirtualFree(COMMIT(NULL, 8 << 20), MB, MEM_DECOMMIT);
}

SEPARATE void decommit_tail(void) {
    VirtualFree((char *)COMMIT(NULL, 16 << 20) + MB, 15 << 20, MEM_DECOMMIT);
}

/* Two bytes that straddle a boundary take both pages with them. */
SEPARATE void decommit_middle(void) {
    VirtualFree((char *)COMMIT(NULL, 10 << 12) + (3 << 12) - 1, 2, MEM_DECOMMIT);
}

SEPARATE void decommit_all(void) {
    VirtualFree(COMMIT(NULL, 3 << 20), 0, MEM_DECOMMIT);
}

SEPARATE void fail_to_release(void) {
    VirtualFree((char *)COMMIT(NULL, 2 << 20) + MB, 0, MEM_RELEASE);
}

SEPARATE void grow_arena(void) {
    char *region = reserve(64 << 20);
    for (size_t i = 1; i <= 4; i++) {
        COMMIT(region, i * MB);
    }
}

SEPARATE void commit_by_other_names(void) {
    typedef void *WINAPI Allocator(HANDLE, void *, SIZE_T, ULONG, ULONG, void *, ULONG);
    Allocator *virtual_alloc_2 =
        (Allocator *)(void *)GetProcAddress(GetModuleHandleA("kernelbase"), "VirtualAlloc2");
    kept = virtual_alloc_2(GetCurrentProcess(), NULL, MB, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE, NULL, 0);
    kept = VirtualAllocEx(GetCurrentProcess(), NULL, 2 << 20, MEM_COMMIT, PAGE_READWRITE);
    VirtualFreeEx(GetCurrentProcess(), kept, PAGE, MEM_DECOMMIT);
}

/* The threads use neighbouring pages, and get each other's released regions. Each keeps one page. */
SEPARATE DWORD WINAPI race(void *page) {
    for (int i = 0; i < ROUNDS; i++) {
        VirtualFree(VirtualAlloc(NULL, PAGE, MEM_COMMIT, PAGE_READWRITE), 0, MEM_RELEASE);
        VirtualFree(page, PAGE, MEM_DECOMMIT);
        COMMIT(page, PAGE);
    }
    return 0;
}

int main(void) {
    void (*const steps[])(void) = {leak,
                                   churn,
                                   grow,
                                   zero,
                                   hand_over,
                                   use_private_heaps,
                                   refill_as_the_heap_does,
                                   take_huge_block,
                                   release_scattered,
                                   decommit_head,
                                   decommit_tail,
                                   decommit_middle,
                                   decommit_all,
                                   fail_to_release,
                                   grow_arena,
                                   commit_by_other_names};
    for (size_t i = 0; i < ARRAYSIZE(steps); i++) {
        steps[i]();
    }
    HANDLE threads[THREADS + 1] = {[THREADS] = CreateThread(NULL, 0, free_them, NULL, 0, NULL)};
    char *pages = reserve(MB);
    for (size_t i = 0; i < THREADS; i++) {
        threads[i] = CreateThread(NULL, 0, race, pages + i * PAGE, 0, NULL);
    }
    return (int)WaitForMultipleObjects(THREADS + 1, threads, TRUE, INFINITE);
}
