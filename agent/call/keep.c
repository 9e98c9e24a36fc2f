/* Every call is counted in its tally, but only some are written to the ring: a probe's first `max_calls`,
 * and after those its slowest. Both limits are for the whole process, yet a counter or a heap that all
 * threads share would cost more than the rest of the probe. So each lane decides alone, and errs only
 * towards keeping too many. Building the trace drops the surplus.
 *
 * A tally goes through two phases, and `threshold` is 0 exactly in the first:
 *
 * 1. Under the limit. The lane keeps calls in batches of 1, 3, 7 and so on, up to LARGEST_BATCH; `quota`
 *    is what is left of the batch. When it has run out, the lane adds that batch to the probe's shared
 *    count, and takes another if the count is still below the limit. Since the count has only calls that
 *    were kept already, it is never too high, and no lane stops before the limit is really reached. The
 *    surplus is at most a batch a lane.
 * 2. Past the limit. `slowest` is a min-heap of the N longest durations that this lane has had in this
 *    phase, at first all 0, and `threshold` is one more than the least of them. A call that reaches the
 *    threshold is kept and replaces that least one. Any of the process's N slowest is among the N slowest
 *    of its own lane, so none is missed. Of n calls in random order, about N ln(n / N) get this far.
 *
 * The usual call needs only `quota` or `threshold`, which keep_call() and stubs.S test without coming
 * here. If there is no room for a heap, the lane keeps each call that is longer than the last one it kept. */
#include "agent/call/keep.h"

#include "agent/call/services.h"
#include "base/memory.h"

enum { LARGEST_BATCH = 1024 };

/* True if the limit is not reached. The call at hand is then the first of the new batch. */
static bool renew_quota(ProbeTally *tally, const Site *site) {
    uint64_t kept = atomic_fetch_add(&recording.ring->probes[site->probe].kept, tally->batch) + tally->batch;
    tally->batch = kept < site->max_calls ? MIN(tally->batch * 2 + 1, LARGEST_BATCH) : 0;
    tally->quota = tally->batch ? tally->batch - 1 : 0;
    return tally->batch != 0;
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

bool keep_past_quota(ProbeTally *tally, const Site *site, uint64_t duration) {
    if (!tally->threshold && renew_quota(tally, site)) {
        return true;
    }
    uint32_t count = slowest_kept(site->max_calls);
    if (!tally->slowest) {
        tally->slowest = agent_shared_allocate(count * sizeof *tally->slowest);
    }
    if (tally->slowest) {
        replace_shortest(tally->slowest, count, duration);
    }
    tally->threshold = (tally->slowest ? tally->slowest[0] : duration) + 1;
    return true;
}
