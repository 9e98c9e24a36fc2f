#include "trace/store/stack_rows.h"

enum {
    /* Past this the stacks seen so far are forgotten: one may then be stored twice. */
    MOST_REMEMBERED = 3000000,
    KNOWN_ROOTS = 1 << 15,
    LONGEST_ID = 10
};

/* The frames of a whole row from its root up to some depth. A newer one takes the place of an older. */
struct KnownRoot {
    uint64_t hash;
    TraceId stack;
};

static void hash_roots(StackRows *stacks, const TraceId *frames, size_t count) {
    stacks->roots = stacks->roots ? stacks->roots : NEW_ARRAY(KnownRoot, KNOWN_ROOTS);
    vector_reserve(&stacks->root_hashes, count);
    uint64_t *hashes = stacks->root_hashes.items, hash = 0;
    for (size_t i = 0; i < count; i++) {
        hashes[i] = hash = hash_mix(hash, frames[count - 1 - i]);
    }
}

/* Returns how many frames the stack shares with `base`. Sharing a few would keep it from being a base itself.
 */
static size_t find_base(StackRows *stacks, size_t count, TraceId *base) {
    enum { FEWEST_SHARED = 4, FEW_OWN = 16 };
    const uint64_t *hashes = stacks->root_hashes.items;
    bool knows_root = count > FEWEST_SHARED && stacks->roots[hashes[FEWEST_SHARED - 1] % KNOWN_ROOTS].hash ==
                                                   hashes[FEWEST_SHARED - 1];
    for (size_t shared = count - 1;
         knows_root && shared >= FEWEST_SHARED && (count - shared <= FEW_OWN || shared * 2 > count);
         shared--) {
        const KnownRoot *root = &stacks->roots[hashes[shared - 1] % KNOWN_ROOTS];
        if (root->hash == hashes[shared - 1] && root->stack) {
            *base = root->stack;
            return shared;
        }
    }
    for (size_t i = FEWEST_SHARED - 1; i + 1 < count; i++) { /* the leaf has no comma before it */
        stacks->roots[hashes[i] % KNOWN_ROOTS] = (KnownRoot){hashes[i], stacks->count};
    }
    return 0;
}

/* Puts the digits just before `at`, and returns where they start. It may overwrite LONGEST_ID bytes there.
 * Eight digits are worked out side by side in one word, since a loop would guess their number wrong. */
static char *prepend_id(char *at, TraceId id) {
    uint64_t low = id % 100000000, fours = low / 10000 | low % 10000 << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x7F0000007Fu, twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = twos * 103 >> 10 & 0x000F000F000F000Fu, digits = tens | (twos - tens * 10) << 8;
    uint64_t characters = digits | 0x3030303030303030u;
    memcpy(at - 8, &characters, 8);
    if (id == low) {
        return at - 8 + __builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    }
    for (at -= 8, id /= 100000000; id; id /= 10) {
        *--at = (char)('0' + id % 10);
    }
    return at;
}

/* Writes the JSON array at the end of `json`, and in `commas` where the comma before each id is. */
static void format_ids(StackRows *stacks, const TraceId *frames, size_t count) {
    size_t room = count * (LONGEST_ID + 1) + 1;
    vector_reserve(&stacks->commas, count + 1);
    text_truncate(&stacks->json, 0);
    char *at = text_extend(&stacks->json, room) + room, **commas = stacks->commas.items;
    commas[count] = at;
    *--at = ']';
    while (count--) {
        commas[count] = at = prepend_id(at, frames[count]) - 1;
        *at = ',';
    }
    *at = '[';
}

static void add_row(StackRows *stacks, TraceId leaf, size_t count, bool truncated) {
    TraceId base = 0;
    char *const *commas = stacks->commas.items;
    const char *shared = commas[count - find_base(stacks, count, &base)];
    RowStream *row = stacks->table;
    row_null(row);
    row_id(row, leaf);
    row_str(row, (Str){commas[0], (size_t)(shared - commas[0])});
    row_number(row, truncated);
    row_id(row, base);
    row_id(row, (uint64_t)(commas[count] - shared));
    row_end(row);
}

TraceId stack_rows_id(StackRows *stacks, const TraceId *frames, size_t count, bool truncated) {
    if (!count) {
        return 0;
    }
    if (stacks->ids.count == MOST_REMEMBERED) {
        int_map_free(&stacks->ids);
    }
    /* Most stacks that get here are new, so the row is prepared while their place comes from memory. */
    uint64_t hash = hash_bytes(frames, count * sizeof *frames) + truncated;
    int_map_prefetch(&stacks->ids, hash);
    hash_roots(stacks, frames, count);
    format_ids(stacks, frames, count);
    uint64_t *id = int_map_slot(&stacks->ids, hash);
    if (!*id) {
        *id = ++stacks->count;
        add_row(stacks, frames[0], count, truncated);
    }
    return (TraceId)*id;
}

void stack_rows_free(StackRows *stacks) {
    int_map_free(&stacks->ids);
    free(stacks->roots);
    vector_free(&stacks->root_hashes);
    vector_free(&stacks->commas);
    text_free(&stacks->json);
}
