#include "trace/etl/import/later_values.h"

#include "base/path.h"
#include "base/system.h"

#include <stdatomic.h>

enum { UNIT = 8, MOST_PENDING = 16 << 20 };

const char *etl_temporary_path(Arena *arena) {
    static atomic_uint serial;
    const char *name = arena_printf(arena, "sonde-import-%u-%u-%llx", system_process_id(), serial++,
                                    (unsigned long long)system_now_ns());
    return path_join(arena, str_from(system_temporary_folder(arena)), str_from(name));
}

static void spill(LaterValues *later) {
    if (!later->spill_path) {
        later->spill_path = etl_temporary_path(&later->arena);
        later->spill = file_open(later->spill_path, FILE_TO_WRITE_PRIVATE, &later->error);
    }
    later->failed =
        !later->spill || !file_write(later->spill, later->pending.data, later->pending.size, &later->error);
    later->spilled += later->pending.size;
    text_truncate(&later->pending, 0);
}

void later_add(LaterValues *later, uint64_t key, ByteSpan value) {
    uint64_t place = (later->spilled + later->pending.size) / UNIT;
    if (place >= UINT32_MAX) {
        later->failed = !error_set(&later->error, "they are over 32 GB, which is the limit");
    }
    if (later->failed) {
        return;
    }
    uint32_t size = (uint32_t)value.size;
    text_bytes(&later->pending, &size, sizeof size);
    text_bytes(&later->pending, value.data, size);
    text_repeat(&later->pending, 0, ALIGN_UP(later->pending.size, UNIT) - later->pending.size);
    vector_push(&later->entries, (LaterEntry){.place = (uint32_t)place});
    uint64_t entry = later->entries.count;
    uint64_t *ends = int_map_slot(&later->keys, key);
    if (*ends) {
        later->entries.items[(uint32_t)*ends - 1].next = (uint32_t)entry;
    }
    *ends = (*ends ? *ends >> 32 : entry) << 32 | entry;
    if (later->pending.size >= MOST_PENDING) {
        spill(later);
    }
}

bool later_seal(LaterValues *later, Error *error) {
    if (later->spill && !later->failed) {
        spill(later);
        file_close(later->spill);
        later->spill = NULL;
        text_free(&later->pending);
        later->failed = later->failed || !file_map(later->spill_path, &later->values, &later->error);
    } else if (!later->spill_path) {
        later->values = span_of(later->pending.data, later->pending.size);
    }
    return !later->failed || error_set(error,
                                       "cannot set the recording's stacks and names aside: %s\n"
                                       "Free some space in the temporary folder.",
                                       later->error.message);
}

ByteSpan later_peek(const LaterValues *later, uint64_t key) {
    uint64_t entry = int_map_get(&later->keys, key) >> 32;
    if (!entry) {
        return (ByteSpan){0};
    }
    ByteReader reader = br_at(later->values, (uint64_t)later->entries.items[entry - 1].place * UNIT);
    return br_bytes(&reader, br_u32(&reader));
}

void later_pass(LaterValues *later, uint64_t key) {
    uint64_t *ends = int_map_find(&later->keys, key);
    if (ends && *ends >> 32) {
        *ends = (uint64_t)later->entries.items[(*ends >> 32) - 1].next << 32;
    }
}

void later_free(LaterValues *later) {
    file_close(later->spill);
    if (later->spill_path) {
        file_unmap(&later->values);
        file_remove(later->spill_path);
    }
    int_map_free(&later->keys);
    vector_free(&later->entries);
    text_free(&later->pending);
    arena_free(&later->arena);
}
