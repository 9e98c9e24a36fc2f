#include "injector/plan/hit_planning.h"

#include "probes/points/points.h"

typedef VECTOR(PlannedSite *) Sites;

static uint64_t probe_key(const TargetModule *module, const ProbeTarget *target) {
    return hash_mix(hash_bytes(target->name, strlen(target->name)),
                    module->base + target->point->is_inlined_copy);
}

uint64_t hit_place(const TargetModule *module, const ProbeTarget *target) {
    return hash_mix(requested_place(module->name, target->point->is_inlined_copy),
                    hash_bytes(target->name, strlen(target->name)));
}

PlannedSite *hit_site_for(Planning *planning, TargetModule *module, const ProbeTarget *target) {
    uint64_t place = (uint64_t)target->point->place.copy << 32 | target->rva;
    uint64_t key = hash_mix(probe_key(module, target) + target->point->span.role, place);
    uint64_t *slot = int_map_slot(&planning->hits_by_place, key);
    if (!*slot) {
        PlannedSite *site = ARENA_NEW(&planning->arena, PlannedSite);
        *site = (PlannedSite){.module = module, .target = *target, .prologue = {.rva = target->rva}};
        vector_push(&planning->sites, site);
        *slot = (uint64_t)site;
    }
    return (PlannedSite *)*slot;
}

static uint64_t function_of(const PlannedSite *site) {
    return site->module->base + site->target.point->place.function.rva;
}

static int by_function(const void *left, const void *right) {
    const PlannedSite *a = *(const PlannedSite *const *)left, *b = *(const PlannedSite *const *)right;
    return function_of(a) != function_of(b) ? COMPARE(function_of(a), function_of(b))
                                            : COMPARE(a->target.rva, b->target.rva);
}

static uint64_t span_copy_key(const PlannedSite *site) {
    return hash_mix(probe_key(site->module, &site->target), site->target.point->place.copy);
}

/* With one of its marks missing, a copy of a span could end what an earlier call started. */
static void refuse_spans_whole(PlannedSite *const *sites, size_t count, const char **refusals) {
    IntMap refused = {0};
    for (size_t i = 0; i < count; i++) {
        const ProbePoint *point = sites[i]->target.point;
        refusals[i] = point->refusal ? point->refusal : refusals[i];
        if (refusals[i] && point->span.role) {
            *int_map_slot(&refused, span_copy_key(sites[i])) = i + 1;
        }
    }
    for (size_t i = 0; refused.count && i < count; i++) {
        uint64_t culprit = int_map_get(&refused, span_copy_key(sites[i]));
        if (culprit) { /* it takes that one's line too, so that the advice is about the right one */
            refusals[i] = refusals[culprit - 1];
            sites[i]->target.point = sites[culprit - 1]->target.point;
        }
    }
    int_map_free(&refused);
}

static void place_in_function(ModuleSet *set, PlannedSite *const *sites, size_t count) {
    PrologueSurvey *survey = module_survey(set, sites[0]->module);
    const FunctionGraph *graph =
        survey ? prologue_survey_graph(survey, sites[0]->target.point->place.function.rva) : NULL;
    uint32_t *rvas = NEW_ARRAY(uint32_t, count);
    const char **refusals = NEW_ARRAY(const char *, count);
    for (size_t i = 0; i < count; i++) {
        rvas[i] = sites[i]->target.rva;
        refusals[i] = "its code cannot be read";
    }
    const HitPlan *plan = graph ? hits_plan(graph, rvas, count, refusals) : NULL;
    refuse_spans_whole(sites, count, refusals);
    for (size_t i = 0; i < count; i++) {
        sites[i]->hit_plan = refusals[i] ? NULL : plan;
        if (refusals[i]) {
            site_refuse(sites[i], refusals[i]);
        }
    }
    free(rvas);
    free((void *)refusals);
}

/* How one probe's places fared. */
typedef struct {
    size_t places, refused;
    PlannedSite *first_refused;
    const char *reason;
} Fate;

static Fate *fate_of(IntMap *fates, Planning *planning, const PlannedSite *site) {
    uint64_t *slot = int_map_slot(fates, probe_key(site->module, &site->target));
    *slot = *slot ? *slot : (uint64_t)ARENA_NEW(&planning->arena, Fate);
    return (Fate *)*slot;
}

static const char *explain(Planning *planning, const Fate *fate, bool advises) {
    const PlannedSite *site = fate->first_refused;
    Text reason = {0};
    if (fate->refused < fate->places) {
        text_printf(&reason, "%s are missing from %zu of its %zu places, since ",
                    site->target.point->span.role ? "spans" : "hits", fate->refused, fate->places);
    }
    text_add(&reason, site->prologue.reason);
    if (advises && site->module->survey && !site->target.point->is_inlined_copy &&
        !site->target.point->refusal) {
        point_suggest_other(&site->target, site->module->survey, &reason);
    }
    const char *kept = arena_str(&planning->arena, text_str(&reason));
    text_free(&reason);
    if (fate->refused < fate->places) {
        planning_warn(planning, arena_printf(&planning->arena, "At %s, %s.", site->target.name, kept));
    }
    return kept;
}

/* Whether the site stays in the planning. A probe that is refused everywhere keeps one, to show that. */
static bool settle(Planning *planning, PlannedSite *site, Fate *fate, size_t *explained) {
    enum { MOST_ADVISED = 64 }; /* looking for another line reads the whole file's */
    if (!fate->refused) {
        return true;
    }
    fate->reason = fate->reason ? fate->reason : explain(planning, fate, (*explained)++ < MOST_ADVISED);
    site->prologue.reason = fate->reason;
    return site->prologue.status != PROLOGUE_REFUSED ||
           (fate->refused == fate->places && site == fate->first_refused);
}

static void drop_refused(Planning *planning, const Sites *hits) {
    IntMap fates = {0};
    for (size_t i = 0; i < hits->count; i++) {
        Fate *fate = fate_of(&fates, planning, hits->items[i]);
        fate->places++;
        if (hits->items[i]->prologue.status == PROLOGUE_REFUSED && !fate->refused++) {
            fate->first_refused = hits->items[i];
        }
    }
    size_t kept = 0, explained = 0;
    for (size_t i = 0; i < planning->sites.count; i++) {
        PlannedSite *site = planning->sites.items[i];
        if (!site->target.point || settle(planning, site, fate_of(&fates, planning, site), &explained)) {
            planning->sites.items[kept++] = site;
        } else {
            site_free(site);
        }
    }
    planning->sites.count = kept;
    int_map_free(&fates);
}

void hit_sites_place(Planning *planning, ModuleSet *set) {
    Sites hits = {0};
    for (size_t i = 0; i < planning->sites.count; i++) {
        if (planning->sites.items[i]->target.point) {
            vector_push(&hits, planning->sites.items[i]);
        }
    }
    vector_sort(&hits, by_function);
    for (size_t first = 0, end = 0; first < hits.count; first = end) {
        while (end < hits.count && function_of(hits.items[end]) == function_of(hits.items[first])) {
            end++;
        }
        place_in_function(set, hits.items + first, end - first);
    }
    drop_refused(planning, &hits);
    vector_free(&hits);
}
