/* A lane is one stack, so its calls nest and form a forest. A call is recorded when it ends, so the spool
 * has the forest in post-order; the trace wants it in order of start, which is pre-order. A lane can have
 * more calls than fit in memory, so it is converted one extent (one block of its records in the spool) at
 * a time.
 *
 * The calls of an extent are of two sorts:
 *
 * - A "parent" holds the last call of the extent before, so it must come out ahead of calls that were read
 *   earlier. The first pass over the spool (contents.c) has copied every parent to memory, with the calls
 *   that never ended. They are few: at most one stack's depth for each boundary between extents. They are
 *   sorted once.
 * - Any other call is "local": all its descendants are in its own extent. It starts after every local call
 *   of the extents before, so reordering each extent alone puts all local calls in order.
 *
 * The walk merges these two sorted streams by start, and on a tie by depth, so that a caller comes first.
 *
 * An extent is reordered in linear time. In post-order a call's subtree, its "family", is a run of records
 * that ends with the call itself. list_by_end() finds where each run begins, by stepping back over the
 * whole families of the call's children. In pre-order, a call is preceded by the calls that ended before
 * its family began, and by its ancestors; list_by_start() goes backwards with a stack of those ancestors,
 * and so has
 *
 *     place in order of start = index at which the family begins + number of local ancestors
 *
 *     order of end    B  D  C  A       A calls B and C, and C calls D
 *     family begins   0  1  1  0
 *     ancestors       1  2  1  0
 *     place           1  3  2  0       A B C D
 *
 * Invariants:
 *
 * - This file and contents.c must skip the same records and apply the same test, record_holds() against
 *   the last call before the extent. Otherwise a call would come out twice, or never.
 * - Families are nested or disjoint by construction, whatever times a damaged record claims. So the places
 *   are always a permutation, and bad input can only spoil the order.
 * - Calls may be missing, since not all are kept. Nesting is judged from the records that are there.
 * - `local` points into the extent's buffer, so `current` is valid only until the next step. */
#include "trace/spool/passes/lane_walk.h"

static int in_start_order(const RingRecord *a, const RingRecord *b) {
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->depth, b->depth);
}

static RingRecord head_of(const char *stored) {
    RingRecord head;
    memcpy(&head, stored + sizeof(uint64_t), sizeof head);
    return head;
}

static int compare_stored(const void *a, const void *b) {
    RingRecord first = head_of(*(const char *const *)a);
    RingRecord second = head_of(*(const char *const *)b);
    return in_start_order(&first, &second);
}

static void sort_parents(LaneWalk *walk) {
    size_t count = walk->lane->parent_count;
    const char *stored = walk->lane->parents.data;
    bool is_sorted = true;
    walk->parents = NEW_ARRAY(const char *, count);
    for (size_t i = 0; i < count; i++, stored += sizeof(uint64_t) + head_of(stored).size) {
        walk->parents[i] = stored;
        is_sorted = is_sorted && (i == 0 || compare_stored(&walk->parents[i - 1], &walk->parents[i]) <= 0);
    }
    if (!is_sorted) {
        qsort(walk->parents, count, sizeof *walk->parents, compare_stored);
    }
}

static void next_parent(LaneWalk *walk) {
    walk->has_parent = walk->next_parent < walk->lane->parent_count;
    if (walk->has_parent) {
        const char *stored = walk->parents[walk->next_parent++];
        ByteReader reader = br_from(span_of(stored, sizeof(uint64_t) + head_of(stored).size));
        walk->parent.offset = br_u64(&reader);
        record_next(&reader, &walk->parent.record);
    }
}

static RingRecord local_head(const LaneWalk *walk, size_t index) {
    RingRecord head;
    memcpy(&head, walk->extent.data + walk->by_end.items[index].position, sizeof head);
    return head;
}

static void list_by_end(LaneWalk *walk) {
    const RingRecord before = walk->previous;
    ByteReader records = br_from(span_of(walk->extent.data, walk->extent.size));
    walk->by_end.count = 0;
    size_t position = 0;
    for (Record record; record_next(&records, &record); position = records.pos) {
        if (record.head.kind == RECORD_EMITTED || !contents_probe(walk->contents, record.head.probe)) {
            continue;
        }
        walk->previous = record.head;
        if (record_holds(&record.head, &before)) {
            continue; /* it is one of the lane's parents */
        }
        size_t begin = walk->by_end.count;
        for (RingRecord child;
             begin && (child = local_head(walk, begin - 1), record_holds(&record.head, &child));) {
            begin = walk->by_end.items[begin - 1].family_begin;
        }
        vector_push(&walk->by_end, (LocalCall){(uint32_t)position, (uint32_t)begin});
    }
}

/* `open_families` is the stack of ancestors: for each, the index at which its family begins. */
static void list_by_start(LaneWalk *walk) {
    walk->by_start.count = walk->open_families.count = walk->next_local = 0;
    while (walk->by_start.count < walk->by_end.count) {
        vector_push(&walk->by_start, 0);
    }
    for (size_t i = walk->by_end.count; i-- > 0;) {
        while (walk->open_families.count && *vector_last(&walk->open_families) > i) {
            walk->open_families.count--;
        }
        LocalCall call = walk->by_end.items[i];
        walk->by_start.items[call.family_begin + walk->open_families.count] = call.position;
        vector_push(&walk->open_families, call.family_begin);
    }
}

static void free_extent(LaneWalk *walk) {
    text_free(&walk->extent);
    vector_free(&walk->by_end);
    vector_free(&walk->by_start);
    vector_free(&walk->open_families);
}

static bool next_extent(LaneWalk *walk) {
    if (walk->next_extent == walk->lane->extents.count) {
        free_extent(walk);
        return false;
    }
    contents_read_extent(walk->contents, walk->lane->extents.items[walk->next_extent++], &walk->extent);
    list_by_end(walk);
    list_by_start(walk);
    return true;
}

static void next_local(LaneWalk *walk) {
    while (walk->next_local >= walk->by_start.count) {
        if (!next_extent(walk)) {
            walk->has_local = false;
            return;
        }
    }
    uint32_t position = walk->by_start.items[walk->next_local++];
    ByteReader reader = br_at(span_of(walk->extent.data, walk->extent.size), position);
    walk->has_local = record_next(&reader, &walk->local.record);
    walk->local.offset = walk->lane->extents.items[walk->next_extent - 1].offset + position;
}

static void choose(LaneWalk *walk) {
    bool parent_is_next =
        walk->has_parent &&
        (!walk->has_local || in_start_order(&walk->parent.record.head, &walk->local.record.head) <= 0);
    walk->current = parent_is_next ? &walk->parent : walk->has_local ? &walk->local : NULL;
}

void lane_walk_start(LaneWalk *walk, const Contents *contents, const LaneState *lane) {
    *walk = (LaneWalk){.contents = contents, .lane = lane};
    sort_parents(walk);
    next_parent(walk);
    next_local(walk);
    choose(walk);
}

void lane_walk_next(LaneWalk *walk) {
    if (walk->current == &walk->parent) {
        next_parent(walk);
    } else {
        next_local(walk);
    }
    choose(walk);
}

void lane_walk_free(LaneWalk *walk) {
    free((void *)walk->parents);
    free_extent(walk);
}
