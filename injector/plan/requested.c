#include "injector/plan/requested.h"

#include "probes/shared/locks.h"

static bool add_probes(RequestedProbes *requested_probes, const char *text, ActionKind kind, Error *error) {
    ProbeSpecList specs = {0};
    bool parsed = probe_parse_lines(&requested_probes->arena, str_from(text), &specs, error);
    for (size_t i = 0; i < specs.count; i++) {
        RequestedProbe requested = {
            .spec = specs.items[i], .kind = kind, .changed_in = requested_probes->changes};
        requested.is_optional = requested_is_hook(&requested);
        vector_push(&requested_probes->list, requested);
    }
    vector_free(&specs);
    return parsed;
}

bool requested_can_count(const ProbeSpec *spec, Error *error) {
    return (!spec->capture_count && !spec->condition) ||
           error_usage(error,
                       "--count reads no values, so `%s` cannot have captures or a condition. Remove them, "
                       "or make it an ordinary probe.",
                       spec->text);
}

static bool add_counted(RequestedProbes *requested_probes, const StringList *texts, Error *error) {
    size_t first = requested_probes->list.count;
    bool added = true;
    for (size_t i = 0; added && i < texts->count; i++) {
        added = add_probes(requested_probes, texts->items[i], ACTION_CAPTURE, error);
    }
    for (size_t i = first; added && i < requested_probes->list.count; i++) {
        requested_probes->list.items[i].only_counts = true;
        added = requested_can_count(requested_probes->list.items[i].spec, error);
    }
    return added;
}

static void add_tentative(RequestedProbes *requested_probes, const StringList *texts) {
    size_t first = requested_probes->list.count;
    for (size_t i = 0; i < texts->count; i++) {
        Error error;
        add_probes(requested_probes, texts->items[i], ACTION_CAPTURE, &error);
    }
    for (size_t i = first; i < requested_probes->list.count; i++) {
        requested_probes->list.items[i].is_optional = requested_probes->list.items[i].is_tentative = true;
    }
}

static bool add_scripts(RequestedProbes *requested_probes, const RecordOptions *options, Error *error) {
    if (!options->scripts.count) {
        return !options->settings.count ||
               error_usage(error,
                           "--set gives a script its parameters, but there is no script. Add -s SCRIPT.");
    }
    requested_probes->scripts = scripts_load(&options->scripts, &options->settings, error);
    for (size_t i = 0; requested_probes->scripts && i < scripts_probe_count(requested_probes->scripts); i++) {
        const ScriptProbe *probe = scripts_probe(requested_probes->scripts, i);
        vector_push(&requested_probes->list, (RequestedProbe){.spec = probe->spec,
                                                              .kind = ACTION_SCRIPT,
                                                              .script = probe,
                                                              .is_optional = probe->optional});
    }
    return requested_probes->scripts != NULL;
}

/* The agent must see each exception before the program does, and each thread that resumes after one. It
 * must also know when a fault of its own could wait for a suspended thread, and when a thread's calls are cut
 * off. */
static bool add_exception_hooks(RequestedProbes *requested_probes, Error *error) {
    requested_probes->has_exception_hooks = true;
    return add_probes(requested_probes, "ntdll!RtlAddVectoredExceptionHandler", ACTION_STAY_FIRST_HANDLER,
                      error) &&
           add_probes(requested_probes, "ntdll!NtContinue", ACTION_RESUME, error) &&
           add_probes(requested_probes, "ntdll!NtSuspendThread", ACTION_NOTE_SUSPENDED, error) &&
           add_probes(requested_probes, "ntdll!NtResumeThread", ACTION_NOTE_RESUMED, error) &&
           add_probes(requested_probes, "ntdll!NtTerminateThread", ACTION_NOTE_TERMINATED, error);
}

static bool add_lock_hooks(RequestedProbes *requested_probes, Error *error) {
    bool added = true;
    for (size_t i = 0; added && i < COUNT_OF(lock_hooks); i++) {
        added = add_probes(requested_probes,
                           arena_printf(&requested_probes->arena, "ntdll!%s", lock_hooks[i].function),
                           (ActionKind)(ACTION_LOCK + (int)lock_hooks[i].call), error);
    }
    return added;
}

bool requested_probes_read(RequestedProbes *requested_probes, const RecordOptions *options, Error *error) {
    *requested_probes = (RequestedProbes){.covers_inlined = options->inlined};
    for (size_t i = 0; i < options->probes.count; i++) {
        if (!add_probes(requested_probes, options->probes.items[i], ACTION_CAPTURE, error)) {
            return false;
        }
    }
    if ((options->stop_on && !add_probes(requested_probes, options->stop_on, ACTION_TRIGGER, error)) ||
        !add_counted(requested_probes, &options->counted, error) ||
        !add_scripts(requested_probes, options, error)) {
        return false;
    }
    add_tentative(requested_probes, &options->tentative);
    requested_probes->has_probes = requested_probes->list.count || requested_probes->scripts;
    for (size_t i = 0; i < requested_probes->list.count; i++) {
        requested_probes->has_wildcard |= wildcard_present(requested_probes->list.items[i].spec->function);
    }
    return (!(requested_probes->has_probes || options->locks) ||
            add_exception_hooks(requested_probes, error)) &&
           (!options->locks || add_lock_hooks(requested_probes, error)) &&
           (!options->children ||
            add_probes(requested_probes, "ntdll!NtCreateUserProcess", ACTION_FOLLOW_CHILD, error));
}

uint32_t requested_probes_intern(RequestedProbes *requested_probes, const char *text, bool only_counts) {
    for (size_t i = 0; i < requested_probes->list.count; i++) {
        const RequestedProbe *requested = &requested_probes->list.items[i];
        if (requested->kind == ACTION_CAPTURE && requested->only_counts == only_counts &&
            strcmp(requested->spec->text, text) == 0) {
            return (uint32_t)i;
        }
    }
    Error error;
    const ProbeSpec *spec = probe_parse(&requested_probes->arena, str_from(text), &error);
    vector_push(&requested_probes->list,
                (RequestedProbe){
                    .spec = spec, .kind = ACTION_CAPTURE, .only_counts = only_counts, .is_removed = true});
    return (uint32_t)requested_probes->list.count - 1;
}

void requested_probes_add_hooks(RequestedProbes *requested_probes) {
    Error error;
    requested_probes->has_probes = true;
    if (!requested_probes->has_exception_hooks) {
        add_exception_hooks(requested_probes, &error);
    }
}

void requested_probes_free(RequestedProbes *requested_probes) {
    for (size_t i = 0; i < requested_probes->list.count; i++) {
        int_map_free(&requested_probes->list.items[i].exclusions);
    }
    scripts_free(requested_probes->scripts);
    vector_free(&requested_probes->list);
    arena_free(&requested_probes->arena);
}
