/* Follows a chain of pointers that has been flushed from the caches. Each load needs the one before, and the
 * order is random with one link to a page, so neither overlap nor prefetching hides any latency. The chain is
 * short enough for its pages to stay in the TLB. */
#include "sampling/kernel/memory_latency.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/system.h"

#include <emmintrin.h>

enum { LINK_COUNT = 1024, ROUNDS = 31 };

/* A line longer than a page, so that links fall in different cache sets. */
typedef struct Link {
    struct Link *volatile next;
    char padding[4096 + 64 - sizeof(void *)];
} Link;

/* Sattolo's shuffle leaves one cycle through every link. */
static void join_at_random(Link *links) {
    for (size_t i = 0; i < LINK_COUNT; i++) {
        links[i].next = &links[i];
    }
    for (size_t i = LINK_COUNT - 1; i > 0; i--) {
        Link *other = &links[hash_mix(i, LINK_COUNT) % i], *next = links[i].next;
        links[i].next = other->next;
        other->next = next;
    }
}

static int64_t time_cold_round(Link *links) {
    for (size_t i = 0; i < LINK_COUNT; i++) {
        _mm_clflush(&links[i]);
    }
    _mm_mfence();
    int64_t start_ns = system_now_ns();
    for (const Link *link = links->next; link != links;) {
        link = link->next;
    }
    _mm_lfence();
    return system_now_ns() - start_ns;
}

static int compare_times(const void *a, const void *b) {
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

double memory_latency_ns(void) {
    Link *links = NEW_ARRAY(Link, LINK_COUNT);
    int64_t times[ROUNDS];
    join_at_random(links);
    for (size_t i = 0; i < ROUNDS; i++) {
        times[i] = time_cold_round(links);
    }
    free(links);
    qsort(times, ROUNDS, sizeof *times, compare_times);
    const int64_t median = times[ROUNDS / 2];
    return (double)median / (double)LINK_COUNT;
}
