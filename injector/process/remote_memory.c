#include "injector/process/remote_memory.h"

#include "base/memory.h"
#include "sampling/process/calls.h"

#define GRANULE UINT64_C(0x10000)
#define REACH UINT64_C(0x7FF00000)
/* Windows keeps this range for its own DLLs. */
#define SYSTEM_BEGIN UINT64_C(0x70000000)
#define SYSTEM_END UINT64_C(0x80000000)

uint64_t remote_reserve(HANDLE process, size_t size) {
    return process_allocate_memory(process, 0, size, MEM_RESERVE, PAGE_NOACCESS);
}

/* Tries addresses from `at` on, up or down, and steps over whatever is in the way. */
static uint64_t search(HANDLE process, uint64_t size, uint64_t at, uint64_t lowest, uint64_t highest,
                       bool upwards) {
    uint64_t stride = GRANULE;
    while (at >= lowest && at <= highest) {
        MEMORY_BASIC_INFORMATION region;
        uint64_t probed = upwards ? at : at + size - GRANULE;
        if (!process_query_memory(process, probed, &region)) {
            return 0;
        }
        if (region.State != MEM_FREE) {
            uint64_t begin = region.AllocationBase ? (uint64_t)region.AllocationBase : probed;
            at = upwards ? ALIGN_UP(probed + region.RegionSize, GRANULE) : begin / GRANULE * GRANULE - size;
            stride = GRANULE;
        } else if ((at >= SYSTEM_END || at + size <= SYSTEM_BEGIN) &&
                   process_allocate_memory(process, at, size, MEM_RESERVE, PAGE_NOACCESS)) {
            return at;
        } else {
            at = upwards ? at + stride : at - stride;
            stride = MIN(stride * 2, 64 * GRANULE);
        }
    }
    return 0;
}

uint64_t remote_reserve_above(HANDLE process, size_t size, uint64_t base, uint64_t span) {
    size = ALIGN_UP(size, GRANULE);
    return search(process, size, ALIGN_UP(base + span, GRANULE), base, base + REACH - size, true);
}

uint64_t remote_reserve_near(HANDLE process, size_t size, uint64_t base, uint64_t span) {
    size = ALIGN_UP(size, GRANULE);
    uint64_t lowest = base + span > REACH + GRANULE ? base + span - REACH : GRANULE;
    uint64_t highest = base + REACH - size;
    uint64_t below = search(process, size, base - size, lowest, highest, false);
    return below ? below : remote_reserve_above(process, size, base, span);
}

uint64_t remote_fill(HANDLE process, uint64_t address, ByteSpan bytes, DWORD protection) {
    void *remote = (void *)address;
    if (address && process_allocate_memory(process, address, bytes.size, MEM_COMMIT, PAGE_READWRITE) &&
        WriteProcessMemory(process, remote, bytes.data, bytes.size, NULL) &&
        (protection == PAGE_READWRITE || (process_protect_memory(process, address, bytes.size, protection) &&
                                          FlushInstructionCache(process, remote, bytes.size)))) {
        return address;
    }
    remote_release(process, address);
    return 0;
}

void remote_release(HANDLE process, uint64_t address) {
    DWORD error = GetLastError();
    if (address) {
        process_free_memory(process, address);
    }
    SetLastError(error);
}
