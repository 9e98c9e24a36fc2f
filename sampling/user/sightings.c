#include "sampling/user/sightings.h"

#include "symbols/unwind/frame_list.h"

enum { MOST_SIGHTINGS = 1 << 18 };

void sightings_add(Sightings *sightings, CodeMap *code, const SpoolSample *sample, const uint64_t *addresses,
                   int64_t weight_ns) {
    lock_acquire(&sightings->lock);
    sightings->stacks++;
    for (uint32_t depth = 0; depth < sample->depth && sightings->list.count < MOST_SIGHTINGS; depth++) {
        uint64_t address = frame_address(addresses[depth]) - (depth > 0);
        const CodeRegion *region =
            addresses[depth] == FRAME_GAP ? NULL : code_map_find(code, address, sample->time_ns);
        if (region && region->is_module && region->image.identity.path) {
            const char *path =
                str_map_slot(&sightings->paths, str_from(region->image.identity.path))->key.data;
            vector_push(&sightings->list,
                        (Sighting){path, (uint32_t)(address - region->base), sightings->stacks, weight_ns});
        }
    }
    lock_release(&sightings->lock);
}

SightingList sightings_take(Sightings *sightings) {
    lock_acquire(&sightings->lock);
    SightingList taken = sightings->list;
    sightings->list = (SightingList){0};
    lock_release(&sightings->lock);
    return taken;
}

void sightings_free(Sightings *sightings) {
    vector_free(&sightings->list);
    str_map_free(&sightings->paths);
}
