/* A trie over the bits of a key's hash, without locks: the program may suspend a thread at any instruction,
 * and the others must go on.
 *
 *     slot -> node of 16 slots -> ... -> bucket of up to 8 members -> entry
 *
 * Buckets and entries never change. To change a map, a thread makes a new bucket and swaps it into the slot;
 * if another thread was first, it starts again. A full bucket is replaced by a node, which then stays.
 *
 * What was swapped out is released at once, though other threads may be reading it. That is safe because the
 * pool keeps it readable, and a slot's word counts its changes: a reader trusts what it has copied, or
 * follows it, only after it has seen that the word is still the same. */
#include "agent/script/store.h"

enum { ROOT_BITS = 12, NODE_BITS = 4, HASH_BITS = 32, BUCKET_MEMBERS = 8, IS_NODE = 1, ABSENT = -1 };

/* A count of changes in the upper half; in the lower a bucket, a node with IS_NODE, or 0. */
typedef _Atomic uint64_t Slot;

typedef struct {
    Slot slots[1 << NODE_BITS];
} Node;

typedef struct {
    uint32_t hash;
    PoolBlock entry; /* 0: the place is free */
} Member;

typedef struct {
    Member members[BUCKET_MEMBERS];
} Bucket;

typedef struct {
    uint32_t key_words, value_words;
} EntrySizes;

typedef struct {
    EntrySizes sizes;
    uint64_t words[];
} Entry;

/* A slot as it was at one moment, and a key's place in it. */
typedef struct {
    Slot *slot;
    uint64_t word;
    Bucket bucket;
    uint32_t hash, used_bits;
    int index; /* of the key's member, or ABSENT */
    EntrySizes sizes;
    const uint64_t *words; /* of its entry */
} View;

typedef enum { CHANGE_MADE, CHANGE_OVERTAKEN, CHANGE_NO_ROOM } Change;

static Slot root[1 << ROOT_BITS];

ValueWriter script_store_key(ScriptThread *thread, const char *map, size_t size) {
    ValueWriter key = value_writer(thread->key);
    value_put_word(&key, thread->script);
    value_put_text(&key, map, size);
    return key;
}

static size_t entry_size(EntrySizes sizes) {
    return sizeof(Entry) + ((size_t)sizes.key_words + sizes.value_words) * sizeof(uint64_t);
}

static Node *node_in(uint64_t word) {
    return pool_at((PoolBlock)word - IS_NODE);
}

static bool is_current(const View *view) {
    atomic_thread_fence(memory_order_acquire);
    return atomic_load_explicit(view->slot, memory_order_relaxed) == view->word;
}

/* These two are false if the slot has changed. */
static bool read_bucket(View *view) {
    view->bucket = (PoolBlock)view->word ? *(const Bucket *)pool_at((PoolBlock)view->word) : (Bucket){0};
    return is_current(view);
}

static bool read_member(View *view, int index) {
    const Entry *entry = pool_at(view->bucket.members[index].entry);
    view->sizes = entry->sizes;
    view->words = entry->words;
    return is_current(view);
}

static bool try_to_find(View *view, const ValueWriter *key) {
    view->slot = &root[view->hash % COUNT_OF(root)];
    view->used_bits = ROOT_BITS;
    for (view->word = *view->slot; view->word & IS_NODE; view->word = *view->slot) {
        view->slot = &node_in(view->word)->slots[(view->hash >> view->used_bits) % (1 << NODE_BITS)];
        view->used_bits += NODE_BITS;
    }
    if (!read_bucket(view)) {
        return false;
    }
    for (view->index = 0; view->index < BUCKET_MEMBERS; view->index++) {
        Member member = view->bucket.members[view->index];
        if (member.hash != view->hash || !member.entry) {
            continue;
        }
        if (!read_member(view, view->index)) {
            return false;
        }
        if (view->sizes.key_words == key->count && words_equal(view->words, key->words, key->count)) {
            return is_current(view);
        }
    }
    view->index = ABSENT;
    return is_current(view);
}

static void find(View *view, const ValueWriter *key) {
    view->hash = (uint32_t)words_hash(0, key->words, key->count);
    while (!try_to_find(view, key)) {
    }
}

/* If it succeeds, the bucket that was there is released. */
static bool swap_in(PoolCache *cache, const View *view, uint32_t content) {
    uint64_t word = view->word;
    if (!atomic_compare_exchange_strong(view->slot, &word, ((word >> 32) + 1) << 32 | content)) {
        return false;
    }
    pool_release(cache, (PoolBlock)word, sizeof(Bucket));
    return true;
}

/* Members keep their places, so a thread that is going through the bucket misses none of them. */
static bool spread_members(PoolCache *cache, const View *view, Node *node) {
    for (size_t i = 0; i < BUCKET_MEMBERS; i++) {
        Member member = view->bucket.members[i];
        Slot *slot = &node->slots[(member.hash >> view->used_bits) % (1 << NODE_BITS)];
        if (!*slot) {
            *slot = pool_allocate(cache, sizeof(Bucket), POOL_LIMIT);
            if (!*slot) {
                return false;
            }
            *(Bucket *)pool_at((PoolBlock)*slot) = (Bucket){0};
        }
        ((Bucket *)pool_at((PoolBlock)*slot))->members[i] = member;
    }
    return true;
}

/* Either way the slot has changed afterwards, unless there was no room. */
static COLD Change split(PoolCache *cache, const View *view) {
    PoolBlock block = view->used_bits < HASH_BITS ? pool_allocate(cache, sizeof(Node), POOL_LIMIT) : 0;
    if (!block) {
        return CHANGE_NO_ROOM;
    }
    Node *node = memset(pool_at(block), 0, sizeof *node);
    bool has_room = spread_members(cache, view, node);
    if (!has_room || !swap_in(cache, view, block + IS_NODE)) {
        for (size_t i = 0; i < COUNT_OF(node->slots); i++) {
            pool_release(cache, (PoolBlock)node->slots[i], sizeof(Bucket));
        }
        pool_release(cache, block, sizeof *node);
    }
    return has_room ? CHANGE_OVERTAKEN : CHANGE_NO_ROOM;
}

/* Gives the key this entry, or with 0 takes its entry away. */
static Change set_member(PoolCache *cache, const View *view, PoolBlock entry) {
    int index = view->index, others = 0;
    for (int i = 0; i < BUCKET_MEMBERS; i++) {
        others += i != view->index && view->bucket.members[i].entry;
        index = index == ABSENT && !view->bucket.members[i].entry ? i : index;
    }
    if (index == ABSENT) {
        return split(cache, view);
    }
    PoolBlock block = 0;
    if (entry || others) {
        block = pool_allocate(cache, sizeof(Bucket), entry ? POOL_LIMIT : POOL_SIZE);
        if (!block) {
            return CHANGE_NO_ROOM;
        }
        Bucket *bucket = pool_at(block);
        *bucket = view->bucket;
        bucket->members[index] = (Member){view->hash, entry};
    }
    if (!swap_in(cache, view, block)) {
        pool_release(cache, block, sizeof(Bucket));
        return CHANGE_OVERTAKEN;
    }
    if (view->index != ABSENT) {
        pool_release(cache, view->bucket.members[index].entry, entry_size(view->sizes));
    }
    return CHANGE_MADE;
}

static Change set_value(PoolCache *cache, const View *view, const ValueWriter *key,
                        const ValueWriter *value) {
    if (value_tag(value->words) == VALUE_NULL) {
        return view->index == ABSENT ? CHANGE_MADE : set_member(cache, view, 0);
    }
    EntrySizes sizes = {(uint32_t)key->count, (uint32_t)value->count};
    PoolBlock block = pool_allocate(cache, entry_size(sizes), POOL_LIMIT);
    if (!block) {
        return CHANGE_NO_ROOM;
    }
    Entry *entry = pool_at(block);
    entry->sizes = sizes;
    memcpy(entry->words, key->words, key->count * sizeof(uint64_t));
    memcpy(entry->words + key->count, value->words, value->count * sizeof(uint64_t));
    Change change = set_member(cache, view, block);
    if (change != CHANGE_MADE) {
        pool_release(cache, block, entry_size(sizes));
    }
    return change;
}

bool script_store_put(ScriptThread *thread, const ValueWriter *key, const ValueWriter *value) {
    View view;
    Change change = CHANGE_OVERTAKEN;
    while (change == CHANGE_OVERTAKEN) {
        find(&view, key);
        change = set_value(&thread->pool, &view, key, value);
    }
    return change == CHANGE_MADE;
}

static bool copy_value(ScriptThread *thread, const View *view) {
    memcpy(thread->value, view->words + view->sizes.key_words, view->sizes.value_words * sizeof(uint64_t));
    return is_current(view);
}

bool script_store_get(ScriptThread *thread, const ValueWriter *key, bool remove) {
    View view;
    for (find(&view, key); view.index != ABSENT; find(&view, key)) {
        if (copy_value(thread, &view) &&
            (!remove || set_member(&thread->pool, &view, 0) != CHANGE_OVERTAKEN)) {
            return true;
        }
    }
    thread->value[0] = VALUE_NULL;
    return false;
}

bool script_store_add(ScriptThread *thread, const ValueWriter *key, int64_t amount, int64_t *total) {
    View view;
    Change change = CHANGE_OVERTAKEN;
    while (change == CHANGE_OVERTAKEN) {
        find(&view, key);
        /* If the old value is stale, the swap fails. */
        const uint64_t *old = view.index == ABSENT ? NULL : view.words + key->count;
        bool is_integer = old && view.sizes.value_words > 1 && value_tag(old) == VALUE_INTEGER;
        *total = (int64_t)((is_integer ? old[1] : 0) + (uint64_t)amount);
        ValueWriter value = value_writer(thread->value);
        value_put_scalar(&value, VALUE_INTEGER, (uint64_t)*total);
        change = set_value(&thread->pool, &view, key, &value);
    }
    return change == CHANGE_MADE;
}

typedef struct {
    ScriptThread *thread;
    const ValueWriter *prefix;
    StoreVisitor *visit;
    void *context;
    uint64_t key[VALUE_MOST_WORDS];
} Visit;

/* False if the slot has changed. */
static bool visit_member(Visit *visit, View *view, int index) {
    size_t skipped = visit->prefix->count;
    if (!view->bucket.members[index].entry) {
        return true;
    }
    if (!read_member(view, index)) {
        return false;
    }
    if (view->sizes.key_words <= skipped || !words_equal(view->words, visit->prefix->words, skipped)) {
        return is_current(view);
    }
    memcpy(visit->key, view->words + skipped, (view->sizes.key_words - skipped) * sizeof(uint64_t));
    if (!copy_value(visit->thread, view)) {
        return false;
    }
    visit->visit(visit->context, visit->key, visit->thread->value);
    return true;
}

static void visit_slot(Visit *visit, Slot *slot) {
    View view = {.slot = slot, .word = *slot};
    for (int index = 0; index < BUCKET_MEMBERS && (PoolBlock)view.word; view.word = *slot) {
        if (view.word & IS_NODE) {
            for (size_t i = 0; i < 1 << NODE_BITS; i++) {
                visit_slot(visit, &node_in(view.word)->slots[i]);
            }
            return;
        }
        index += read_bucket(&view) && visit_member(visit, &view, index);
    }
}

void script_store_each(ScriptThread *thread, const ValueWriter *prefix, StoreVisitor *visit, void *context) {
    Visit whole = {thread, prefix, visit, context, {0}};
    for (size_t i = 0; i < COUNT_OF(root); i++) {
        visit_slot(&whole, &root[i]);
    }
}

void script_store_open(void) {
    pool_open();
}

void script_store_close(void) {
    memset((void *)root, 0, sizeof root);
    pool_close();
}
