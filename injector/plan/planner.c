#include "injector/plan/planner.h"

#include "injector/plan/bypasses.h"
#include "injector/plan/hit_planning.h"
#include "probes/compile/compile.h"
#include "probes/points/points.h"
#include "probes/run/evaluate.h"
#include "probes/shared/protocol.h"
#include "probes/x64/special_names.h"

typedef struct {
    RequestedProbes *requested_probes;
    ModuleSet *set;
    ModuleFinder finder;
    unsigned flags;
    Planning *planning;
} Planner;

/* NULL if the requested probe has been taken off this function. */
static PlannedSite *site_for(Planner *planner, const RequestedProbe *requested, const ProbeTarget *target) {
    TargetModule *module = module_set_at(planner->set, target->module.base);
    if (target->point) {
        return requested_wants(requested, hit_place(module, target))
                   ? hit_site_for(planner->planning, module, target)
                   : NULL;
    }
    ProloguePlan prologue = {.rva = target->rva};
    if (!(planner->flags & PLAN_CHECK)) {
        PrologueSurvey *survey = module_survey(planner->set, module);
        prologue = survey ? prologue_plan(survey, target->rva)
                          : (ProloguePlan){.status = PROLOGUE_REFUSED,
                                           .reason = "its code cannot be read",
                                           .rva = target->rva};
    }
    if (!(planner->flags & PLAN_CHECK) &&
        !requested_wants(requested, requested_place(module->name, prologue.rva))) {
        return NULL;
    }
    uint64_t *slot = int_map_slot(&planner->planning->by_address, module->base + prologue.rva);
    if (!*slot) {
        (void)int_map_slot(&module->probed, prologue.rva);
        PlannedSite *site = ARENA_NEW(&planner->planning->arena, PlannedSite);
        *site = (PlannedSite){.module = module, .target = *target, .prologue = prologue};
        vector_push(&planner->planning->sites, site);
        *slot = (uint64_t)site;
    }
    return (PlannedSite *)*slot;
}

static bool compile_action(Planner *planner, const RequestedProbe *requested, const ProbeTarget *target,
                           PlannedAction *action, const char **misfit, Error *error) {
    Arena *arena = &planner->planning->arena;
    *action = (PlannedAction){.kind = requested->kind};
    if (requested->kind == ACTION_SCRIPT) {
        action->acts_at_leave = requested->script->has_leave;
        return scripts_bind(planner->requested_probes->scripts, requested->script, target, &planner->finder,
                            arena, &action->code, error);
    }
    CompiledProbe compiled = {0};
    if (!requested_is_hook(requested) &&
        !probe_compile(requested->spec, target, &planner->finder, arena, &compiled, error)) {
        return false;
    }
    action->code = compiled.program;
    action->layout = compiled.layout;
    action->acts_at_leave =
        requested->kind != ACTION_CAPTURE || (action_program(action) && action_program(action)->has_leave);
    *misfit = compiled.warning;
    return true;
}

/* A requested probe can reach a function twice, as through a forwarder and in its own module. */
static bool note_requester(PlannedSite *site, uint32_t requester, const PlannedAction *action) {
    if (!requesters_have(&site->requesters, requester)) {
        vector_push(&site->requesters, requester);
        return true;
    }
    const PlannedAction *last = site->actions.count ? vector_last(&site->actions) : NULL;
    return !last || last->kind != action->kind || last->code.size != action->code.size ||
           (last->code.size && memcmp(last->code.data, action->code.data, last->code.size) != 0);
}

static void add_action(PlannedSite *site, const RequestedProbe *requested, const ProbeTarget *target,
                       PlannedAction action) {
    /* A name that the user typed is a better label than one of the same code that a wildcard found. */
    if (!requested_is_hook(requested) &&
        (!site->is_shown || (site->target.one_of_many && !target->one_of_many))) {
        site->target = *target;
    }
    site->is_shown |= !requested_is_hook(requested);
    if (requested->only_counts) {
        site->is_counted = true;
        return;
    }
    site->needs_calls = true;
    site->has_trigger |= requested->kind == ACTION_TRIGGER;
    site->has_filter |= requested->kind == ACTION_CAPTURE && requested->spec->condition;
    site->keeps_all |= requested->kind == ACTION_SCRIPT ||
                       (requested->kind == ACTION_CAPTURE && !requested->spec->condition);
    if (requested->kind != ACTION_CAPTURE || action.code.size) {
        vector_push(&site->actions, action);
    }
    if (site->actions.count > SITE_MOST_ACTIONS || site_payload_capacity(site) > RING_LARGEST_PAYLOAD) {
        site_refuse(site, "too many probes with captures or scripts name it; merge them into one");
    }
}

static bool plan_targets(Planner *planner, const RequestedProbe *requested, const ProbeTargetList *targets,
                         Error *error) {
    if (requested->kind <= ACTION_TRIGGER &&
        !probe_check(requested->spec, targets->items, targets->count, &planner->finder, error)) {
        return false;
    }
    size_t misfits = 0;
    const char *first_misfit = NULL;
    for (const ProbeTarget *target = targets->items; target < targets->items + targets->count; target++) {
        PlannedAction action;
        const char *misfit = NULL;
        if (!compile_action(planner, requested, target, &action, &misfit, error)) {
            return false;
        }
        first_misfit = first_misfit ? first_misfit : misfit;
        misfits += misfit != NULL;
        PlannedSite *site = site_for(planner, requested, target);
        if (site &&
            note_requester(site, (uint32_t)(requested - planner->requested_probes->list.items), &action)) {
            add_action(site, requested, target, action);
        }
    }
    if (misfits) {
        Arena *arena = &planner->planning->arena;
        planning_warn(planner->planning,
                      misfits == 1
                          ? first_misfit
                          : arena_printf(arena, "%s (and %zu more %s like it)", first_misfit, misfits - 1,
                                         targets->items[0].point ? "places" : "functions"));
    }
    return true;
}

static PrologueSurvey *survey_of(void *set, const ProbeModule *module) {
    return module_survey(set, module_set_at(set, module->base));
}

static ProbeResolution resolve(Planner *planner, const RequestedProbe *requested, const ProbeModule *module,
                               ProbeTargetList *targets, ProbeMisses *misses, Error *error) {
    const ProbeSpec *spec = requested->spec;
    Arena *arena = &planner->planning->arena;
    if (!requested_is_hook(requested)) {
        PointSearch search = {
            &planner->finder, {survey_of, planner->set}, planner->requested_probes->covers_inlined, arena};
        return points_resolve(&search, spec, module, targets, misses, error);
    }
    return probe_resolve(spec, module, &planner->finder, arena, targets, misses, error);
}

/* Sets `must_match` if the requested probe is wrong should none of these modules have its function, and
 * `missed_in` to the path of the module that it names, if that merely lacks it. */
static bool find_targets(Planner *planner, const RequestedProbe *requested, size_t module_count,
                         ProbeTargetList *targets, bool *must_match, const char **missed_in, Error *error) {
    const ProbeSpec *spec = requested->spec;
    ProbeMisses misses = probe_misses_for(spec);
    bool has_failed = false;
    bool names_one_module = spec->module.size && !wildcard_present(spec->module);
    *must_match =
        !spec->module.size && (planner->flags & PLAN_CHECK) && !(planner->flags & PLAN_EXPECT_CHILDREN);
    for (size_t i = 0; i < module_count; i++) {
        TargetModule *module = planner->set->modules.items[i];
        ProbeModule found;
        bool is_due =
            planner->flags & PLAN_CHOSEN ? strcmp(module->name, AGENT_FILE_NAME) != 0 : !module->is_planned;
        if (is_due && probe_applies_to(spec, str_from(module->path), module->is_windows_own) &&
            module_for_probes(planner->set, module, &found)) {
            has_failed |= resolve(planner, requested, &found, targets, &misses, error) == PROBE_FAILED;
            *must_match |= names_one_module;
            *missed_in = names_one_module && !has_failed ? module->path : NULL;
        }
    }
    if (has_failed && targets->count) {
        planning_warn(planner->planning, error->message);
    } else if (!has_failed && !targets->count && *must_match) {
        probe_misses_error(spec, &misses, error);
        error_append(error, "%s",
                     spec->module.size ? ""
                                       : "\nIf it is in Windows or in a DLL that is loaded later, name the "
                                         "module: MODULE!FUNCTION.");
    }
    *must_match |= has_failed;
    probe_misses_free(&misses);
    return targets->count > 0;
}

/* Another module of the same name may have the function, so only the recording's end shows a mistake. */
static void note_miss(Planner *planner, RequestedProbe *requested, const char *path, const Error *error) {
    if (!requested->has_matched && !requested->miss) {
        requested->miss = arena_cstr(&planner->requested_probes->arena, error->message);
        vector_push(
            &planner->planning->notices,
            arena_printf(&planner->planning->arena,
                         "%s lacks `%.*s`, which will be probed if another module of that name has it.", path,
                         STR_ARG(requested->spec->function)));
    }
}

static bool plan_requested(Planner *planner, RequestedProbe *requested, size_t module_count, Error *error) {
    ProbeTargetList targets = {0};
    bool must_match = false;
    const char *missed_in = NULL;
    bool has_targets =
        find_targets(planner, requested, module_count, &targets, &must_match, &missed_in, error);
    bool is_sound = has_targets ? plan_targets(planner, requested, &targets, error)
                                : !must_match || requested->is_optional;
    vector_free(&targets);
    requested->has_matched |= has_targets && is_sound && !(planner->flags & PLAN_CHECK);
    if (is_sound || requested->is_tentative) {
        requested->is_removed |= !is_sound;
        return true;
    }
    if (requested->script && !has_targets) {
        error_prefix(error, "%s: ", requested->script->place);
    }
    if (planner->flags & PLAN_STRICT) {
        return false;
    }
    if (missed_in && !has_targets) {
        note_miss(planner, requested, missed_in, error);
    } else if (!requested->failure) {
        planning_warn(planner->planning, error->message);
    }
    requested->failure =
        arena_str(&planner->requested_probes->arena, (Str){error->message, strcspn(error->message, "\n")});
    return true;
}

/* Any function that can be patched can be counted, and needs only its flags and its stack left alone. */
static void settle_for_counting(ProloguePlan *prologue) {
    prologue->status = PROLOGUE_ENTRY_ONLY;
    prologue->reason = "--count asked only for a count";
    prologue->thunk = (ThunkNeeds){.is_careful = prologue->is_transparent || prologue->thunk.is_careful,
                                   .only_counts = true};
    prologue->is_transparent = false;
    prologue->exit_count = 0;
}

static int by_address(const void *a, const void *b) {
    const PlannedSite *first = *(const PlannedSite *const *)a;
    const PlannedSite *second = *(const PlannedSite *const *)b;
    return COMPARE(site_address(first), site_address(second));
}

bool plan_modules(RequestedProbes *requested_probes, ModuleSet *set, unsigned flags, Planning *planning,
                  Error *error) {
    *planning = (Planning){0};
    Planner planner = {requested_probes, set, module_set_finder(set), flags, planning};
    for (size_t i = 0; i < requested_probes->list.count; i++) {
        if (requested_probes->list.items[i].spec->module.size) {
            module_set_add_named(set, requested_probes->list.items[i].spec->module);
        }
    }
    size_t module_count = set->modules.count;
    Error problem;
    for (size_t i = 0; i < requested_probes->list.count; i++) {
        RequestedProbe *requested = &requested_probes->list.items[i];
        bool is_due = flags & PLAN_CHOSEN ? requested->is_chosen : !requested->is_removed;
        if (is_due && !plan_requested(&planner, requested, module_count, &problem)) {
            *error = problem;
            return false;
        }
    }
    for (size_t i = 0; i < module_count && !(flags & PLAN_CHOSEN); i++) {
        set->modules.items[i]->is_planned = true;
    }
    vector_sort(&planning->sites, by_address);
    for (size_t i = 0; i < planning->sites.count; i++) {
        PlannedSite *site = planning->sites.items[i];
        if (site->prologue.thunk.is_on_small_stack && site->actions.count) {
            site_refuse(site, GO_REASON ": probe it with no capture, condition or script");
        } else if (!site->prologue.thunk.only_counts && !site->needs_calls && !site->target.point &&
                   site->prologue.status != PROLOGUE_REFUSED) {
            settle_for_counting(&site->prologue);
        }
        const char *bypass = bypass_warning(planning, set, site);
        if (bypass) {
            planning_warn(planning, bypass);
        }
    }
    return true;
}
