#include "trace/etl/import/wow64_stacks.h"

#include "base/memory.h"
#include "base/path.h"
#include "symbols/unwind/frame_list.h"

typedef struct {
    uint64_t base, size;
} Range;

typedef struct {
    Range ntdll;    /* the 32-bit one */
    Range layer[8]; /* the 64-bit modules that lie below 4 GB */
    size_t layer_count;
} Wow64Process;

void wow64_stacks_note_image(Wow64Stacks *stacks, TraceId process, const ModuleIdentity *image,
                             uint64_t base) {
    Str path = str_from(image->path);
    bool is_ntdll = str_ends_with_nocase(path, STR("\\SysWOW64\\ntdll.dll"));
    bool is_layer = str_ends_with_nocase(path, STR("\\System32\\ntdll.dll")) ||
                    str_starts_with_nocase(path_name(path), STR("wow64"));
    if (base > UINT32_MAX || !(is_ntdll || is_layer)) {
        return;
    }
    uint64_t *slot = int_map_slot(&stacks->by_process, process);
    *slot = *slot ? *slot : (uintptr_t)ARENA_NEW(&stacks->arena, Wow64Process);
    Wow64Process *known = (Wow64Process *)(uintptr_t)*slot;
    if (is_ntdll) {
        known->ntdll = (Range){base, image->size};
    } else if (known->layer_count < COUNT_OF(known->layer)) {
        known->layer[known->layer_count++] = (Range){base, image->size};
    }
}

static bool holds(Range range, uint64_t address) {
    return address - range.base < range.size;
}

static bool is_32_bit(const Wow64Process *process, uint64_t address) {
    for (size_t i = 0; i < process->layer_count; i++) {
        if (holds(process->layer[i], address)) {
            return false;
        }
    }
    return address <= UINT32_MAX;
}

bool wow64_stacks_mark(const Wow64Stacks *stacks, TraceId process, uint64_t *addresses, size_t count) {
    const Wow64Process *known = (const Wow64Process *)(uintptr_t)int_map_get(&stacks->by_process, process);
    if (!known || !known->ntdll.size || count == 0) {
        return false;
    }
    bool is_cut =
        is_32_bit(known, addresses[count - 1]) && (count == 1 || !holds(known->ntdll, addresses[count - 1]));
    for (size_t i = count - 1; i > 0; i--) {
        addresses[i] |= is_32_bit(known, addresses[i - 1]) && addresses[i] <= UINT32_MAX ? FRAME_GUESSED : 0;
    }
    return is_cut;
}

void wow64_stacks_free(Wow64Stacks *stacks) {
    int_map_free(&stacks->by_process);
    arena_free(&stacks->arena);
}
