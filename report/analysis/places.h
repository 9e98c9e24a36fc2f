/* places.h: finds the items of an array by the 64-bit key that each begins with. It holds only their places,
 * in a sixth of the memory of an IntMap, which counts in a tree of millions of nodes. A zeroed Places is
 * empty.
 *
 *     uint32_t *place = PLACE_OF(&places, &nodes, key);
 *     if (!*place) { vector_push(&nodes, (Node){key}); *place = nodes.count; } */
#ifndef REPORT_ANALYSIS_PLACES_H
#define REPORT_ANALYSIS_PLACES_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint32_t *slots;
    size_t capacity;
} Places;

/* Gives the place of the key's item, counted from 1. If that is 0, add the item and store its place there. */
#define PLACE_OF(places, vector, key)                                                                        \
    places_slot(places, (vector)->items, (vector)->count, sizeof *(vector)->items, key)
uint32_t *places_slot(Places *places, const void *items, size_t count, size_t item_size, uint64_t key);
void places_free(Places *places);

#endif
