#include "injector/plan/patched_sites.h"

/* Sites inside functions are not kept here, since they never change. */
static PatchedSite *patched_at(const PlannedSite *site) {
    return site->target.point ? NULL
                              : (PatchedSite *)int_map_get(&site->module->patched_sites, site->prologue.rva);
}

/* `switches` may be NULL. */
static void add_switch(PatchSwitches *switches, uint64_t patch, PatchWish wish) {
    if (switches && patch) {
        vector_push(switches, (PatchSwitch){(Patch *)patch, wish});
    }
}

static void vacate(TargetModule *module, uint32_t rva, PatchedSite *patched, PatchSwitches *switches) {
    add_switch(switches, patched->patch, WISH_OUT);
    for (size_t i = 0; i < patched->exit_count; i++) {
        uint32_t exit = patched->exits[i].rva;
        if (--*int_map_slot(&module->exit_users, exit) == 0) {
            add_switch(switches, int_map_get(&module->patched_exits, exit), WISH_OUT_WHEN_IDLE);
        }
    }
    patched->patch = 0;
    patched->exit_count = patched->requesters.count = 0;
    int_map_remove(&module->probed, rva);
}

typedef struct {
    TargetModule *module;
    uint32_t rva;
    PatchedSite *patched;
} AffectedSite;

typedef VECTOR(AffectedSite) AffectedSites;

static const PlannedSite *planned_at(const Planning *planning, const TargetModule *module, uint32_t rva) {
    return (const PlannedSite *)int_map_get(&planning->by_address, module->base + rva);
}

static bool has_changed(const RequestedProbes *requested_probes, const PatchedSite *patched,
                        uint64_t known_change) {
    bool found = false;
    for (size_t i = 0; i < patched->requesters.count; i++) {
        found |= requested_probes->list.items[patched->requesters.items[i]].changed_in > known_change;
    }
    return found;
}

static AffectedSites find_affected(const RequestedProbes *requested_probes, const ModuleSet *set,
                                   uint64_t known_change, const Planning *planning) {
    AffectedSites affected = {0};
    for (size_t i = 0; i < set->modules.count; i++) {
        TargetModule *module = set->modules.items[i];
        for (size_t j = 0; j < module->patched_sites.capacity; j++) {
            IntMapEntry entry = module->patched_sites.entries[j];
            AffectedSite site = {module, (uint32_t)entry.key, (PatchedSite *)entry.value};
            if (site.patched && site.patched->patch &&
                (planned_at(planning, module, site.rva) ||
                 has_changed(requested_probes, site.patched, known_change))) {
                vector_push(&affected, site);
            }
        }
    }
    return affected;
}

/* Chooses the requested probes of all these sites. True if the planning lacks any of them at its site. */
static bool choose_requesters(RequestedProbes *requested_probes, const AffectedSites *affected,
                              const Planning *planning) {
    RequestedProbe *list = requested_probes->list.items;
    for (size_t i = 0; i < requested_probes->list.count; i++) {
        list[i].is_chosen = false;
    }
    for (size_t i = 0; i < planning->sites.count; i++) {
        const Requesters *requesters = &planning->sites.items[i]->requesters;
        for (size_t j = 0; j < requesters->count && !planning->sites.items[i]->target.point; j++) {
            list[requesters->items[j]].is_chosen = true;
        }
    }
    bool lacks_any = false;
    for (const AffectedSite *site = affected->items; site < affected->items + affected->count; site++) {
        const PlannedSite *planned = planned_at(planning, site->module, site->rva);
        for (size_t i = 0; i < site->patched->requesters.count; i++) {
            uint32_t requester = site->patched->requesters.items[i];
            if (requested_wants(&list[requester], requested_place(site->module->name, site->rva))) {
                list[requester].is_chosen = true;
                lacks_any |= !planned || !requesters_have(&planned->requesters, requester);
            }
        }
    }
    return lacks_any;
}

static void copy_lines(Arena *arena, StringList *to, const StringList *from) {
    to->count = 0;
    for (size_t i = 0; i < from->count; i++) {
        vector_push(to, arena_cstr(arena, from->items[i]));
    }
}

static void take_over_hits(Planning *from, Planning *to) {
    size_t left = 0;
    for (size_t i = 0; i < from->sites.count; i++) {
        if (from->sites.items[i]->target.point) {
            vector_push(&to->sites, from->sites.items[i]);
        } else {
            from->sites.items[left++] = from->sites.items[i];
        }
    }
    from->sites.count = left;
    to->earlier_arena = from->arena;
    from->arena = (Arena){0};
    planning_sort(to);
}

/* Plans the chosen probes, and keeps only the sites that the first planning has or that are affected. */
static void plan_again(RequestedProbes *requested_probes, ModuleSet *set, const AffectedSites *affected,
                       Planning *planning) {
    Planning first = *planning;
    for (const AffectedSite *site = affected->items; site < affected->items + affected->count; site++) {
        (void)int_map_slot(&first.by_address, site->module->base + site->rva);
    }
    Error error;
    plan_modules(requested_probes, set, PLAN_CHOSEN, planning, &error);
    size_t kept = 0;
    for (size_t i = 0; i < planning->sites.count; i++) {
        PlannedSite *site = planning->sites.items[i];
        if (int_map_find(&first.by_address, site_address(site))) {
            planning->sites.items[kept++] = site;
        } else {
            site_free(site);
        }
    }
    planning->sites.count = kept;
    take_over_hits(&first, planning);
    copy_lines(&planning->arena, &planning->warnings, &first.warnings);
    copy_lines(&planning->arena, &planning->notices, &first.notices);
    planning_free(&first);
}

void patched_sites_merge(RequestedProbes *requested_probes, ModuleSet *set, uint64_t known_change,
                         Planning *planning, PatchSwitches *switches) {
    AffectedSites affected = find_affected(requested_probes, set, known_change, planning);
    if (choose_requesters(requested_probes, &affected, planning)) {
        plan_again(requested_probes, set, &affected, planning);
    }
    for (const AffectedSite *site = affected.items; site < affected.items + affected.count; site++) {
        if (!planned_at(planning, site->module, site->rva)) {
            vacate(site->module, site->rva, site->patched, switches);
        }
    }
    vector_free(&affected);
    for (size_t i = 0; i < planning->sites.count; i++) {
        /* Folded functions have several names, and the first that was used stays. */
        PlannedSite *site = planning->sites.items[i];
        site->probe = site->is_shown && patched_at(site) ? patched_at(site)->shown_probe : 0;
    }
}

/* A hash of all that decides the site's code and data, beside its address. */
static uint64_t site_version(const PlannedSite *site) {
    uint64_t version =
        hash_mix(site->probe, site->keeps_all + 2u * site->has_filter + 4u * site->has_trigger);
    for (const PlannedAction *action = site->actions.items;
         action < site->actions.items + site->actions.count; action++) {
        version = hash_mix(version, (uint64_t)action->layout_id << 32 | action->kind);
        version = hash_mix(version, action->code.size ? hash_bytes(action->code.data, action->code.size) : 0);
    }
    return version;
}

void patched_sites_reuse(Planning *planning) {
    for (size_t i = 0; i < planning->sites.count; i++) {
        PlannedSite *site = planning->sites.items[i];
        const PatchedSite *patched = site->prologue.status == PROLOGUE_REFUSED ? NULL : patched_at(site);
        site->patch = patched ? int_map_get(&patched->versions, site_version(site)) : 0;
        site->is_reused = site->patch != 0;
    }
}

static void occupy(PatchedSite *patched, const PlannedSite *site, PatchSwitches *switches) {
    patched->exits = site->prologue.exits;
    patched->exit_count = site->prologue.exit_count;
    for (size_t i = 0; i < patched->exit_count; i++) {
        uint32_t exit = patched->exits[i].rva;
        if ((*int_map_slot(&site->module->exit_users, exit))++ == 0) {
            add_switch(switches, int_map_get(&site->module->patched_exits, exit), WISH_IN);
        }
    }
}

static void switch_site(const PlannedSite *site, PatchSwitches *switches) {
    uint64_t *slot = int_map_slot(&site->module->patched_sites, site->prologue.rva);
    *slot = *slot ? *slot : (uint64_t)NEW(PatchedSite);
    PatchedSite *patched = (PatchedSite *)*slot;
    if (!patched->patch) {
        occupy(patched, site, switches);
    }
    if (patched->patch != site->patch) {
        add_switch(switches, patched->patch, WISH_OUT);
        add_switch(switches, site->is_reused ? site->patch : 0, WISH_IN);
    }
    patched->patch = *int_map_slot(&patched->versions, site_version(site)) = site->patch;
    patched->shown_probe = site->is_shown ? site->probe : patched->shown_probe;
    patched->requesters.count = 0;
    for (size_t i = 0; i < site->requesters.count; i++) {
        vector_push(&patched->requesters, site->requesters.items[i]);
    }
}

void patched_sites_switch(const Planning *planning, PatchSwitches *switches) {
    for (size_t i = 0; i < planning->sites.count; i++) {
        /* A site whose new set of probes is refused keeps the patch that it has. */
        if (planning->sites.items[i]->prologue.status != PROLOGUE_REFUSED &&
            !planning->sites.items[i]->target.point) {
            switch_site(planning->sites.items[i], switches);
        }
    }
}

void patched_sites_settle(const PlannedSite *site) {
    PatchedSite *patched = patched_at(site);
    if (site->prologue.status == PROLOGUE_REFUSED && patched && site->patch &&
        patched->patch == site->patch) {
        vacate(site->module, site->prologue.rva, patched, NULL);
    }
}
