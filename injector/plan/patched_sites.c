#include "injector/plan/patched_sites.h"

#include "injector/plan/hit_planning.h"

/* What is patched as one is a *unit*: a function's entry, or all the points inside it, which share a copy.
 * Its key is the function's RVA, with this bit for the points. */
#define INSIDE (UINT64_C(1) << 32)

static uint64_t key_of(const PlannedSite *site) {
    return site->target.point ? INSIDE | site->target.point->place.function.rva : site->prologue.rva;
}

static uint64_t unit_id(const TargetModule *module, uint64_t key) {
    return hash_mix(module->base, key);
}

static uint64_t unit_of(const PlannedSite *site) {
    return unit_id(site->module, key_of(site));
}

static PatchedSite *patched_at(const PlannedSite *site) {
    return (PatchedSite *)int_map_get(&site->module->patched_sites, key_of(site));
}

static bool is_refused(const PlannedSite *site) {
    return site->prologue.status == PROLOGUE_REFUSED;
}

/* `switches` may be NULL. */
static void add_switch(PatchSwitches *switches, uint64_t patch, PatchWish wish) {
    if (switches && patch) {
        vector_push(switches, (PatchSwitch){(Patch *)patch, wish});
    }
}

static void release_exits(TargetModule *module, PatchedSite *patched, PatchSwitches *switches) {
    for (size_t i = 0; i < patched->exit_count; i++) {
        uint32_t exit = patched->exits[i].rva;
        if (--*int_map_slot(&module->exit_users, exit) == 0) {
            add_switch(switches, int_map_get(&module->patched_exits, exit), WISH_OUT_WHEN_IDLE);
        }
    }
    patched->exit_count = 0;
}

static void vacate(TargetModule *module, uint64_t key, PatchedSite *patched, PatchSwitches *switches) {
    add_switch(switches, patched->patch, WISH_OUT);
    release_exits(module, patched, switches);
    patched->patch = patched->requesters.count = 0;
    int_map_remove(&module->probed, key);
}

typedef struct {
    TargetModule *module;
    uint64_t key;
    PatchedSite *patched;
} AffectedUnit;

/* The units that are to be patched anew or left, of which `affected` have a patch now. */
typedef struct {
    IntMap units;
    VECTOR(AffectedUnit) affected;
} Change;

static bool has_changed(const RequestedProbes *requested_probes, const PatchedSite *patched,
                        uint64_t known_change) {
    bool found = false;
    for (size_t i = 0; i < patched->requesters.count; i++) {
        found |= requested_probes->list.items[patched->requesters.items[i]].changed_in > known_change;
    }
    return found;
}

static Change find_change(const RequestedProbes *requested_probes, const ModuleSet *set,
                          uint64_t known_change, const Planning *planning) {
    Change change = {0};
    for (size_t i = 0; i < planning->sites.count; i++) {
        (void)int_map_slot(&change.units, unit_of(planning->sites.items[i]));
    }
    for (size_t i = 0; i < set->modules.count; i++) {
        TargetModule *module = set->modules.items[i];
        for (size_t j = 0; j < module->patched_sites.capacity; j++) {
            IntMapEntry entry = module->patched_sites.entries[j];
            AffectedUnit unit = {module, entry.key, (PatchedSite *)entry.value};
            if (unit.patched && unit.patched->patch &&
                (int_map_find(&change.units, unit_id(module, unit.key)) ||
                 has_changed(requested_probes, unit.patched, known_change))) {
                (void)int_map_slot(&change.units, unit_id(module, unit.key));
                vector_push(&change.affected, unit);
            }
        }
    }
    return change;
}

/* Chooses the requested probes of all the units. True if the planning lacks any of them in its unit. */
static bool choose_requesters(RequestedProbes *requested_probes, const Change *change,
                              const Planning *planning) {
    RequestedProbe *list = requested_probes->list.items;
    IntMap planned = {0};
    for (size_t i = 0; i < requested_probes->list.count; i++) {
        list[i].is_chosen = false;
    }
    for (size_t i = 0; i < planning->sites.count; i++) {
        const PlannedSite *site = planning->sites.items[i];
        for (size_t j = 0; j < site->requesters.count; j++) {
            list[site->requesters.items[j]].is_chosen = true;
            (void)int_map_slot(&planned, hash_mix(unit_of(site), site->requesters.items[j]));
        }
    }
    bool lacks_any = false;
    for (size_t i = 0; i < change->affected.count; i++) {
        const AffectedUnit *unit = &change->affected.items[i];
        for (size_t j = 0; j < unit->patched->requesters.count; j++) {
            uint32_t requester = unit->patched->requesters.items[j];
            if (unit->key & INSIDE
                    ? !list[requester].is_removed
                    : requested_wants(&list[requester],
                                      requested_place(unit->module->name, (uint32_t)unit->key))) {
                list[requester].is_chosen = true;
                lacks_any |= !int_map_find(&planned, hash_mix(unit_id(unit->module, unit->key), requester));
            }
        }
    }
    int_map_free(&planned);
    return lacks_any;
}

static void copy_lines(Arena *arena, StringList *to, const StringList *from) {
    to->count = 0;
    for (size_t i = 0; i < from->count; i++) {
        vector_push(to, arena_cstr(arena, from->items[i]));
    }
}

/* Plans the chosen probes, and keeps only the sites in the change's units. */
static void plan_again(RequestedProbes *requested_probes, ModuleSet *set, const Change *change,
                       Planning *planning) {
    Planning first = *planning;
    Error error;
    plan_modules(requested_probes, set, PLAN_CHOSEN, planning, &error);
    size_t kept = 0;
    for (size_t i = 0; i < planning->sites.count; i++) {
        PlannedSite *site = planning->sites.items[i];
        if (int_map_find(&change->units, unit_of(site))) {
            planning->sites.items[kept++] = site;
        } else {
            site_free(site);
        }
    }
    planning->sites.count = kept;
    copy_lines(&planning->arena, &planning->warnings, &first.warnings);
    copy_lines(&planning->arena, &planning->notices, &first.notices);
    planning_free(&first);
}

void patched_sites_merge(RequestedProbes *requested_probes, ModuleSet *set, uint64_t known_change,
                         Planning *planning, PatchSwitches *switches) {
    Change change = find_change(requested_probes, set, known_change, planning);
    if (choose_requesters(requested_probes, &change, planning)) {
        plan_again(requested_probes, set, &change, planning);
    }
    hit_sites_place(planning, set);
    for (size_t i = 0; i < planning->sites.count; i++) {
        PlannedSite *site = planning->sites.items[i];
        if (!site->target.point || site->hit_plan) {
            int_map_remove(&change.units, unit_of(site));
        }
        /* Folded functions have several names, and the first that was used stays. */
        site->probe =
            site->is_shown && !site->target.point && patched_at(site) ? patched_at(site)->shown_probe : 0;
    }
    for (size_t i = 0; i < change.affected.count; i++) {
        const AffectedUnit *unit = &change.affected.items[i];
        if (int_map_find(&change.units, unit_id(unit->module, unit->key))) {
            vacate(unit->module, unit->key, unit->patched, switches);
        }
    }
    int_map_free(&change.units);
    vector_free(&change.affected);
}

/* A hash of all that decides the site's code and data, beside its address. */
static uint64_t site_version(const PlannedSite *site) {
    uint64_t version =
        hash_mix(site->probe, site->keeps_all + 2u * site->has_filter + 4u * site->has_trigger +
                                  8u * site->is_counted + 16u * site->needs_calls);
    for (const PlannedAction *action = site->actions.items;
         action < site->actions.items + site->actions.count; action++) {
        version = hash_mix(version, (uint64_t)action->layout_id << 32 | action->kind);
        version = hash_mix(version, action->code.size ? hash_bytes(action->code.data, action->code.size) : 0);
    }
    return version;
}

/* From each unit to a hash of its sites' versions and places, in whatever order they come. */
static IntMap unit_versions(const Planning *planning) {
    IntMap versions = {0};
    for (size_t i = 0; i < planning->sites.count; i++) {
        const PlannedSite *site = planning->sites.items[i];
        if (!is_refused(site)) {
            *int_map_slot(&versions, unit_of(site)) +=
                hash_mix(site_version(site), hash_mix((uint64_t)site->hit_plan, site->prologue.rva));
        }
    }
    return versions;
}

void patched_sites_reuse(Planning *planning) {
    IntMap versions = unit_versions(planning);
    for (size_t i = 0; i < planning->sites.count; i++) {
        PlannedSite *site = planning->sites.items[i];
        const PatchedSite *patched = is_refused(site) ? NULL : patched_at(site);
        site->patch = patched ? int_map_get(&patched->versions, int_map_get(&versions, unit_of(site))) : 0;
        site->is_reused = site->patch != 0;
    }
    int_map_free(&versions);
}

static void use_exits(PatchedSite *patched, const PlannedSite *site, PatchSwitches *switches) {
    patched->exits = site->prologue.exits;
    patched->exit_count = site->prologue.exit_count;
    for (size_t i = 0; i < patched->exit_count; i++) {
        uint32_t exit = patched->exits[i].rva;
        if ((*int_map_slot(&site->module->exit_users, exit))++ == 0) {
            add_switch(switches, int_map_get(&site->module->patched_exits, exit), WISH_IN);
        }
    }
}

static void switch_unit(const PlannedSite *site, uint64_t version, PatchSwitches *switches) {
    uint64_t *slot = int_map_slot(&site->module->patched_sites, key_of(site));
    *slot = *slot ? *slot : (uint64_t)NEW(PatchedSite);
    PatchedSite *patched = (PatchedSite *)*slot;
    /* A function has the same exits in every plan, but needs none while it is only counted. */
    if (!site->prologue.exit_count) {
        release_exits(site->module, patched, switches);
    } else if (!patched->exit_count) {
        use_exits(patched, site, switches);
    }
    if (patched->patch != site->patch) {
        add_switch(switches, patched->patch, WISH_OUT);
        add_switch(switches, site->is_reused ? site->patch : 0, WISH_IN);
    }
    patched->patch = *int_map_slot(&patched->versions, version) = site->patch;
    patched->shown_probe = site->is_shown ? site->probe : patched->shown_probe;
    patched->requesters.count = 0;
}

void patched_sites_switch(const Planning *planning, PatchSwitches *switches) {
    IntMap versions = unit_versions(planning);
    for (size_t i = 0; i < planning->sites.count; i++) {
        const PlannedSite *site = planning->sites.items[i];
        if (is_refused(site)) {
            continue; /* a unit whose new set of probes is refused keeps the patch that it has */
        }
        const uint64_t *version = int_map_find(&versions, unit_of(site));
        if (version) {
            switch_unit(site, *version, switches);
            int_map_remove(&versions, unit_of(site));
        }
        Requesters *requesters = &patched_at(site)->requesters;
        for (size_t j = 0; j < site->requesters.count; j++) {
            if (!requesters_have(requesters, site->requesters.items[j])) {
                vector_push(requesters, site->requesters.items[j]);
            }
        }
    }
    int_map_free(&versions);
}

void patched_sites_settle(const PlannedSite *site) {
    PatchedSite *patched = patched_at(site);
    if (is_refused(site) && patched && site->patch && patched->patch == site->patch) {
        vacate(site->module, key_of(site), patched, NULL);
    }
}
