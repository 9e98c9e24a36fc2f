#include "report/analysis/process_tree.h"

#include "base/vector.h"

typedef struct {
    uint64_t id, pid, parent_pid;
    int64_t start_ns, end_ns;
} Life;

/* The processes that were there from the start have no order, so a stale pid can make them a ring. Each is
 * walked once, and a link that closes a ring is dropped. */
static void break_rings(IntMap *parents, const Life *lives, size_t count) {
    IntMap walk_of = {0};
    for (size_t walk = 1; walk <= count; walk++) {
        for (uint64_t id = lives[walk - 1].id; id && !int_map_find(&walk_of, id);
             id = int_map_get(parents, id)) {
            *int_map_slot(&walk_of, id) = walk;
            if (int_map_get(&walk_of, int_map_get(parents, id)) == walk) {
                int_map_remove(parents, id);
            }
        }
    }
    int_map_free(&walk_of);
}

IntMap process_parents(Trace *trace) {
    VECTOR(Life) lives = {0};
    for (Cursor row = trace_select(
             trace,
             "SELECT id, pid, parent_pid, max(coalesce(start_ns, 0), 0), end_ns FROM t_process ORDER BY 4");
         cursor_next(&row);) {
        vector_push(&lives, (Life){(uint64_t)cursor_integer(&row, 0), (uint64_t)cursor_integer(&row, 1),
                                   (uint64_t)cursor_integer(&row, 2), cursor_amount(&row, 3),
                                   cursor_is_null(&row, 4) ? INT64_MAX : cursor_amount(&row, 4)});
    }
    IntMap parents = {0}, latest = {0}; /* the second is from a pid to the place of its last user, from 1 */
    for (size_t i = 0, started = 0; i < lives.count; i++) {
        const Life *child = &lives.items[i];
        for (; started < lives.count && lives.items[started].start_ns <= child->start_ns; started++) {
            *int_map_slot(&latest, lives.items[started].pid) = started + 1;
        }
        uint64_t place = child->parent_pid ? int_map_get(&latest, child->parent_pid) : 0;
        if (place && lives.items[place - 1].end_ns >= child->start_ns) {
            *int_map_slot(&parents, child->id) = lives.items[place - 1].id;
        }
    }
    break_rings(&parents, lives.items, lives.count);
    int_map_free(&latest);
    vector_free(&lives);
    return parents;
}
