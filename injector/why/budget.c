#include "injector/why/budget.h"

#include "base/map.h"
#include "base/system.h"
#include "base/units.h"
#include "report/analysis/why/why.h"

enum {
    CHECK_MS = 10,
    BUSY_CALLS = 500,     /* between two checks */
    DEAR_LOCK_CHECKS = 8, /* in a row; the first wait for each object is dear, but only once */
    TINY = 2              /* a call that takes less than so many probes is mostly probe */
};
/* Parts of the budget. Probes are removed past the first, which leaves the second for a later phase to be
 * looked at. What is spent between two checks comes on top. */
#define REMOVING_PART 0.25
#define ADDING_PART 0.4
#define LOCKS_PART 0.15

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
    int64_t locks_ns;
    unsigned dear_lock_checks; /* in which the hooks cost more than they may */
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

static void check(Ledger *ledger, const LiveProbes *probes, int64_t locks_ns, Arena *arena) {
    Budget *budget = ledger->budget;
    VECTOR(Spender) spenders = {0};
    int64_t spent_ns = locks_ns + budget->paused_ns, recent_ns = 0, now_ns = system_now_ns();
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
    double allowed_ns = budget->share * REMOVING_PART / 2 * (double)(now_ns - ledger->checked_ns);
    bool locks_are_dear = (double)(locks_ns - ledger->locks_ns) >
                          budget->share * LOCKS_PART * (double)(now_ns - ledger->checked_ns);
    ledger->dear_lock_checks = locks_are_dear ? ledger->dear_lock_checks + 1 : 0;
    ledger->locks_ns = locks_ns;
    ledger->checked_ns = now_ns;
    ProbeChange change = {.stops_locks = !budget->keeps_locks &&
                                         ledger->dear_lock_checks >= DEAR_LOCK_CHECKS &&
                                         !is_within(budget, locks_ns, REMOVING_PART)};
    for (const Spender *spender = spenders.items; spender && spender < spenders.items + spenders.count;
         spender++) {
        bool is_tiny =
            spender->recent.calls >= BUSY_CALLS && spender->recent.total_ns < TINY * spender->recent.cost_ns;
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
    note_other_costs(ledger, locks_ns + budget->paused_ns);
    vector_free(&change.remove);
    vector_free(&spenders);
}

void budget_enforce(void *budget) {
    Ledger ledger = {.budget = budget, .checked_ns = system_now_ns()};
    Steering *steering = ledger.budget->steering;
    steering_note_figure(steering, META_BUDGET, (int64_t)(ledger.budget->share * 1e6 + 0.5));
    while (steering_wait(steering, CHECK_MS)) {
        Arena arena = {0};
        LiveProbes probes = {0};
        int64_t locks_ns = 0;
        Error error;
        if (steering_probes(steering, &arena, &probes, &error) &&
            steering_locks_cost(steering, &locks_ns, &error)) {
            check(&ledger, &probes, locks_ns, &arena);
        }
        arena_free(&arena);
    }
    str_map_free(&ledger.readings);
    arena_free(&ledger.arena);
}
