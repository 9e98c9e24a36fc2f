/* planner.h: from requested probes and modules to the sites to patch, each with its compiled actions. */
#ifndef INJECTOR_PLAN_PLANNER_H
#define INJECTOR_PLAN_PLANNER_H

#include "injector/plan/module_set.h"
#include "injector/plan/requested.h"
#include "probes/run/evaluate.h"
#include "probes/x64/hit_site.h"

typedef struct {
    ActionKind kind;
    ByteSpan code, layout;
    uint32_t layout_id;
    bool acts_at_leave;
} PlannedAction;

typedef struct {
    TargetModule *module;
    ProbeTarget target;
    ProloguePlan prologue;   /* at a point, only its status, reason and RVA */
    const HitPlan *hit_plan; /* at a point; the sites in one function share it */
    VECTOR(PlannedAction) actions;
    bool is_shown;   /* else only a hook of the agent's wants it */
    bool keeps_all;  /* a probe without a condition wants it */
    bool has_filter; /* a probe with one does */
    bool has_trigger;
    bool is_counted, needs_calls; /* by --count; by any other probe or a hook */
    uint32_t probe;
    uint64_t max_calls;
    Requesters requesters;
    uint64_t patch; /* the address of its Patch in the target, once it has one */
    bool is_reused; /* that Patch and its code are from an earlier plan */
} PlannedSite;

typedef struct {
    Arena arena;
    VECTOR(PlannedSite *) sites; /* by module, then address */
    IntMap by_address, hits_by_place;
    StringList warnings;
    StringList notices; /* for the console only: they may not hold by the end */
} Planning;

typedef enum {
    /* Only finds mistakes: no code is read. A requested probe that names no module must match. */
    PLAN_CHECK = 1,
    /* A mistake, or a requested probe that matches nothing in the module it names, is an error, not a
       warning. */
    PLAN_STRICT = 2,
    /* A requested probe that names no module may be meant for a process that is still to come. */
    PLAN_EXPECT_CHILDREN = 4,
    /* Only the requested probes that are marked `is_chosen`, but in the modules that have been planned too.
     */
    PLAN_CHOSEN = 8
} PlanFlags;

/* Plans the set's modules that have not been planned. Sites inside functions have no patches until
 * hit_sites_place(). */
bool plan_modules(RequestedProbes *requested_probes, ModuleSet *set, unsigned flags, Planning *planning,
                  Error *error);
void planning_free(Planning *planning);
void site_free(PlannedSite *site);
void planning_warn(Planning *planning, const char *warning);

/* NULL if the action is not a capture or a trigger, or has nothing to evaluate. */
static inline const ProbeProgram *action_program(const PlannedAction *action) {
    return action->kind <= ACTION_TRIGGER && action->code.size ? (const void *)action->code.data : NULL;
}

/* The bytes of a record that the site's captures can fill. */
uint32_t site_payload_capacity(const PlannedSite *site);

static inline uint64_t site_address(const PlannedSite *site) {
    return site->module->base + site->prologue.rva;
}

static inline bool requesters_have(const Requesters *requesters, uint32_t requester) {
    bool found = false;
    for (size_t i = 0; i < requesters->count; i++) {
        found |= requesters->items[i] == requester;
    }
    return found;
}

/* Of a patch whose outcome is the site's. */
static inline uint32_t site_patch_rva(const PlannedSite *site) {
    return site->hit_plan ? site->hit_plan->patches[0].rva : site->prologue.rva + site->prologue.skipped;
}

static inline void site_refuse(PlannedSite *site, const char *reason) {
    site->prologue.status = PROLOGUE_REFUSED;
    site->prologue.reason = reason;
}

#endif
