/* map.h: hash maps to 64-bit values, from an integer (IntMap) or from any bytes (StrMap).
 * A zeroed map is empty. A pointer to a value holds until the next insertion or removal. */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include "base/arena.h"

typedef struct {
    uint64_t key, value;
    bool used;
} IntMapEntry;

typedef struct {
    IntMapEntry *entries; /* to iterate, visit the used ones below `capacity` */
    size_t count, capacity;
} IntMap;

/* NULL if the key is absent. */
uint64_t *int_map_find(const IntMap *map, uint64_t key);
/* 0 if the key is absent. */
uint64_t int_map_get(const IntMap *map, uint64_t key);
/* Adds the key with the value 0 if it is absent. */
uint64_t *int_map_slot(IntMap *map, uint64_t key);
/* Starts to fetch the key's place in a large map, for a caller that has other work to do first. */
void int_map_prefetch(const IntMap *map, uint64_t key);
void int_map_remove(IntMap *map, uint64_t key);
void int_map_free(IntMap *map);

typedef struct {
    Str key; /* the map's own NUL-terminated copy; data is NULL in an unused entry */
    uint64_t hash, value;
} StrMapEntry;

typedef struct {
    StrMapEntry *entries;
    size_t count, capacity;
    Arena keys;
} StrMap;

StrMapEntry *str_map_find(const StrMap *map, Str key);
StrMapEntry *str_map_slot(StrMap *map, Str key);
void str_map_free(StrMap *map);

static inline uint64_t hash_mix(uint64_t a, uint64_t b) {
    __uint128_t product = (__uint128_t)(a ^ 0x9E3779B97F4A7C15u) * (b ^ 0xD1B54A32D192ED03u);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_bytes(const void *bytes, size_t size);

#endif
