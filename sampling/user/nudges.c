#include "sampling/user/nudges.h"

#include "base/memory.h"
#include "base/system.h"
#include "base/thread.h"
#include "base/units.h"
#include "sampling/process/native.h"
#include "sampling/user/fine_timer.h"

#include <stdatomic.h>

/* With more cores than this, the server mostly finds an idle one. */
enum { MOST_CORES = 8 };

#define NUDGE_GAP_NS (300 * NS_PER_US)

struct Nudges {
    Thread *threads[MOST_CORES];
    _Atomic uint64_t cores_left; /* a bit for each that has no thread yet */
    _Atomic int64_t due_ns;
    atomic_bool stopping;
};

static void nudge(void *context) {
    Nudges *nudges = context;
    uint64_t cores = nudges->cores_left;
    while (!atomic_compare_exchange_weak(&nudges->cores_left, &cores, cores & (cores - 1))) {
    }
    SetThreadAffinityMask(GetCurrentThread(), cores & -cores);
    while (!nudges->stopping) {
        int64_t due_ns = nudges->due_ns;
        fine_timer_sleep_until(NULL, MAX(due_ns, system_now_ns()) + NUDGE_GAP_NS);
    }
}

Nudges *nudges_start(void) {
    DWORD_PTR allowed = 0, all = 0;
    if (!native()->wine_version || !GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all) ||
        __builtin_popcountll(allowed) > MOST_CORES) {
        return NULL;
    }
    Nudges *nudges = NEW(Nudges);
    nudges->cores_left = allowed;
    for (int i = 0; i < __builtin_popcountll(allowed); i++) {
        nudges->threads[i] = thread_start(nudge, nudges);
    }
    return nudges;
}

void nudges_rest_until(Nudges *nudges, int64_t due_ns) {
    if (nudges) {
        nudges->due_ns = due_ns;
    }
}

void nudges_stop(Nudges *nudges) {
    if (!nudges) {
        return;
    }
    nudges->stopping = true;
    for (size_t i = 0; i < MOST_CORES; i++) {
        thread_join(nudges->threads[i]);
    }
    free(nudges);
}
