#include "agent/call/keep.h"

#include "agent/call/services.h"
#include "base/memory.h"

enum { LARGEST_BATCH = 1024 };

/* Lanes report what they have kept rather than reserve what they might, so an idle one wastes nothing. */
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
