#include "report/analysis/scope_groups.h"

#include "base/map.h"

typedef struct {
    ScopeGroup group;
    int64_t cpu_ns, calls_ns;
    size_t order;
} Candidate;

typedef struct {
    const GroupKeys *keys;
    VECTOR(Candidate) found;
    IntMap places;
} Finder;

static Candidate *candidate_for(Finder *finder, const CatalogThread *thread, int32_t cpu) {
    const GroupKeys *keys = finder->keys;
    uint64_t *place = int_map_slot(&finder->places, group_keys_owner(keys, thread, cpu));
    if (!*place) {
        ScopeGroup group = {.member = thread,
                            .extent = group_keys_have(keys, BY_THREAD)    ? GROUP_THREAD
                                      : group_keys_have(keys, BY_PROCESS) ? GROUP_PROCESS
                                      : group_keys_have(keys, BY_PROGRAM) ? GROUP_PROGRAM
                                                                          : GROUP_EVERYONE,
                            .has_cpu = group_keys_have(keys, BY_CPU),
                            .cpu = cpu};
        vector_push(&finder->found, (Candidate){.group = group, .order = finder->found.count});
        *place = finder->found.count;
    }
    return &finder->found.items[*place - 1];
}

static void add_unsampled_threads(Finder *finder, Scope *scope) {
    for (Cursor row = trace_select(scope->trace, "SELECT thread_id, duration_ns FROM t_call "
                                                 "UNION ALL SELECT DISTINCT thread_id, 0 FROM t_wait "
                                                 "UNION ALL SELECT id, 0 FROM t_thread");
         cursor_next(&row);) {
        int64_t id = cursor_integer(&row, 0);
        if (scope_keeps_thread(scope, id)) {
            amount_add(&candidate_for(finder, catalog_thread(scope->catalog, id), CPU_UNKNOWN)->calls_ns,
                       cursor_amount(&row, 1));
        }
    }
}

/* A process may be known by its modules alone. */
static void add_threadless_processes(Finder *finder, Scope *scope, Arena *arena) {
    for (Cursor row = trace_select(scope->trace, "SELECT id FROM t_process UNION ALL SELECT 0");
         cursor_next(&row);) {
        CatalogThread nobody = {.process = catalog_process(scope->catalog, cursor_integer(&row, 0))};
        if (scope_keeps_process(scope, nobody.process)) {
            candidate_for(finder, arena_copy(arena, &nobody, sizeof nobody), CPU_UNKNOWN);
        }
    }
}

static int busiest_first(const void *left, const void *right) {
    const Candidate *a = left, *b = right;
    return a->cpu_ns != b->cpu_ns       ? COMPARE(b->cpu_ns, a->cpu_ns)
           : a->calls_ns != b->calls_ns ? COMPARE(b->calls_ns, a->calls_ns)
                                        : COMPARE(a->order, b->order);
}

ScopeGroups scope_groups_find(Scope *scope, const GroupKeys *keys, Arena *arena) {
    Finder finder = {.keys = keys};
    Profile cpu = profile_load_in_detail(scope, PROFILE_CPU, NULL, group_keys_detail(keys));
    for (size_t i = 0; i < cpu.entries.count; i++) {
        const ProfileEntry *entry = &cpu.entries.items[i];
        candidate_for(&finder, entry->thread, entry->cpu)->cpu_ns += entry->weight;
    }
    profile_free(&cpu);
    if (!group_keys_have(keys, BY_CPU)) {
        add_unsampled_threads(&finder, scope);
        if (!group_keys_have(keys, BY_THREAD) && !scope->filters->threads.count) {
            add_threadless_processes(&finder, scope, arena);
        }
    }
    if (!finder.found.count) {
        candidate_for(&finder, catalog_thread(scope->catalog, 0), CPU_UNKNOWN);
    }
    vector_sort(&finder.found, busiest_first);
    ScopeGroups groups = {0};
    for (size_t i = 0; i < finder.found.count; i++) {
        vector_push(&groups, finder.found.items[i].group);
    }
    vector_free(&finder.found);
    int_map_free(&finder.places);
    return groups;
}
