#include "scripts/scripts.h"

#include "base/file.h"
#include "base/path.h"
#include "probes/compile/abi.h"
#include "scripts/bundled.h"
#include "scripts/c/link.h"
#include "scripts/common/settings.h"

enum { LARGEST_SCRIPT = 4 << 20, MOST_HANDLERS = 4096 };

/* The handlers of a script that name the same text share a probe, and so what they save. */
typedef struct {
    ScriptProbe public;
    Script *script;
    int32_t enter, leave;
} Probe;

struct ScriptSet {
    Arena arena;
    Script scripts[SCRIPT_MOST_SCRIPTS];
    uint32_t script_count, handler_count;
    VECTOR(Probe) probes;
    CRegion region;
    Text settings, plan;
};

static bool unknown_script(const char *argument, Error *error) {
    if (path_extension(str_from(argument)).size) {
        return error_set(error, "there is no script %s. Check the path.", argument);
    }
    Suggestions near = suggest_for(str_from(argument));
    BundledScript bundled;
    for (size_t i = 0; bundled_script_at(i, &bundled); i++) {
        suggest_offer(&near, bundled.name);
    }
    return error_usage(
        error,
        "no bundled script is called `%s`%s\n`sonde help scripts` lists them. Your own end in .lua or .c.",
        argument, suggest_phrase(&near));
}

static bool read_source(Script *script, const char *argument, Error *error) {
    FileInfo info = file_info(argument);
    bool is_file = info.exists && !info.is_folder;
    Str name = str_from(argument);
    BundledScript bundled;
    if ((!is_file || !path_extension(name).size) && bundled_script_find(name, &bundled)) {
        name = str_from(bundled.file);
        text_append(&script->source, bundled.source);
    } else if (!is_file) {
        return unknown_script(argument, error);
    }
    script->file = arena_str(script->arena, path_name(name));
    script->name = arena_str(script->arena, path_stem(name));
    script->language = str_equal_nocase(path_extension(name), STR(".c")) ? LANGUAGE_C : LANGUAGE_LUA;
    if (script->source.size) {
        return true;
    }
    if (script->language == LANGUAGE_LUA && !str_equal_nocase(path_extension(name), STR(".lua"))) {
        return error_usage(error, "%s is not a script: its name must end in .lua or .c.", argument);
    }
    if (info.size > LARGEST_SCRIPT) {
        return error_set(error, "%s is too large for a script: the limit is 4 MB.", argument);
    }
    if (!file_read_text(argument, &script->source, error)) {
        return false;
    }
    if (script->language == LANGUAGE_LUA && str_starts_with(text_str(&script->source), STR("#!"))) {
        memset(script->source.data, '-', strlen("#!")); /* as Lua's own program skips that line */
    }
    return true;
}

static void note_module(Script *script, Str name) {
    for (size_t i = 0; i < script->modules.count; i++) {
        if (probe_module_matches(str_from(script->modules.items[i]), name)) {
            return;
        }
    }
    if (name.size && !wildcard_present(name)) {
        vector_push(&script->modules, arena_str(script->arena, name));
    }
}

static Probe *probe_with_room(ScriptSet *set, const Script *script, const ProbeSpec *spec,
                              ScriptMoment moment) {
    for (size_t i = 0; i < set->probes.count; i++) {
        Probe *probe = &set->probes.items[i];
        if (probe->script == script && str_equal_nocase(probe->public.spec->module, spec->module) &&
            str_equal(probe->public.spec->pattern, spec->pattern) && probe->public.spec->rva == spec->rva &&
            (moment == MOMENT_ENTER ? probe->enter : probe->leave) == SCRIPT_NO_HANDLER) {
            return probe;
        }
    }
    return NULL;
}

static bool add_probe(ScriptSet *set, Script *script, int32_t index, Str text, Error *error) {
    const Handler *handler = &script->handlers.items[index];
    text = str_trim(text);
    bool optional = str_starts_with(text, STR("?"));
    const ProbeSpec *spec = probe_parse(&set->arena, str_slice(text, optional, text.size), error);
    if (!spec) {
        error->usage = false;
        return error_prefix(error, "%s:%u: ", script->file, handler->line);
    }
    if (spec->capture_count || spec->condition) {
        return script_error(script, handler->line, error,
                            "a script's probe is only MODULE!FUNCTION. Capture and decide in the handler.");
    }
    if (spec->is_inside && !spec->last_line && handler->moment != MOMENT_ENTER) {
        return script_error(
            script, handler->line, error,
            "a line or an instruction does not return. Use on_enter, or name a span: FILE:LINE-LINE.");
    }
    note_module(script, spec->module);
    Probe *probe = probe_with_room(set, script, spec, handler->moment);
    if (!probe) {
        const char *place = arena_printf(&set->arena, "%s:%u", script->file, handler->line);
        vector_push(&set->probes,
                    (Probe){{spec, place, true, false, false}, script, SCRIPT_NO_HANDLER, SCRIPT_NO_HANDLER});
        probe = vector_last(&set->probes);
    }
    *(handler->moment == MOMENT_ENTER ? &probe->enter : &probe->leave) = index;
    probe->public.optional &= optional;
    probe->public.has_enter = probe->enter != SCRIPT_NO_HANDLER;
    probe->public.has_leave = probe->leave != SCRIPT_NO_HANDLER;
    return true;
}

static bool add_probes(ScriptSet *set, Script *script, Error *error) {
    if (!script->handlers.count) {
        return error_set(error, "%s has no handler. Add one with %s; see `sonde help scripts`.", script->file,
                         script->language == LANGUAGE_C
                             ? "ON_ENTER(\"module!function\") { ... }"
                             : "on_enter(\"module!function\", function(call) ... end)");
    }
    if (script->handlers.count > MOST_HANDLERS) {
        return error_set(error, "%s has more than %d handlers. Name functions by a wildcard.", script->file,
                         MOST_HANDLERS);
    }
    for (size_t i = 0; i < script->handlers.count; i++) {
        const StringList *probes = &script->handlers.items[i].probes;
        for (size_t k = 0; k < probes->count; k++) {
            if (!add_probe(set, script, (int32_t)i, str_from(probes->items[k]), error)) {
                return false;
            }
        }
    }
    return true;
}

static bool is_loaded(const ScriptSet *set, const Script *script) {
    for (const Script *other = set->scripts; other < script; other++) {
        if (str_equal(text_str(&other->source), text_str(&script->source))) {
            return true;
        }
    }
    return false;
}

static bool load_script(ScriptSet *set, const char *argument, Error *error) {
    if (set->script_count == SCRIPT_MOST_SCRIPTS) {
        return error_usage(error, "a recording can have %d scripts at most.", SCRIPT_MOST_SCRIPTS);
    }
    Script *script = &set->scripts[set->script_count];
    *script = (Script){.index = set->script_count++,
                       .first_handler = set->handler_count,
                       .arena = &set->arena,
                       .region = &set->region};
    if (!read_source(script, argument, error)) {
        return false;
    }
    if (is_loaded(set, script)) {
        return error_usage(error, "the script %s is given twice, and would count everything twice.",
                           script->file);
    }
    script_tokenize(text_str(&script->source), script->language, &script->words);
    for (const Word *word = script->words.items; word->kind != WORD_END; word++) {
        str_map_slot(&script->mentions, word->kind == WORD_STRING ? word_string(word) : word->text);
    }
    const ScriptSettings *settings = (const void *)set->settings.data;
    bool loaded = (script->language == LANGUAGE_C ? c_script_load : lua_script_load)(script, settings, error);
    set->handler_count += (uint32_t)script->handlers.count;
    return loaded && add_probes(set, script, error);
}

static int32_t in_plan(const Script *script, int32_t handler) {
    return handler == SCRIPT_NO_HANDLER ? handler : (int32_t)script->first_handler + handler;
}

static bool bind(BindRequest *request, Text *blob, Error *error) {
    Script *script = request->script;
    const ProbeTarget *target = request->target;
    ScriptBinding binding = {.script = script->index,
                             .enter = in_plan(script, request->enter),
                             .leave = in_plan(script, request->leave),
                             .uses_saved = script_mentions(script, "saved"),
                             .is_hit = target && target->point};
    text_extend(blob, sizeof binding);
    binding.name = blob_add_text(blob, str_from(target ? target->name : NULL));
    binding.module =
        blob_add_text(blob, str_from(target ? symbol_module_name(target->module.symbols) : NULL));
    request->types = type_table_new();
    if (target && (script_mentions(script, "args") || script_mentions(script, "result") ||
                   script_mentions(script, "has_types"))) {
        binding.has_signature = request->has_signature =
            abi_signature(target, request->types, &request->signature);
    }
    bool bound =
        (script->language == LANGUAGE_C ? c_script_bind : lua_script_bind)(request, &binding, blob, error);
    memcpy(blob->data, &binding, sizeof binding);
    type_table_free(request->types);
    return bound;
}

static BlobRange add_strings(Text *blob, const Script *script) {
    enum { LONGEST_LIKELY_NAME = 64 };
    Text strings = {0};
    for (const Word *word = script->words.items; word->kind != WORD_END; word++) {
        Str text = word_string(word);
        if (word->kind == WORD_STRING && text.size && text.size <= LONGEST_LIKELY_NAME) {
            text_append(&strings, text);
            text_char(&strings, 0);
        }
    }
    BlobRange range = blob_add_text(blob, text_str(&strings));
    text_free(&strings);
    return range;
}

static bool write_plan(ScriptSet *set, Error *error) {
    Text *blob = &set->plan;
    PlanScript scripts[SCRIPT_MOST_SCRIPTS];
    VECTOR(PlanHandler) handlers = {0};
    bool bound = true;
    text_extend(blob, sizeof(ScriptPlan));
    for (uint32_t i = 0; bound && i < set->script_count; i++) {
        Script *script = &set->scripts[i];
        Text binding = {0};
        bound = bind(&(BindRequest){.script = script, .enter = SCRIPT_NO_HANDLER, .leave = SCRIPT_NO_HANDLER},
                     &binding, error);
        scripts[i] = (PlanScript){.language = script->language,
                                  .first_handler = script->first_handler,
                                  .handler_count = (uint32_t)script->handlers.count};
        scripts[i].name = blob_add_text(blob, str_from(script->name));
        scripts[i].file = blob_add_text(blob, str_from(script->file));
        scripts[i].strings = add_strings(blob, script);
        scripts[i].bytecode = blob_add_text(blob, text_str(&script->bytecode));
        scripts[i].binding = blob_add_text(blob, text_str(&binding));
        text_free(&binding);
        for (size_t k = 0; k < script->handlers.count; k++) {
            const Handler *handler = &script->handlers.items[k];
            vector_push(&handlers, (PlanHandler){i, handler->line, handler->moment, handler->eager_fields});
        }
    }
    ScriptPlan plan = {.scripts = blob_add(blob, scripts, bound ? set->script_count * sizeof *scripts : 0)};
    plan.handlers = BLOB_ADD_VECTOR(blob, &handlers);
    plan.settings = blob_add_text(blob, text_str(&set->settings));
    memcpy(blob->data, &plan, sizeof plan);
    vector_free(&handlers);
    return bound;
}

static bool check_settings(const ScriptSet *set, Error *error) {
    StringList wanted = {0};
    for (uint32_t i = 0; i < set->script_count; i++) {
        for (size_t k = 0; k < set->scripts[i].settings.count; k++) {
            vector_push(&wanted, set->scripts[i].settings.items[k]);
        }
    }
    bool known = settings_check_wanted((const void *)set->settings.data, &wanted, error);
    vector_free(&wanted);
    return known;
}

ScriptSet *scripts_load(const StringList *scripts, const StringList *settings, Error *error) {
    ScriptSet *set = NEW(ScriptSet);
    bool loaded = settings_parse(settings, &set->settings, error);
    for (size_t i = 0; loaded && i < scripts->count; i++) {
        loaded = load_script(set, scripts->items[i], error);
    }
    if (!loaded || !check_settings(set, error) || !write_plan(set, error)) {
        scripts_free(set);
        return NULL;
    }
    return set;
}

static void free_script(Script *script) {
    c_script_free(script);
    for (size_t i = 0; i < script->handlers.count; i++) {
        vector_free(&script->handlers.items[i].probes);
    }
    vector_free(&script->handlers);
    vector_free(&script->settings);
    vector_free(&script->modules);
    vector_free(&script->words);
    str_map_free(&script->mentions);
    text_free(&script->source);
    text_free(&script->bytecode);
}

void scripts_free(ScriptSet *set) {
    if (!set) {
        return;
    }
    for (uint32_t i = 0; i < set->script_count; i++) {
        free_script(&set->scripts[i]);
    }
    c_region_free(&set->region);
    vector_free(&set->probes);
    text_free(&set->settings);
    text_free(&set->plan);
    arena_free(&set->arena);
    free(set);
}

size_t scripts_probe_count(const ScriptSet *set) {
    return set->probes.count;
}

const ScriptProbe *scripts_probe(const ScriptSet *set, size_t index) {
    return &set->probes.items[index].public;
}

bool scripts_bind(ScriptSet *set, const ScriptProbe *probe, const ProbeTarget *target,
                  const ModuleFinder *finder, Arena *arena, ByteSpan *binding, Error *error) {
    const Probe *own = &set->probes.items[(const Probe *)probe - set->probes.items];
    note_module(own->script, str_from(target->module.name));
    /* Each handler of a span is bound where it runs, since the variables lie elsewhere at its end. */
    unsigned role = target->point ? target->point->span.role : SPAN_NONE;
    BindRequest request = {.script = own->script,
                           .enter = point_is_evaluated(target->point) ? own->enter : SCRIPT_NO_HANDLER,
                           .leave = role == SPAN_NONE || role == SPAN_END ? own->leave : SCRIPT_NO_HANDLER,
                           .target = target,
                           .finder = finder};
    Text blob = {0};
    bool bound = bind(&request, &blob, error);
    if (bound && span_role_starts(role)) { /* what on_enter saves is kept only if there is an on_leave */
        ((ScriptBinding *)blob.data)->leave = in_plan(own->script, own->leave);
    }
    if (bound) {
        *binding = span_of(arena_copy(arena, blob.data, blob.size), blob.size);
    }
    text_free(&blob);
    return bound;
}

ByteSpan scripts_plan(const ScriptSet *set) {
    return span_of(set->plan.data, set->plan.size);
}
