/* Every call is counted in its tally, but only some are written to the ring, each with a weight: the number
 * of calls that it stands for. The limit, `max_calls`, is for the whole process, yet a counter that all
 * threads share would cost more than the rest of the probe. So each lane decides alone, and errs only
 * towards keeping too many. Building the trace thins them out (trace/spool/passes/thinning.c).
 *
 * A tally goes through two phases, and `threshold` is 0 exactly in the first:
 *
 * 1. Under the limit, every call is kept. `quota` is how many more may be without coming here.
 * 2. Past the limit, a call is kept for one of three reasons:
 *    - It is slow, which is to reach `threshold`. Its weight is 1. `slowest` is a min-heap of the N longest
 *      durations that this lane has had in this phase, at first all 0, and to beat the least of them is slow.
 *      Any of the process's N slowest is among the N slowest of its own lane, so none is missed. To take as
 *      long as two strides of average calls is slow too, or sums of times would depend on a few lucky draws.
 *    - It captured a rare value (rare_values.h). Its weight is 1.
 *    - It is drawn from the other calls. Those are cut into strides of 2^level calls, and one call of each is
 *      kept, with the stride as its weight. Its place in the stride is random, so no period in the program
 *      can fall into step with it. `gap` is how many calls come before the next one that is drawn.
 *
 * The level rises by one each time the probe's calls double, so each doubling costs about `max_calls`
 * records. Lanes add to the probe's shared count in batches of 1, 3, 7 and so on records, and only what has
 * happened already. So that count is never too high, and no lane thins out its calls too soon.
 *
 * The usual call needs only `quota`, or `threshold` and `gap`, which stubs.S tests without coming here. */
#include "agent/call/keep.h"

#include "agent/call/rare_values.h"
#include "agent/call/services.h"
#include "base/map.h"
#include "base/memory.h"

enum { LARGEST_BATCH = 1024, HIGHEST_LEVEL = 31 };

/* Adds the finished batch to the shared count, and sets the size and the level of the next. */
static void start_batch(ProbeTally *tally, const Site *site) {
    uint64_t calls = (uint64_t)tally->batch << tally->level;
    calls += atomic_fetch_add(&recording.ring->probes[site->probe].seen, calls);
    uint32_t level = 63 - (uint32_t)__builtin_clzll(calls / site->max_calls + 1);
    tally->level = MIN(level, HIGHEST_LEVEL);
    tally->batch = (uint32_t)MIN(MIN(tally->batch * 2 + 1, LARGEST_BATCH), site->max_calls);
    tally->draws_left = tally->batch;
}

/* Chooses the call to keep from the stride after the present one. */
static void draw(ProbeTally *tally, uint64_t ticks) {
    tally->random = hash_mix(tally->random, ticks);
    uint32_t last = (1u << tally->level) - 1;
    uint32_t place = (uint32_t)(tally->random >> 32) & last;
    tally->gap = tally->rest_of_stride + place;
    tally->rest_of_stride = last - place;
}

static void replace_shortest(uint64_t *heap, uint32_t count, uint64_t duration) {
    uint32_t at = 0;
    for (uint32_t child = 1; child < count; child = at * 2 + 1) {
        child += child + 1 < count && heap[child + 1] < heap[child];
        if (heap[child] >= duration) {
            break;
        }
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = duration;
}

static void note_slow_call(ProbeTally *tally, const Site *site, uint64_t duration) {
    uint32_t count = slowest_kept(site->max_calls);
    if (!tally->slowest) {
        tally->slowest = agent_shared_allocate(count * sizeof *tally->slowest);
    }
    if (tally->slowest && duration > tally->slowest[0]) {
        replace_shortest(tally->slowest, count, duration);
    }
}

/* If there was no room for a heap, a call has to be the longest so far. The threshold is at least 1, or a
 * probe that only sees entries would keep them all. */
static void set_threshold(ProbeTally *tally) {
    uint64_t to_beat = tally->slowest ? tally->slowest[0] : tally->longest;
    uint64_t mean =
        ((uint64_t)MAX((int64_t)tally->sum, 0) + tally->overhead) / tally->calls + recording.cost.inner;
    tally->threshold = (mean < to_beat >> tally->level >> 1 ? 2 * mean << tally->level : to_beat) + 1;
}

int keep_call(const OpenCall *call, RecordKind kind, uint64_t duration) {
    ProbeTally *tally = call->tally;
    const Site *site = call->site;
    if (tally->quota) {
        tally->quota--;
        return 0;
    }
    if (!tally->threshold) {
        start_batch(tally, site);
        if (!tally->level) {
            tally->quota = tally->batch - 1;
            return 0;
        }
        draw(tally, call->start);
    }
    bool is_rare = (call->payload_size || kind == RECORD_UNWOUND) && count_rare_values(call, kind);
    if (duration >= tally->threshold) {
        note_slow_call(tally, site, duration);
        set_threshold(tally);
        return 0;
    }
    if (is_rare) {
        return 0;
    }
    if (tally->gap) {
        tally->gap--;
        return NOT_KEPT;
    }
    int level = (int)tally->level;
    if (--tally->draws_left == 0) {
        start_batch(tally, site);
        set_threshold(tally);
    }
    draw(tally, call->start);
    return level;
}
