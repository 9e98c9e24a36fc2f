#include "agent/script/store.h"

#include "agent/script/guard.h"

enum { PARTS = 64, PART_LIMIT = 8 << 20, FIRST_BUCKETS = 64 };

typedef struct Entry Entry;
struct Entry {
    Entry *next;
    uint32_t hash;
    uint16_t key_words, value_words;
    uint64_t words[];
};

typedef struct {
    _Alignas(64) ScriptLock lock;
    Entry **buckets;
    size_t bucket_count, entry_count;
    ScriptHeap heap;
} Part;

/* An entry's place, with its part locked. */
typedef struct {
    Part *part;
    Entry **link; /* NULL if the key is absent */
    uint32_t hash;
} Found;

static Part parts[PARTS];

ValueWriter script_store_key(ScriptThread *thread, const char *map, size_t size) {
    ValueWriter key = value_writer(thread->key);
    value_put_word(&key, thread->script);
    value_put_text(&key, map, size);
    return key;
}

static size_t entry_size(size_t words) {
    return sizeof(Entry) + words * sizeof(uint64_t);
}

static Found lock_and_find(ScriptThread *thread, const ValueWriter *key) {
    uint64_t hash = words_hash(0, key->words, key->count);
    Found found = {&parts[(hash >> 32) % PARTS], NULL, (uint32_t)hash};
    script_lock(thread, &found.part->lock);
    if (!found.part->bucket_count) {
        return found;
    }
    for (Entry **link = &found.part->buckets[found.hash & (found.part->bucket_count - 1)]; *link;
         link = &(*link)->next) {
        const Entry *entry = *link;
        if (entry->hash == found.hash && entry->key_words == key->count &&
            words_equal(entry->words, key->words, key->count)) {
            found.link = link;
            break;
        }
    }
    return found;
}

static void link_entry(Part *part, Entry *entry) {
    Entry **bucket = &part->buckets[entry->hash & (part->bucket_count - 1)];
    entry->next = *bucket;
    *bucket = entry;
}

static void grow_buckets(Part *part) {
    Entry **old = part->buckets;
    size_t old_count = part->bucket_count, count = MAX(old_count * 2, FIRST_BUCKETS);
    Entry **buckets = (Entry **)script_heap_allocate(&part->heap, count * sizeof *buckets);
    if (!buckets) {
        return;
    }
    memset((void *)buckets, 0, count * sizeof *buckets);
    part->buckets = buckets;
    part->bucket_count = count;
    for (size_t i = 0; i < old_count; i++) {
        for (Entry *entry = old[i], *next = NULL; entry; entry = next) {
            next = entry->next;
            link_entry(part, entry);
        }
    }
    script_heap_release(&part->heap, (void *)old, old_count * sizeof *old);
}

static void remove_found(const Found *found) {
    if (found->link) {
        Entry *entry = *found->link;
        *found->link = entry->next;
        found->part->entry_count--;
        script_heap_release(&found->part->heap, entry, entry_size(entry->key_words + entry->value_words));
    }
}

static bool replace_found(const Found *found, const ValueWriter *key, const ValueWriter *value) {
    Part *part = found->part;
    remove_found(found);
    part->heap.limit = PART_LIMIT;
    if (part->entry_count >= part->bucket_count) {
        grow_buckets(part);
    }
    Entry *entry =
        part->bucket_count ? script_heap_allocate(&part->heap, entry_size(key->count + value->count)) : NULL;
    if (!entry) {
        return false;
    }
    *entry = (Entry){NULL, found->hash, (uint16_t)key->count, (uint16_t)value->count};
    memcpy(entry->words, key->words, key->count * sizeof(uint64_t));
    memcpy(entry->words + key->count, value->words, value->count * sizeof(uint64_t));
    link_entry(part, entry);
    part->entry_count++;
    return true;
}

bool script_store_put(ScriptThread *thread, const ValueWriter *key, const ValueWriter *value) {
    Found found = lock_and_find(thread, key);
    bool stored = true;
    if (value_tag(value->words) == VALUE_NULL) {
        remove_found(&found);
    } else {
        stored = replace_found(&found, key, value);
    }
    script_unlock(thread);
    return stored;
}

bool script_store_get(ScriptThread *thread, const ValueWriter *key, bool remove) {
    Found found = lock_and_find(thread, key);
    thread->value[0] = VALUE_NULL;
    if (found.link) {
        const Entry *entry = *found.link;
        memcpy(thread->value, entry->words + entry->key_words, entry->value_words * sizeof(uint64_t));
    }
    if (remove) {
        remove_found(&found);
    }
    script_unlock(thread);
    return found.link != NULL;
}

bool script_store_add(ScriptThread *thread, const ValueWriter *key, int64_t amount, int64_t *total) {
    Found found = lock_and_find(thread, key);
    uint64_t *old = found.link ? (*found.link)->words + key->count : NULL;
    bool stored = true;
    if (old && value_tag(old) == VALUE_INTEGER) {
        old[1] += (uint64_t)amount;
        *total = (int64_t)old[1];
    } else {
        ValueWriter value = value_writer(thread->value);
        value_put_scalar(&value, VALUE_INTEGER, (uint64_t)amount);
        stored = replace_found(&found, key, &value);
        *total = amount;
    }
    script_unlock(thread);
    return stored;
}

typedef struct {
    size_t bucket, position;
} Cursor;

/* Copies the rest of the key to `key`, and the value to thread->value. */
static bool next_in_part(ScriptThread *thread, Part *part, const ValueWriter *prefix, Cursor *cursor,
                         uint64_t *key) {
    script_lock(thread, &part->lock);
    for (; cursor->bucket < part->bucket_count; *cursor = (Cursor){cursor->bucket + 1, 0}) {
        size_t position = 0;
        for (const Entry *entry = part->buckets[cursor->bucket]; entry; entry = entry->next) {
            if (position++ >= cursor->position && entry->key_words > prefix->count &&
                words_equal(entry->words, prefix->words, prefix->count)) {
                memcpy(key, entry->words + prefix->count, (entry->key_words - prefix->count) * sizeof *key);
                memcpy(thread->value, entry->words + entry->key_words, entry->value_words * sizeof *key);
                cursor->position = position;
                script_unlock(thread);
                return true;
            }
        }
    }
    script_unlock(thread);
    return false;
}

void script_store_each(ScriptThread *thread, const ValueWriter *prefix, StoreVisitor *visit, void *context) {
    uint64_t key[VALUE_MOST_WORDS];
    for (size_t i = 0; i < PARTS; i++) {
        Cursor cursor = {0};
        while (next_in_part(thread, &parts[i], prefix, &cursor, key)) {
            visit(context, key, thread->value);
        }
    }
}

void script_store_clear(void) {
    for (size_t i = 0; i < PARTS; i++) {
        script_heap_clear(&parts[i].heap);
    }
    memset(parts, 0, sizeof parts);
}
