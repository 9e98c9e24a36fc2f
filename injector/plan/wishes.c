#include "injector/plan/wishes.h"

static bool add_probes(Wishes *wishes, const char *text, ActionKind kind, Error *error) {
    ProbeSpecList specs = {0};
    bool parsed = probe_parse_lines(&wishes->arena, str_from(text), &specs, error);
    for (size_t i = 0; i < specs.count; i++) {
        Wish wish = {.spec = specs.items[i], .kind = kind};
        wish.is_optional = wish_is_hook(&wish);
        vector_push(&wishes->list, wish);
    }
    vector_free(&specs);
    return parsed;
}

static bool add_scripts(Wishes *wishes, const RecordOptions *options, Error *error) {
    if (!options->scripts.count) {
        return !options->settings.count ||
               error_usage(error,
                           "--set gives a script its parameters, but there is no script. Add -s SCRIPT.");
    }
    wishes->scripts = scripts_load(&options->scripts, &options->settings, error);
    for (size_t i = 0; wishes->scripts && i < scripts_probe_count(wishes->scripts); i++) {
        const ScriptProbe *probe = scripts_probe(wishes->scripts, i);
        vector_push(&wishes->list, (Wish){.spec = probe->spec,
                                          .kind = ACTION_SCRIPT,
                                          .script = probe,
                                          .is_optional = probe->optional});
    }
    return wishes->scripts != NULL;
}

static bool reads_target_memory(const Wishes *wishes) {
    bool reads = wishes->scripts != NULL;
    for (size_t i = 0; i < wishes->list.count; i++) {
        reads |= wishes->list.items[i].spec->capture_count || wishes->list.items[i].spec->condition;
    }
    return reads;
}

bool wishes_read(Wishes *wishes, const RecordOptions *options, Error *error) {
    *wishes = (Wishes){0};
    for (size_t i = 0; i < options->probes.count; i++) {
        if (!add_probes(wishes, options->probes.items[i], ACTION_CAPTURE, error)) {
            return false;
        }
    }
    if ((options->stop_on && !add_probes(wishes, options->stop_on, ACTION_TRIGGER, error)) ||
        !add_scripts(wishes, options, error)) {
        return false;
    }
    wishes->has_probes = wishes->list.count || wishes->scripts;
    for (size_t i = 0; i < wishes->list.count; i++) {
        wishes->has_wildcard |= wildcard_present(wishes->list.items[i].spec->function);
    }
    return (!reads_target_memory(wishes) ||
            add_probes(wishes, "ntdll!RtlAddVectoredExceptionHandler", ACTION_STAY_FIRST_HANDLER, error)) &&
           (!options->children ||
            add_probes(wishes, "ntdll!NtCreateUserProcess", ACTION_FOLLOW_CHILD, error));
}

void wishes_free(Wishes *wishes) {
    scripts_free(wishes->scripts);
    vector_free(&wishes->list);
    arena_free(&wishes->arena);
}
