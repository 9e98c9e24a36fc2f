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

/* Returns how many frames the stack shares with `base`. Sharing a few would keep it from being a base itself.
 */
static size_t find_base(StackRows *stacks, const TraceId *frames, size_t count, TraceId *base) {
    enum { FEWEST_SHARED = 4, FEW_OWN = 16 };
    vector_reserve(&stacks->root_hashes, count);
    uint64_t *hashes = stacks->root_hashes.items, hash = 0;
    for (size_t i = 0; i < count; i++) {
        hashes[i] = hash = hash_mix(hash, frames[count - 1 - i]);
    }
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

/* Puts the ids, each after a comma, just before `at`, and returns where they start. */
static char *prepend_ids(char *at, const TraceId *frames, size_t count) {
    while (count--) {
        for (TraceId id = frames[count]; id; id /= 10) {
            *--at = (char)('0' + id % 10);
        }
        *--at = ',';
    }
    return at;
}

static void add_row(StackRows *stacks, const TraceId *frames, size_t count, bool truncated) {
    stacks->roots = stacks->roots ? stacks->roots : NEW_ARRAY(KnownRoot, KNOWN_ROOTS);
    TraceId base = 0;
    size_t own = count - find_base(stacks, frames, count, &base), room = count * (LONGEST_ID + 1) + 1;
    text_truncate(&stacks->json, 0);
    char *end = text_extend(&stacks->json, room) + room;
    end[-1] = ']';
    char *shared = prepend_ids(end - 1, frames + own, count - own);
    char *start = prepend_ids(shared, frames, own);
    *start = '[';
    RowStream *row = stacks->table;
    row_null(row);
    row_id(row, frames[0]);
    row_str(row, (Str){start, (size_t)((base ? shared : end) - start)});
    row_number(row, truncated);
    row_id(row, base);
    row_id(row, base ? (uint64_t)(end - shared) : 0);
    row_end(row);
}

TraceId stack_rows_id(StackRows *stacks, const TraceId *frames, size_t count, bool truncated) {
    if (!count) {
        return 0;
    }
    if (stacks->ids.count == MOST_REMEMBERED) {
        int_map_free(&stacks->ids);
    }
    uint64_t *id = int_map_slot(&stacks->ids, hash_bytes(frames, count * sizeof *frames) + truncated);
    if (!*id) {
        *id = ++stacks->count;
        add_row(stacks, frames, count, truncated);
    }
    return (TraceId)*id;
}

void stack_rows_free(StackRows *stacks) {
    int_map_free(&stacks->ids);
    free(stacks->roots);
    vector_free(&stacks->root_hashes);
    text_free(&stacks->json);
}
