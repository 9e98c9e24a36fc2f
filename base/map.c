/* Open addressing with linear probing; the capacity is a power of two and at most 3/4 is used. */
#include "base/map.h"

#include "base/memory.h"

enum { LARGE_CAPACITY = 1 << 17 };

uint64_t hash_bytes(const void *bytes, size_t size) {
    const char *at = bytes;
    uint64_t hash = size;
    uint64_t word = 0;
    for (; size >= sizeof word; size -= sizeof word, at += sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = hash_mix(hash, word);
    }
    for (word = 0; size; size--) {
        word = word << 8 | (uint8_t)at[size - 1];
    }
    return hash_mix(hash, word);
}

static bool is_crowded(size_t count, size_t capacity) {
    return count * 4 >= capacity * 3;
}

static size_t int_home(const IntMap *map, uint64_t key) {
    return hash_mix(key, 0) & (map->capacity - 1);
}

static IntMapEntry *int_probe(const IntMap *map, uint64_t key) {
    size_t index = int_home(map, key);
    while (map->entries[index].used && map->entries[index].key != key) {
        index = (index + 1) & (map->capacity - 1);
    }
    return &map->entries[index];
}

uint64_t *int_map_find(const IntMap *map, uint64_t key) {
    IntMapEntry *entry = map->count ? int_probe(map, key) : NULL;
    return entry && entry->used ? &entry->value : NULL;
}

uint64_t int_map_get(const IntMap *map, uint64_t key) {
    const uint64_t *value = int_map_find(map, key);
    return value ? *value : 0;
}

uint64_t *int_map_slot(IntMap *map, uint64_t key) {
    if (is_crowded(map->count, map->capacity)) {
        IntMap old = *map;
        map->capacity = MAX(old.capacity * 2, 16);
        map->entries = NEW_ARRAY(IntMapEntry, map->capacity);
        if (map->capacity >= LARGE_CAPACITY) {
            memory_will_fill(map->entries, map->capacity * sizeof *map->entries);
        }
        for (size_t i = 0; i < old.capacity; i++) {
            if (old.entries[i].used) {
                *int_probe(map, old.entries[i].key) = old.entries[i];
            }
        }
        free(old.entries);
    }
    IntMapEntry *entry = int_probe(map, key);
    if (!entry->used) {
        *entry = (IntMapEntry){.key = key, .used = true};
        map->count++;
    }
    return &entry->value;
}

void int_map_prefetch(const IntMap *map, uint64_t key) {
    if (map->count) {
        const IntMapEntry *home = &map->entries[int_home(map, key)];
        __builtin_prefetch(home);
        __builtin_prefetch(home + 1);
    }
}

void int_map_remove(IntMap *map, uint64_t key) {
    if (!int_map_find(map, key)) {
        return;
    }
    /* Later entries of the run move up, so that no search stops early at the hole. */
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(int_probe(map, key) - map->entries);
    for (size_t next = (hole + 1) & mask; map->entries[next].used; next = (next + 1) & mask) {
        if (((next - int_home(map, map->entries[next].key)) & mask) >= ((next - hole) & mask)) {
            map->entries[hole] = map->entries[next];
            hole = next;
        }
    }
    map->entries[hole].used = false;
    map->count--;
}

void int_map_free(IntMap *map) {
    free(map->entries);
    *map = (IntMap){0};
}

static StrMapEntry *str_probe(const StrMap *map, Str key, uint64_t hash) {
    for (size_t index = hash;; index++) {
        StrMapEntry *entry = &map->entries[index & (map->capacity - 1)];
        if (!entry->key.data || (entry->hash == hash && str_equal(entry->key, key))) {
            return entry;
        }
    }
}

StrMapEntry *str_map_find(const StrMap *map, Str key) {
    StrMapEntry *entry = map->count ? str_probe(map, key, hash_bytes(key.data, key.size)) : NULL;
    return entry && entry->key.data ? entry : NULL;
}

StrMapEntry *str_map_slot(StrMap *map, Str key) {
    if (is_crowded(map->count, map->capacity)) {
        StrMap old = *map;
        map->capacity = MAX(old.capacity * 2, 16);
        map->entries = NEW_ARRAY(StrMapEntry, map->capacity);
        for (size_t i = 0; i < old.capacity; i++) {
            if (old.entries[i].key.data) {
                *str_probe(map, old.entries[i].key, old.entries[i].hash) = old.entries[i];
            }
        }
        free(old.entries);
    }
    uint64_t hash = hash_bytes(key.data, key.size);
    StrMapEntry *entry = str_probe(map, key, hash);
    if (!entry->key.data) {
        *entry = (StrMapEntry){.key = {arena_str(&map->keys, key), key.size}, .hash = hash};
        map->count++;
    }
    return entry;
}

void str_map_free(StrMap *map) {
    free(map->entries);
    arena_free(&map->keys);
    *map = (StrMap){0};
}
