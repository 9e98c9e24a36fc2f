/* Runs and calls of the evaluator pair off in order. A gap in either stack hides an unknown number of them,
 * so the frames inside it are paired from the leaf, and those beyond it from the root. */
#include "symbols/interpreter/interpreter.h"

#include "base/memory.h"
#include "symbols/unwind/frame_list.h"

#include <string.h>

enum { LONGEST_ROOT = 256 };

typedef struct {
    const InterpreterLayout *layout;
    const uint64_t *entries;
    uint64_t *addresses;
    size_t entry_count, count, capacity;
    bool is_between_runs; /* the innermost call has no run yet while it begins, and none any more while it
                             ends */
    bool is_cut;          /* the runs stop short of the root */
    bool is_full;
} Weave;

/* `count` if there is none. */
static size_t gap_in(const uint64_t *frames, size_t count) {
    size_t at = 0;
    while (at < count && frames[at] != FRAME_GAP) {
        at++;
    }
    return at;
}

/* The index after the first call of the evaluator from `from` on; 0 if there is none. */
static size_t above_evaluator(const Weave *weave, size_t from) {
    for (; from < weave->count; from++) {
        if (interpreter_evaluates_at(weave->layout, weave->addresses[from])) {
            return from + 1;
        }
    }
    return 0;
}

/* Works in place. With `keeps_lone_runs`, those whose calls are missing follow the last native frame. */
static void weave_from_leaf(Weave *weave, bool keeps_lone_runs) {
    uint64_t *addresses = weave->addresses;
    size_t at = weave->is_between_runs ? above_evaluator(weave, 0) : 0;
    for (size_t first = 0, end = 0; first < weave->entry_count; first = ++end) {
        while (end < weave->entry_count && weave->entries[end] != INTERPRETER_END_OF_RUN) {
            end++;
        }
        at = above_evaluator(weave, at);
        if (!at && !keeps_lone_runs) {
            return;
        }
        at = at ? at : weave->count;
        size_t added = MIN(end - first, weave->capacity - at);
        size_t moved = MIN(weave->count - at, weave->capacity - at - added);
        weave->is_full |= added + moved < end - first + weave->count - at;
        for (size_t i = moved; i-- > 0;) {
            addresses[at + added + i] = addresses[at + i];
        }
        memcpy(addresses + at, weave->entries + first, added * sizeof *addresses);
        at += added;
        weave->count = at + moved;
    }
    /* Native frames above the cut would seem to have called the last interpreted one. */
    weave->count = weave->is_cut ? at : weave->count;
}

/* Fills `root` with up to `most` frames, the outermost first, and returns their count. */
static size_t weave_from_root(const Weave *weave, uint64_t *root, size_t most) {
    size_t filled = 0, entry = weave->entry_count;
    for (size_t i = weave->count; i > 0 && weave->addresses[i - 1] != FRAME_GAP && filled < most; i--) {
        if (entry > 0 && interpreter_evaluates_at(weave->layout, weave->addresses[i - 1])) {
            entry -= weave->entries[entry - 1] == INTERPRETER_END_OF_RUN;
            for (; entry > 0 && weave->entries[entry - 1] != INTERPRETER_END_OF_RUN; entry--) {
                if (weave->entries[entry - 1] == FRAME_GAP || filled + 1 == most) {
                    return filled;
                }
                root[filled++] = weave->entries[entry - 1];
            }
        }
        root[filled++] = weave->addresses[i - 1];
    }
    return filled;
}

static void drop_beyond_gaps(Weave *weave) {
    size_t entry_count = gap_in(weave->entries, weave->entry_count);
    weave->is_cut |= entry_count < weave->entry_count;
    weave->entry_count = entry_count;
    weave->count = MIN(gap_in(weave->addresses, weave->count), weave->capacity);
}

/* Not inlined, so that only deep stacks take its room on the stack of a probed thread. */
__attribute__((noinline)) static void weave_both_ends(Weave *weave) {
    uint64_t root[LONGEST_ROOT];
    size_t left = weave_from_root(weave, root, MIN(weave->capacity / 4, COUNT_OF(root)));
    weave->capacity -= left + 1;
    drop_beyond_gaps(weave);
    weave_from_leaf(weave, false);
    weave->addresses[weave->count++] = FRAME_GAP;
    while (left > 0) {
        weave->addresses[weave->count++] = root[--left];
    }
}

size_t interpreter_weave(const InterpreterLayout *layout, const InterpretedStack *stack, uint64_t *addresses,
                         size_t count, size_t capacity, bool *truncated) {
    size_t runs = 0, calls = 0, total = count;
    for (size_t i = 0; i < stack->count; i++) {
        runs += stack->entries[i] == INTERPRETER_END_OF_RUN || i + 1 == stack->count;
        total += stack->entries[i] != INTERPRETER_END_OF_RUN;
    }
    for (size_t i = 0; i < count; i++) {
        calls += interpreter_evaluates_at(layout, addresses[i]);
    }
    bool has_native_gap = gap_in(addresses, count) < count;
    bool lacks_runs = stack->is_cut || gap_in(stack->entries, stack->count) < stack->count;
    Weave weave = {layout,
                   stack->entries,
                   addresses,
                   stack->count,
                   count,
                   capacity,
                   .is_cut = stack->is_cut,
                   .is_between_runs = !lacks_runs && !has_native_gap && calls == runs + 1};
    bool fits =
        calls == runs || weave.is_between_runs || (calls < runs ? *truncated || has_native_gap : lacks_runs);
    if (!runs || !count || !fits) {
        return count;
    }
    if (!*truncated && !stack->is_cut && (has_native_gap || lacks_runs || total > capacity)) {
        weave_both_ends(&weave);
    } else {
        drop_beyond_gaps(&weave);
        weave_from_leaf(&weave, true);
        *truncated |= weave.is_cut || weave.is_full;
    }
    return weave.count;
}
