#include "injector/why/budget.h"

#include "base/map.h"
#include "base/system.h"
#include "base/units.h"

enum {
    CHECK_MS = 10,
    BUSY_CALLS = 500, /* between two checks */
    TINY = 2          /* a call that takes less than so many probes is mostly probe */
};
/* The rest of the budget is for the sampler, the pauses, and what is spent between two checks. */
#define PROBES_PART 0.5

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
    const Budget *budget;
    StrMap readings;
    Arena arena;
    int64_t start_ns, checked_ns;
} Ledger;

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

static void check(Ledger *ledger, const LiveProbes *probes, Arena *arena) {
    VECTOR(Spender) spenders = {0};
    int64_t spent_ns = 0, recent_ns = 0, now_ns = system_now_ns();
    for (const LiveProbe *probe = probes->items; probe && probe < probes->items + probes->count; probe++) {
        spent_ns += probe->cost_ns;
        if (probe->probes.count) {
            vector_push(&spenders, (Spender){probe, read_recent(ledger, probe, arena)});
            recent_ns += vector_last(&spenders)->recent.cost_ns;
        }
    }
    vector_sort(&spenders, by_recent_cost);
    /* What was saved earlier may be spent in a burst, and a run is taken to last a second at least. */
    double rate = ledger->budget->share * PROBES_PART;
    bool is_overdrawn = (double)spent_ns > rate * (double)MAX(now_ns - ledger->start_ns, NS_PER_SECOND);
    double allowed_ns = rate / 2 * (double)(now_ns - ledger->checked_ns);
    ledger->checked_ns = now_ns;
    ProbeChange change = {0};
    for (const Spender *spender = spenders.items; spender && spender < spenders.items + spenders.count;
         spender++) {
        bool is_tiny =
            spender->recent.calls >= BUSY_CALLS && spender->recent.total_ns < TINY * spender->recent.cost_ns;
        if (!is_tiny && !(is_overdrawn && (double)recent_ns > allowed_ns)) {
            continue;
        }
        for (size_t i = 0; i < spender->probe->probes.count; i++) {
            if (!is_users(ledger->budget, spender->probe->probes.items[i])) {
                vector_push(&change.remove, spender->probe->probes.items[i]);
            }
        }
        recent_ns -= spender->recent.cost_ns;
    }
    Error error;
    if (change.remove.count) {
        steering_change(ledger->budget->steering, &change, arena, &error);
    }
    vector_free(&change.remove);
    vector_free(&spenders);
}

void budget_enforce(void *budget) {
    Ledger ledger = {.budget = budget, .start_ns = system_now_ns(), .checked_ns = system_now_ns()};
    while (steering_wait(ledger.budget->steering, CHECK_MS)) {
        Arena arena = {0};
        LiveProbes probes = {0};
        Error error;
        if (steering_probes(ledger.budget->steering, &arena, &probes, &error)) {
            check(&ledger, &probes, &arena);
        }
        arena_free(&arena);
    }
    str_map_free(&ledger.readings);
    arena_free(&ledger.arena);
}
