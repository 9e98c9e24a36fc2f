#include "injector/why/budget.h"

#include "base/map.h"
#include "base/system.h"
#include "base/units.h"
#include "report/analysis/why/why.h"
#include "sampling/process/native.h"
#include "sampling/user/fine_timer.h"

enum {
    CHECK_MS = 4,
    LAZY_CHECK_MS = 200, /* while probes cost little */
    BUSY_CALLS_PER_MS = 50,
    BUSY_HOOKS_PER_MS = 5,
    DEAR_LOCKS_MS = 80, /* on end; the first wait for each object is dear, but only once */
    TINY = 2            /* a call that takes less than so many probes is mostly probe */
};
/* Parts of the budget. Probes are removed past the first, which leaves the second for a later phase to be
 * looked at. What is spent between two checks comes on top, and so does what a probe cannot time: a fast
 * function loses its overlap with the code around it. */
#define REMOVING_PART 0.15
#define ADDING_PART 0.25
#define LOCKS_PART 0.15
#define WORTH_A_CHECK_NS 5e5

/* A probe's totals at the last check. */
typedef struct {
    uint64_t calls;
    int64_t total_ns, cost_ns;
} Reading;

typedef struct {
    const LiveProbe *probe;
    Reading recent; /* since the last check */
} Spender;

typedef struct {
    Budget *budget;
    StrMap readings;
    Arena arena;
    int64_t checked_ns, noted_ns;
    int64_t cost_ns; /* of all probes and hooks, at the last check */
    LocksCost locks;
    int64_t dear_locks_ns; /* for how long the hooks have cost more than they may */
} Ledger;

/* What was saved earlier may be spent in a burst, and a run is taken to last a second at least. */
static bool is_within(const Budget *budget, int64_t spent_ns, double part) {
    return (double)spent_ns <=
           budget->share * part * (double)MAX(system_now_ns() - budget->start_ns, NS_PER_SECOND);
}

bool budget_allows_more(const Budget *budget) {
    return is_within(budget, budget->spent_ns, ADDING_PART);
}

bool budget_change(Budget *budget, ProbeChange *change, Arena *arena) {
    Error error;
    bool is_done = steering_change(budget->steering, change, arena, &error);
    budget->paused_ns += is_done ? change->pause_ns : 0;
    return is_done;
}

static Reading read_recent(Ledger *ledger, const LiveProbe *probe, Arena *arena) {
    const char *key = arena_printf(arena, "%s!%s %s", probe->module, probe->function, probe->probes.items[0]);
    StrMapEntry *entry = str_map_slot(&ledger->readings, str_from(key));
    if (!entry->value) {
        entry->value = (uintptr_t)ARENA_NEW(&ledger->arena, Reading);
    }
    Reading *last = (Reading *)(uintptr_t)entry->value;
    Reading recent = {probe->calls - last->calls, probe->total_ns - last->total_ns,
                      probe->cost_ns - last->cost_ns};
    *last = (Reading){probe->calls, probe->total_ns, probe->cost_ns};
    return recent;
}

static bool is_users(const Budget *budget, const char *text) {
    for (size_t i = 0; i < budget->own_probes->count; i++) {
        if (strstr(budget->own_probes->items[i], text)) {
            return true;
        }
    }
    return false;
}

static int by_recent_cost(const void *left, const void *right) {
    return COMPARE(((const Spender *)right)->recent.cost_ns, ((const Spender *)left)->recent.cost_ns);
}

/* The trace has what each probe cost. This is the rest, noted whenever it has grown a little. */
static void note_other_costs(Ledger *ledger, int64_t cost_ns) {
    enum { STEPS = 16 };
    if (cost_ns > ledger->noted_ns + ledger->noted_ns / STEPS) {
        ledger->noted_ns = cost_ns;
        steering_note_figure(ledger->budget->steering, META_OTHER_COSTS, cost_ns);
    }
}

/* What probes may go on costing, since the last check. */
static double steady_allowance_ns(const Ledger *ledger, int64_t now_ns) {
    return ledger->budget->share * REMOVING_PART / 2 * (double)(now_ns - ledger->checked_ns);
}

/* A check wakes the recorder and needs a core, which the program may want. */
static bool is_check_due(Ledger *ledger) {
    int64_t now_ns = system_now_ns(), cost_ns = steering_cost_so_far(ledger->budget->steering);
    bool is_due =
        now_ns - ledger->checked_ns >= LAZY_CHECK_MS * NS_PER_MS ||
        (double)(cost_ns - ledger->cost_ns) > MAX(steady_allowance_ns(ledger, now_ns), WORTH_A_CHECK_NS);
    ledger->cost_ns = is_due ? cost_ns : ledger->cost_ns;
    return is_due;
}

/* A few dear calls are of threads that lost their core in a hook, or were about to wait anyway. */
static bool are_locks_too_dear(Ledger *ledger, LocksCost locks, int64_t now_ns) {
    int64_t elapsed_ns = now_ns - ledger->checked_ns;
    bool are_dear =
        (double)(locks.ns - ledger->locks.ns) > ledger->budget->share * LOCKS_PART * (double)elapsed_ns &&
        locks.calls - ledger->locks.calls > (uint64_t)(elapsed_ns * BUSY_HOOKS_PER_MS / NS_PER_MS);
    ledger->dear_locks_ns = are_dear ? ledger->dear_locks_ns + elapsed_ns : 0;
    ledger->locks = locks;
    return ledger->dear_locks_ns >= DEAR_LOCKS_MS * NS_PER_MS &&
           !is_within(ledger->budget, locks.ns, ADDING_PART);
}

static void check(Ledger *ledger, const LiveProbes *probes, LocksCost locks, Arena *arena) {
    Budget *budget = ledger->budget;
    VECTOR(Spender) spenders = {0};
    int64_t spent_ns = locks.ns + budget->paused_ns, recent_ns = 0, now_ns = system_now_ns();
    for (const LiveProbe *probe = probes->items; probe && probe < probes->items + probes->count; probe++) {
        spent_ns += probe->cost_ns;
        if (probe->probes.count) {
            vector_push(&spenders, (Spender){probe, read_recent(ledger, probe, arena)});
            recent_ns += vector_last(&spenders)->recent.cost_ns;
        }
    }
    vector_sort(&spenders, by_recent_cost);
    budget->spent_ns = spent_ns;
    bool is_overdrawn = !is_within(budget, spent_ns, REMOVING_PART);
    double allowed_ns = steady_allowance_ns(ledger, now_ns);
    uint64_t busy_calls =
        (uint64_t)(MAX((now_ns - ledger->checked_ns) / NS_PER_MS, CHECK_MS) * BUSY_CALLS_PER_MS);
    ProbeChange change = {.stops_locks = are_locks_too_dear(ledger, locks, now_ns) && !budget->keeps_locks};
    ledger->checked_ns = now_ns;
    for (const Spender *spender = spenders.items; spender && spender < spenders.items + spenders.count;
         spender++) {
        bool is_tiny =
            spender->recent.calls >= busy_calls && spender->recent.total_ns < TINY * spender->recent.cost_ns;
        if (!is_tiny && !(is_overdrawn && (double)recent_ns > allowed_ns)) {
            continue;
        }
        for (size_t i = 0; i < spender->probe->probes.count; i++) {
            if (!is_users(budget, spender->probe->probes.items[i])) {
                vector_push(&change.remove, spender->probe->probes.items[i]);
            }
        }
        recent_ns -= spender->recent.cost_ns;
    }
    if (change.remove.count || change.stops_locks) {
        budget_change(budget, &change, arena);
    }
    note_other_costs(ledger, locks.ns + budget->paused_ns);
    vector_free(&change.remove);
    vector_free(&spenders);
}

void budget_enforce(void *budget) {
    Ledger ledger = {.budget = budget, .checked_ns = system_now_ns()};
    Steering *steering = ledger.budget->steering;
    HANDLE timer = fine_timer_create();
    while (steering_wait(steering, 0)) {
        fine_timer_sleep_until(timer, system_now_ns() + CHECK_MS * NS_PER_MS);
        Arena arena = {0};
        LiveProbes probes = {0};
        LocksCost locks = {0};
        Error error;
        if (is_check_due(&ledger) && steering_probes(steering, &arena, &probes, &error) &&
            steering_locks_cost(steering, &locks, &error)) {
            check(&ledger, &probes, locks, &arena);
        }
        arena_free(&arena);
    }
    native_close(timer);
    str_map_free(&ledger.readings);
    arena_free(&ledger.arena);
}
