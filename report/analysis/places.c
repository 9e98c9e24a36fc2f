#include "report/analysis/places.h"

#include "base/map.h"
#include "base/memory.h"

static uint64_t key_at(const void *items, size_t item_size, size_t index) {
    uint64_t key;
    memcpy(&key, (const char *)items + index * item_size, sizeof key);
    return key;
}

/* Growing reads the items in order and compares no keys, so it is far quicker than the lookups were. */
static void grow(Places *places, const void *items, size_t count, size_t item_size) {
    while (places->capacity <= 2 * count) {
        places->capacity = MAX(2 * places->capacity, 1024);
    }
    free(places->slots);
    places->slots = NEW_ARRAY(uint32_t, places->capacity);
    for (size_t i = 0; i < count; i++) {
        size_t at = hash_mix(key_at(items, item_size, i), 0);
        while (places->slots[at & (places->capacity - 1)]) {
            at++;
        }
        places->slots[at & (places->capacity - 1)] = (uint32_t)i + 1;
    }
}

uint32_t *places_slot(Places *places, const void *items, size_t count, size_t item_size, uint64_t key) {
    if (places->capacity <= 2 * count) {
        grow(places, items, count, item_size);
    }
    for (size_t at = hash_mix(key, 0);; at++) {
        uint32_t *slot = &places->slots[at & (places->capacity - 1)];
        if (!*slot || key_at(items, item_size, *slot - 1) == key) {
            return slot;
        }
    }
}

void places_free(Places *places) {
    free(places->slots);
    *places = (Places){0};
}
