/* The probes of a running recording, with their figures so far. */
#include "base/system.h"
#include "injector/recorder_state.h"

typedef struct {
    Arena *arena;
    LiveProbes *probes;
} ListJob;

static int64_t to_ns(const Recorder *recorder, uint64_t ticks, uint64_t overhead) {
    return probe_clock_to_ns(&recorder->clock, ticks > overhead ? ticks - overhead : 0);
}

static LiveProbe describe_known(const Recorder *recorder, const KnownProbe *known, const SpoolTotals *totals,
                                bool *is_listed, Arena *arena) {
    int64_t open_ns = known->is_active && recorder->begin_ns
                          ? system_now_ns() - MAX(known->changed_ns, recorder->begin_ns)
                          : 0;
    LiveProbe probe = {
        .module = arena_cstr(arena, known->module),
        .function = arena_cstr(arena, known->function),
        .status = known->was_installed && !known->is_active ? "removed" : prologue_status_name(known->status),
        .reason = known->reason ? arena_cstr(arena, known->reason) : NULL,
        .probes.items = ARENA_ARRAY(arena, const char *, known->requesters.count),
        .calls = totals->calls,
        .total_ns = to_ns(recorder, totals->total, totals->overhead),
        .self_ns = to_ns(recorder, totals->self, totals->self_overhead),
        .cost_ns = to_ns(recorder, totals->cost, 0),
        .active_ns = known->active_ns + open_ns};
    for (size_t i = 0; i < known->requesters.count; i++) {
        const RequestedProbe *requested = &recorder->requested_probes.list.items[known->requesters.items[i]];
        is_listed[known->requesters.items[i]] = true;
        if (!requested_is_hook(requested) && requested_wants(requested, known->place)) {
            probe.probes.items[probe.probes.count++] =
                arena_printf(arena, "%s%s", requested->only_counts ? "--count " : "", requested->spec->text);
        }
    }
    return probe;
}

static LiveProbe describe_waiting(const RequestedProbe *requested, Arena *arena) {
    LiveProbe probe = {.module = arena_str(arena, requested->spec->module),
                       .function = arena_str(arena, requested->spec->function),
                       .status = "waiting",
                       .reason = requested->failure ? arena_cstr(arena, requested->failure)
                                                    : "no module that is loaded has it",
                       .probes = {.items = ARENA_NEW(arena, const char *), .count = 1}};
    probe.probes.items[0] = arena_cstr(arena, requested->spec->text);
    return probe;
}

static bool list_probes(Recorder *recorder, void *context) {
    const ListJob *job = context;
    const RequestedProbes *requested_probes = &recorder->requested_probes;
    uint32_t count = probe_table_count(&recorder->probes);
    SpoolTotals *totals = NEW_ARRAY(SpoolTotals, count);
    bool *is_listed = ARENA_ARRAY(job->arena, bool, requested_probes->list.count);
    LiveProbes listed = {.items = ARENA_ARRAY(job->arena, LiveProbe, count + requested_probes->list.count)};
    drain_add_totals(&recorder->drain, totals, count);
    for (uint32_t id = 0; id < count; id++) {
        const KnownProbe *known = &recorder->probes.probes.items[id];
        if (known->is_shown) {
            listed.items[listed.count++] =
                describe_known(recorder, known, &totals[id], is_listed, job->arena);
        }
    }
    for (size_t i = 0; i < requested_probes->list.count; i++) {
        const RequestedProbe *requested = &requested_probes->list.items[i];
        if (!is_listed[i] && !requested->has_matched && !requested->is_removed && !requested->is_optional) {
            listed.items[listed.count++] = describe_waiting(requested, job->arena);
        }
    }
    free(totals);
    *job->probes = listed;
    return true;
}

bool steering_probes(Steering *steering, Arena *arena, LiveProbes *probes, Error *error) {
    *probes = (LiveProbes){0};
    return steering_run(steering, list_probes, &(ListJob){arena, probes}, error);
}

static bool add_up_locks_cost(Recorder *recorder, void *context) {
    LocksCost *cost = context;
    uint32_t count = probe_table_count(&recorder->probes);
    SpoolTotals *totals = NEW_ARRAY(SpoolTotals, count);
    uint64_t ticks = 0, calls = 0;
    drain_add_totals(&recorder->drain, totals, count);
    for (uint32_t id = 0; id < count; id++) {
        const KnownProbe *known = &recorder->probes.probes.items[id];
        bool is_lock_hook = false;
        for (size_t i = 0; i < known->requesters.count && !known->is_shown; i++) {
            is_lock_hook |=
                recorder->requested_probes.list.items[known->requesters.items[i]].kind >= ACTION_LOCK;
        }
        ticks += is_lock_hook ? totals[id].cost : 0;
        calls += is_lock_hook ? totals[id].calls : 0;
    }
    free(totals);
    *cost = (LocksCost){to_ns(recorder, ticks, 0), calls};
    return true;
}

bool steering_locks_cost(Steering *steering, LocksCost *cost, Error *error) {
    return steering_run(steering, add_up_locks_cost, cost, error);
}
