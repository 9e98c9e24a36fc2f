/* Adding and removing probes: the list of requested probes is edited here, and each agent is then woken to
 * ask for its part (serve.c). */
#include "base/path.h"
#include "base/system.h"
#include "base/units.h"
#include "injector/recorder_state.h"

#define PATIENCE_NS (20 * NS_PER_SECOND)

typedef enum { STAGE_NEW, STAGE_LOADING_AGENTS, STAGE_PATCHING } Stage;

typedef struct {
    size_t item; /* of ProbeChange.add */
    uint32_t requester;
} Addition;

typedef struct {
    ProbeChange *change;
    Arena *arena;
    Stage stage;
    ProbeSpecList *specs; /* for each item to add */
    VECTOR(Addition) additions;
    int64_t deadline_ns;
    Text warnings;
} ChangeJob;

static void touch(Recorder *recorder, RequestedProbe *requested) {
    requested->changed_in = recorder->requested_probes.changes;
}

static bool is_users(const RequestedProbe *requested) {
    return !requested->is_removed && !requested_is_hook(requested);
}

/* Of the functions that it has been patched into, how many it is still on. */
static size_t count_functions(const Recorder *recorder, uint32_t requester) {
    size_t count = 0;
    for (size_t i = 0; i < recorder->probes.probes.count; i++) {
        const KnownProbe *known = &recorder->probes.probes.items[i];
        count += requesters_have(&known->requesters, requester) &&
                 requested_wants(&recorder->requested_probes.list.items[requester], known->place);
    }
    return count;
}

static bool is_only_a_name(const ProbeSpec *spec) {
    return !spec->capture_count && !spec->condition;
}

static bool names_module(const ProbeSpec *name, Str module) {
    return !name->module.size || probe_module_matches(name->module, module);
}

static bool names_probe(const ProbeSpec *name, const ProbeSpec *spec) {
    return is_only_a_name(name)
               ? names_module(name, spec->module) && wildcard_match(name->pattern, spec->pattern)
               : strcmp(name->text, spec->text) == 0;
}

static bool names_function(const ProbeSpec *name, const KnownProbe *known) {
    Str function = str_from(known->function);
    if (!is_only_a_name(name) || !names_module(name, str_from(known->module))) {
        return false;
    }
    return name->is_inside ? str_equal_nocase(path_name(name->pattern), function)
                           : wildcard_match(name->function, function) ||
                                 wildcard_match(name->function, str_next(&function, '('));
}

static bool take_off_function(Recorder *recorder, const KnownProbe *known) {
    bool found = false;
    for (size_t i = 0; i < known->requesters.count; i++) {
        RequestedProbe *requested = &recorder->requested_probes.list.items[known->requesters.items[i]];
        if (is_users(requested) && requested_wants(requested, known->place)) {
            found = true;
            touch(recorder, requested);
            (void)int_map_slot(&requested->exclusions, known->place);
            requested->is_removed = !wildcard_present(requested->spec->function) &&
                                    !count_functions(recorder, known->requesters.items[i]);
        }
    }
    return found;
}

static bool remove_named(Recorder *recorder, Arena *arena, const char *text, Error *error) {
    const ProbeSpec *name = probe_parse(arena, str_trim(str_from(text)), error);
    if (!name) {
        return false;
    }
    bool found = false;
    for (size_t i = 0; i < recorder->requested_probes.list.count; i++) {
        RequestedProbe *requested = &recorder->requested_probes.list.items[i];
        if (is_users(requested) && names_probe(name, requested->spec)) {
            found = requested->is_removed = true;
            touch(recorder, requested);
        }
    }
    for (size_t i = 0; i < recorder->probes.probes.count; i++) {
        const KnownProbe *known = &recorder->probes.probes.items[i];
        found |= known->is_active && names_function(name, known) && take_off_function(recorder, known);
    }
    return found ||
           error_set(error, "the recording has no probe `%s`.\nSee those that it has: sonde probe list",
                     name->text);
}

/* It is sound if any process has what it names, or may yet load it. */
static bool check_in_targets(Recorder *recorder, const ProbeSpec *spec, Error *error) {
    RequestedProbe requested = {.spec = spec, .kind = ACTION_CAPTURE, .is_chosen = true};
    RequestedProbes alone = {.list = {.items = &requested, .count = 1},
                             .covers_inlined = recorder->requested_probes.covers_inlined};
    bool is_sound = false, was_checked = false;
    error_set(error, "the recording has no program to probe. Record one with -- PROGRAM, --pid or --name.");
    for (size_t i = 0; i < recorder->targets.count && !is_sound; i++) {
        Target *target = recorder->targets.items[i];
        if (target->agent_state == AGENT_SERVING) {
            Planning planning;
            is_sound = plan_modules(&alone, &target->modules, PLAN_CHECK | PLAN_STRICT | PLAN_CHOSEN,
                                    &planning, error);
            planning_free(&planning);
            was_checked = true;
        } else if (target->no_probes && !was_checked) {
            error_set(error, "%s", target->no_probes);
        }
    }
    arena_free(&alone.arena);
    return is_sound;
}

static bool add_item(Recorder *recorder, ChangeJob *job, size_t item, Error *error) {
    RequestedProbes *requested_probes = &recorder->requested_probes;
    const ProbeSpecList *specs = &job->specs[item];
    for (size_t i = 0; i < specs->count; i++) {
        if ((job->change->only_counts && !requested_can_count(specs->items[i], error)) ||
            !check_in_targets(recorder, specs->items[i], error)) {
            return false;
        }
    }
    if (!requested_probes->has_probes) {
        requested_probes_add_hooks(requested_probes);
        recorder_note_probes(recorder);
    }
    for (size_t i = 0; i < specs->count; i++) {
        uint32_t requester =
            requested_probes_intern(requested_probes, specs->items[i]->text, job->change->only_counts);
        RequestedProbe *requested = &requested_probes->list.items[requester];
        if (requested->is_removed || requested->exclusions.count) {
            requested->is_removed = false;
            requested->since_ns = system_now_ns();
            int_map_free(&requested->exclusions);
            touch(recorder, requested);
        }
        vector_push(&job->additions, (Addition){item, requester});
    }
    return true;
}

static void stop_locks(Recorder *recorder) {
    bool had_hooks = false;
    for (size_t i = 0; i < recorder->requested_probes.list.count; i++) {
        RequestedProbe *requested = &recorder->requested_probes.list.items[i];
        if (requested->kind >= ACTION_LOCK && !requested->is_removed) {
            had_hooks = requested->is_removed = true;
            touch(recorder, requested);
        }
    }
    if (had_hooks) {
        spool_note(recorder->spool, "waits",
                   "--locks was taken out after %s, so later waits have no object or holder.",
                   format_duration(recorder->begin_ns ? system_now_ns() - recorder->begin_ns : 0).text);
    }
}

static void edit_requests(Recorder *recorder, ChangeJob *job) {
    ProbeChange *change = job->change;
    Error error;
    recorder->requested_probes.changes++;
    if (change->stops_locks) {
        stop_locks(recorder);
    }
    for (size_t i = 0; i < change->remove.count; i++) {
        if (!remove_named(recorder, job->arena, change->remove.items[i], &error)) {
            change->remove_errors[i] = arena_cstr(job->arena, error.message);
            change->has_usage_error |= error.usage;
        }
    }
    for (size_t i = 0; i < change->add.count; i++) {
        if (!change->add_errors[i] && !add_item(recorder, job, i, &error)) {
            change->add_errors[i] = arena_cstr(job->arena, error.message);
            change->has_usage_error |= error.usage;
        }
    }
}

static void load_agents(Recorder *recorder, const ProbeChange *change) {
    bool is_needed = false;
    for (size_t i = 0; i < change->add.count; i++) {
        is_needed |= !change->add_errors[i];
    }
    for (size_t i = 0; is_needed && i < recorder->targets.count; i++) {
        Target *target = recorder->targets.items[i];
        if (!target->link.ring && !target->no_probes) {
            target_load_agent(recorder, target);
        }
    }
}

/* The first that has not got through this stage, or NULL. */
static const Target *find_laggard(const Recorder *recorder, Stage stage) {
    for (size_t i = 0; i < recorder->targets.count; i++) {
        const Target *target = recorder->targets.items[i];
        if (stage == STAGE_LOADING_AGENTS ? target->agent_state == AGENT_STARTING
                                          : target->agent_state == AGENT_SERVING &&
                                                target->known_change < recorder->requested_probes.changes) {
            return target;
        }
    }
    return NULL;
}

/* An item fails if it found functions, and is on none of them. */
static void judge_additions(Recorder *recorder, ChangeJob *job) {
    for (const Addition *added = job->additions.items; added < job->additions.items + job->additions.count;
         added++) {
        RequestedProbe *requested = &recorder->requested_probes.list.items[added->requester];
        if (count_functions(recorder, added->requester)) {
            continue;
        }
        if (requested->refusal) {
            requested->is_removed = true;
            job->change->add_errors[added->item] =
                arena_printf(job->arena, "`%.*s` cannot be probed: %s.", STR_ARG(requested->spec->function),
                             requested->refusal);
        } else {
            text_printf(
                &job->warnings,
                "`%.*s` is not among the program's modules yet, and will be probed if it is loaded.\n",
                STR_ARG(requested->spec->module));
        }
    }
}

static void conclude(Recorder *recorder, ChangeJob *job, const Target *laggard) {
    if (laggard) {
        text_printf(&job->warnings, "%s is not running its threads; the change is made when it does.\n",
                    laggard->facts.name);
    } else {
        judge_additions(recorder, job);
    }
    for (size_t i = 0; i < recorder->targets.count; i++) {
        job->change->pause_ns = MAX(job->change->pause_ns, recorder->targets.items[i]->pause_ns);
    }
    probe_table_note_activity(&recorder->probes, &recorder->requested_probes, recorder->begin_ns);
    text_append(&job->warnings, text_str(&recorder->recent_warnings));
    spool_flush(recorder->spool);
}

static bool step_change(Recorder *recorder, void *context) {
    ChangeJob *job = context;
    if (job->stage == STAGE_NEW) {
        text_truncate(&recorder->recent_warnings, 0);
        load_agents(recorder, job->change);
        job->stage = STAGE_LOADING_AGENTS;
    }
    const Target *laggard = find_laggard(recorder, job->stage);
    if (job->stage == STAGE_LOADING_AGENTS && !laggard) {
        edit_requests(recorder, job);
        for (size_t i = 0; i < recorder->targets.count; i++) {
            recorder->targets.items[i]->pause_ns = 0;
            SetEvent(recorder->targets.items[i]->link.changed);
        }
        job->stage = STAGE_PATCHING;
        job->deadline_ns = system_now_ns() + PATIENCE_NS;
        laggard = find_laggard(recorder, job->stage);
    }
    if (job->stage != STAGE_PATCHING || (laggard && system_now_ns() < job->deadline_ns)) {
        return false;
    }
    conclude(recorder, job, laggard);
    return true;
}

bool steering_change(Steering *steering, ProbeChange *change, Arena *arena, Error *error) {
    ChangeJob job = {
        .change = change, .arena = arena, .specs = ARENA_ARRAY(arena, ProbeSpecList, change->add.count)};
    change->remove_errors = ARENA_ARRAY(arena, const char *, change->remove.count);
    change->add_errors = ARENA_ARRAY(arena, const char *, change->add.count);
    change->pause_ns = 0;
    change->has_usage_error = false;
    for (size_t i = 0; i < change->add.count; i++) {
        Error mistake;
        if (!probe_parse_lines(arena, str_from(change->add.items[i]), &job.specs[i], &mistake)) {
            change->add_errors[i] = arena_cstr(arena, mistake.message);
            change->has_usage_error = true;
        }
    }
    bool is_done = steering_run(steering, step_change, &job, error);
    change->warnings = arena_cstr(arena, text_cstr(&job.warnings));
    for (size_t i = 0; i < change->add.count; i++) {
        vector_free(&job.specs[i]);
    }
    vector_free(&job.additions);
    text_free(&job.warnings);
    return is_done;
}
