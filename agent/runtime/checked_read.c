/* Where target_read.S goes while the program holds threads suspended. To deliver a fault, Windows locks its
 * list of exception handlers, so these ask what is readable instead of trying. */
#include "agent/runtime/held_threads.h"
#include "agent/runtime/shield.h"
#include "agent/runtime/target_memory.h"
#include "base/memory.h"
#include "probes/shared/call_state.h"

bool target_read_checked(void *out, uint64_t address, size_t size);
ptrdiff_t target_read_text_checked(void *out, uint64_t address, size_t most, size_t width);

enum { PAGE_BITS = 12, LENGTH_BITS = 28, LONGEST_RANGE = (1 << LENGTH_BITS) - 1 };

/* Asking takes long in a large heap, so the answers of this pause are remembered. Each is one word, with its
 * first page above its number of pages. One that has gone stale costs only the fault that it was to avoid. */
static _Atomic uint64_t readable_ranges[64];
static _Atomic uint32_t ranges_added, hold_of_ranges;

typedef struct {
    uint64_t page, end_page;
} Query;

static void ask_windows(void *context) {
    enum { READABLE = PAGE_READONLY | PAGE_READWRITE | PAGE_WRITECOPY };
    enum { ALSO_EXECUTABLE = PAGE_EXECUTE_READ | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY };
    Query *query = context;
    MEMORY_BASIC_INFORMATION region;
    if (VirtualQuery((void *)(query->page << PAGE_BITS), &region, sizeof region) &&
        region.State == MEM_COMMIT && region.Protect & (READABLE | ALSO_EXECUTABLE) &&
        !(region.Protect & PAGE_GUARD)) {
        uint64_t length = MIN(region.RegionSize >> PAGE_BITS, (uint64_t)LONGEST_RANGE);
        readable_ranges[ranges_added++ % COUNT_OF(readable_ranges)] = query->page << LENGTH_BITS | length;
        query->end_page = query->page + length;
    }
}

/* The page after the readable ones from `page` on, or 0 if that one cannot be read. */
static uint64_t end_of_readable(uint64_t page) {
    if (hold_of_ranges != holds_so_far) {
        hold_of_ranges = holds_so_far;
        for (size_t i = 0; i < COUNT_OF(readable_ranges); i++) {
            readable_ranges[i] = 0;
        }
    }
    for (size_t i = 0; i < COUNT_OF(readable_ranges); i++) {
        uint64_t range = readable_ranges[i];
        if (page - (range >> LENGTH_BITS) < (range & LONGEST_RANGE)) {
            return (range >> LENGTH_BITS) + (range & LONGEST_RANGE);
        }
    }
    Query query = {page, 0};
    shield_call(ask_windows, &query);
    return query.end_page;
}

/* How many of the bytes can be read, from the first on. */
static size_t readable_size(uint64_t address, size_t size) {
    uint64_t end = address;
    for (uint64_t end_page = 1; end_page && end - address < size;) {
        end_page = end_of_readable(end >> PAGE_BITS);
        end = end_page ? end_page << PAGE_BITS : end;
    }
    return MIN(end - address, size);
}

bool target_read_checked(void *out, uint64_t address, size_t size) {
    return readable_size(address, size) == size && target_read_unchecked(out, address, size);
}

ptrdiff_t target_read_text_checked(void *out, uint64_t address, size_t most, size_t width) {
    size_t readable = readable_size(address, most * width) / width;
    return readable || !most ? target_read_text_unchecked(out, address, readable, width) : -1;
}
