/* A C script from its source to a binding. */
#include "base/units.h"
#include "probes/language/function_name.h"
#include "scripts/c/compile.h"
#include "scripts/c/link.h"
#include "scripts/c/source.h"
#include "scripts/common/lookup.h"
#include "scripts/guest/call_fields.h"

typedef struct {
    Str unit, members;
} CompiledUnit;

static bool read_settings(Script *script, const ScriptSettings *settings, Error *error) {
    Str name;
    for (const Word *word = script->words.items; word->kind != WORD_END; word++) {
        bool is_number = word_calls_with_string(word, "setting_number", &name);
        if (!is_number && !word_calls_with_string(word, "setting_text", &name)) {
            continue;
        }
        vector_push(&script->settings, arena_str(script->arena, name));
        const ScriptSetting *given = script_setting_find(settings, *vector_last(&script->settings));
        if (given && is_number && !given->is_number) {
            return script_error(script, word->line, error,
                                "--set %.*s takes a number, such as 10, 2.5, 5ms or 64KB, not `%s`",
                                STR_ARG(name), blob_text(settings, given->text));
        }
    }
    return true;
}

/* Refuses ON_ENTER the fields that are known only when the call returns. The compiler would accept them,
 * since a probe's two handlers share one `Call` struct. */
static bool check_enter_handler(const Script *script, const Item *item, Error *error) {
    for (const Word *word = item->body; word < item->end; word++) {
        for (size_t i = 0; word_is(word, "call") && word_is(word + 1, "->") && i < COUNT_OF(call_fields);
             i++) {
            if (call_fields[i].only_at_leave && word_is(word + 2, call_fields[i].name)) {
                return script_error(script, word->line, error, "call->%s is known only in ON_LEAVE",
                                    call_fields[i].name);
            }
        }
    }
    return true;
}

bool c_script_load(Script *script, const ScriptSettings *settings, Error *error) {
    bool loaded = c_outline_read(script, error) && read_settings(script, settings, error);
    for (size_t i = 0; loaded && i < script->handlers.count; i++) {
        const Handler *handler = &script->handlers.items[i];
        loaded = handler->moment != MOMENT_ENTER ||
                 check_enter_handler(script, &script->outline->items.items[handler->item], error);
    }
    return loaded;
}

void c_script_free(Script *script) {
    if (script->outline) {
        c_outline_free(script->outline);
    }
}

static bool explain_missing_field(const BindRequest *request, const CSource *source, uint32_t line, Str name,
                                  Error *error) {
    Suggestions near = suggest_for(name);
    for (size_t i = 0; i < source->fields.capacity; i++) {
        if (source->fields.entries[i].key.data && !str_equal(source->fields.entries[i].key, name)) {
            suggest_offer(&near, source->fields.entries[i].key);
        }
    }
    bool lacks_types = request->target && !request->has_signature && script_mentions(request->script, "args");
    return script_error(request->script, line, error, "no field `%.*s` here%s%s%s", STR_ARG(name),
                        request->target ? ", for " : "", request->target ? request->target->name : "",
                        lacks_types ? ", whose types no PDB gives (use call->arg0 and so on)"
                                    : suggest_phrase(&near));
}

/* libtcc misses an operand only once it has read on, past the `;` of `x = ;` and into the next line. */
static uint32_t line_of_missing_operand(const Script *script, uint32_t line) {
    const Word *word = script->words.items;
    while (word->kind != WORD_END && word->line < line) {
        word++;
    }
    bool follows_operator = word - script->words.items >= 3 && word_is(word - 1, ";") &&
                            word[-2].kind == WORD_SYMBOL && !strchr(")]}", word[-2].text.data[0]) &&
                            word[-3].text.data[0] != word[-2].text.data[0];
    return follows_operator ? word[-1].line : line;
}

static bool line_names(const Script *script, uint64_t line, const char *name) {
    const Word *word = script->words.items;
    while (word->kind != WORD_END && (word->line != line || !word_is(word, name))) {
        word++;
    }
    return word->kind != WORD_END;
}

static bool explain(const BindRequest *request, const CSource *source, const Error *rejection, Error *error) {
    Str message = str_from(rejection->message);
    Str file = str_next(&message, ':');
    uint64_t line = 0;
    if (!str_ends_with(file, STR(C_SCRIPT_FILE)) || !parse_u64(str_next(&message, ':'), &line)) {
        return error_set(error,
                         "%s: the target's types do not compile as C (%s). Use call->arg0 and so on, or Lua.",
                         request->script->file, rejection->message);
    }
    str_next(&message, ':');
    message = str_trim(message);
    if (str_starts_with(message, STR("field not found:"))) {
        str_next(&message, ':');
        return explain_missing_field(request, source, (uint32_t)line, str_trim(message), error);
    }
    if (str_contains(message, STR("does not match any association"))) {
        message = STR("text_of() takes a pointer to a std::string, a string_view or a UNICODE_STRING; "
                      "container_size(), container_item() and container_part() take one to a container, and "
                      "class_of() to a class with virtual functions");
    }
    if (str_contains(message, STR("'void'")) &&
        (line_names(request->script, line, "min") || line_names(request->script, line, "max"))) {
        message = STR("min() and max() keep aggregates and give no value; write a < b ? a : b");
    }
    if (str_equal(message, STR("identifier expected"))) {
        line = line_of_missing_operand(request->script, (uint32_t)line);
    }
    return script_error(request->script, (uint32_t)line, error, "%.*s", STR_ARG(message));
}

static const CompiledUnit *compile(BindRequest *request, bool with_unprobed, Error *error) {
    Script *script = request->script;
    bool *chosen = NEW_ARRAY(bool, script->outline->items.count);
    for (int32_t i = 0; i < (int32_t)script->handlers.count; i++) {
        const Handler *handler = &script->handlers.items[i];
        chosen[handler->item] = i == request->enter || i == request->leave ||
                                (handler->moment == MOMENT_BEGIN && !request->target) ||
                                (handler->moment >= MOMENT_EXCEPTION && with_unprobed);
    }
    CSource source = {0};
    Text object = {0}, unit = {0};
    CompiledUnit *compiled = NULL;
    CompileOutcome outcome = C_NO_COMPILER;
    if (c_source_write(request, chosen, &source, error)) {
        outcome = c_compile(source.text.data, &object, error);
    }
    if (outcome == C_REJECTED) {
        Error rejection = *error;
        explain(request, &source, &rejection, error);
    } else if (outcome == C_COMPILED && c_link(script, span_of(object.data, object.size), &unit, error)) {
        size_t size = source.members.count * sizeof(CallMember);
        compiled = ARENA_NEW(script->arena, CompiledUnit);
        compiled->unit = (Str){arena_copy(script->arena, unit.data, unit.size), unit.size};
        compiled->members = (Str){size ? arena_copy(script->arena, source.members.items, size) : NULL, size};
    }
    text_free(&object);
    text_free(&unit);
    c_source_free(&source);
    free(chosen);
    return compiled;
}

static bool has_probes(const Script *script) {
    for (size_t i = 0; i < script->handlers.count; i++) {
        if (script->handlers.items[i].probes.count) {
            return true;
        }
    }
    return false;
}

/* End and exception handlers that do not compile without the target are tried again with each probe. */
static const CompiledUnit *compile_unprobed(BindRequest *request, Error *error) {
    const CompiledUnit *unit = compile(request, true, error);
    if (unit || !has_probes(request->script)) {
        return unit;
    }
    request->script->outline->needs_target = true;
    return compile(request, false, error);
}

/* The optimiser may have moved or dropped other values in each function of one signature. */
static void add_places(const SymbolSignature *signature, Text *key) {
    for (size_t i = 0; i < signature->parameter_count; i++) {
        const SymbolParameter *parameter = &signature->parameters[i];
        text_printf(key, "%d %u %d,", parameter->presence, parameter->slot, parameter->by_pointer);
    }
    text_printf(key, "%d ", signature->result_presence);
}

/* Functions of one module and scope with one signature share a unit, as long as its globals are at the same
 * addresses. */
static const CompiledUnit *compile_probed(BindRequest *request, Error *error) {
    Script *script = request->script;
    const ProbeModule *module = &request->target->module;
    Text key = {0};
    text_printf(&key, "%d %d %s %x ", request->enter, request->leave, module->name,
                symbol_module_identity(module->symbols)->timestamp);
    text_add(&key, request->target->point ? "hit " : "");
    text_u64(&key, script_mentions(script, "class_of") ? module->base : 0);
    if (request->has_signature) {
        symbol_format_signature(request->types, request->signature.has_this ? "member" : "",
                                &request->signature, &key);
        add_places(&request->signature, &key);
    }
    Str name;
    ScopedName innermost = scoped_name(request->target->function.name, STR(""));
    scoped_name_next(&innermost, &name);
    text_append(&key, name);
    for (const Word *word = script->words.items; word->kind != WORD_END; word++) {
        TypeId type = TYPE_ID_NONE;
        uint64_t address = 0;
        if (word_is(word, "globals") && word_selects(word + 1, &name) &&
            lookup_global(request, name, &type, &address)) {
            text_bytes(&key, &address, sizeof address);
        }
    }
    StrMapEntry *entry = str_map_slot(&script->outline->units, text_str(&key));
    text_free(&key);
    if (!entry->value) {
        entry->value = (uintptr_t)compile(request, script->outline->needs_target, error);
    }
    return (const CompiledUnit *)entry->value;
}

bool c_script_bind(BindRequest *request, ScriptBinding *binding, Text *blob, Error *error) {
    const CompiledUnit *compiled = (request->target ? compile_probed : compile_unprobed)(request, error);
    if (compiled) {
        binding->unit = blob_add_text(blob, compiled->unit);
        binding->members = blob_add_text(blob, compiled->members);
    }
    return compiled != NULL;
}
