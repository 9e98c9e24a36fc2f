/* Finds misspelt names in a Lua handler before the program runs. It follows chains such as
 * call.args.mesh.size, also through locals that are set once. What it cannot be sure of it leaves to the
 * engine, which reports it when it runs. */
#include "probes/compile/container_shape.h"
#include "scripts/common/lookup.h"
#include "scripts/guest/call_fields.h"
#include "symbols/classes.h"

typedef struct {
    BindRequest *request;
    const Handler *handler;
    const Word *first, *end;
    bool knows_function; /* the handler runs for this one and no other */
    StrMap locals;       /* to their TypeId */
    Error *error;
    bool failed;
} Check;

/* How far the check of a chain of fields such as `call.args.mesh.name` has come. The type is TYPE_ID_NONE
 * once the chain reaches something that cannot be checked. */
typedef struct {
    TypeId type;
    const Word *next;
} Chain;

#define ALL_ARGUMENTS UINT32_MAX /* in place of a TypeId: call.args itself */

#define FAIL(check, word, ...)                                                                               \
    ((check)->failed = !script_error((check)->request->script, (word)->line, (check)->error, __VA_ARGS__))

static const Word *after_brackets(const Word *word) {
    for (int depth = 0; word->kind != WORD_END;) {
        depth += word_is(word, "(") + word_is(word, "[") - word_is(word, ")") - word_is(word, "]");
        word++;
        if (depth <= 0) {
            break;
        }
    }
    return word;
}

/* As the engine shows it: a reference is what it refers to, and a smart pointer a plain one. */
static TypeId seen_as(TypeTable *types, TypeId id) {
    id = type_get(types, id).flags & TYPE_REFERENCE ? type_get(types, id).target : id;
    const Container *container = container_of(types, id);
    return container->kind == CONTAINER_POINTER ? container->first_field.type
           : container->kind == CONTAINER_VALUE ? container->parts->type
                                                : id;
}

static TypeId item_of(TypeTable *types, TypeId id) {
    id = seen_as(types, id);
    Type type = type_get(types, id);
    const Container *container = container_of(types, id);
    return type.kind == TYPE_POINTER || type.kind == TYPE_ARRAY ? type.target
           : container->kind == CONTAINER_SEQUENCE              ? container->item_type
                                                                : TYPE_ID_NONE;
}

static bool may_be_of_real_class(BindRequest *request, TypeId id, Str name) {
    const ClassFamily *family = lookup_family(request, id);
    bool found = family && str_equal(name, STR(SCRIPT_CLASS_KEY));
    for (size_t i = 0; family && i < family->count && !found; i++) {
        TypeId real = lookup_family_member(request, family, i);
        found = real && type_find_field(request->types, real, name, &(TypeMember){0});
    }
    return found;
}

static TypeId follow_field(Check *check, TypeId id, Str name, const Word *word) {
    TypeTable *types = check->request->types;
    id = seen_as(types, id);
    id = type_get(types, id).kind == TYPE_POINTER ? type_get(types, id).target : id;
    Type type = type_get(types, id);
    ContainerKind container = container_of(types, id)->kind;
    TypeMember own;
    if (container == CONTAINER_STRING ||
        (container == CONTAINER_SEQUENCE && !type_find_field(types, id, name, &own) &&
         !container_part_named(container_of(types, id), name))) {
        FAIL(check, word, "no field `%.*s` in a %s; write # before it for its length", STR_ARG(name),
             container == CONTAINER_STRING ? "string" : "container");
    }
    if ((type.kind != TYPE_STRUCT && type.kind != TYPE_UNION) || type.flags & TYPE_OPAQUE || container) {
        return TYPE_ID_NONE;
    }
    FieldList fields = {0};
    lookup_fields(types, id, &fields);
    Suggestions near = suggest_for(name);
    const TypeMember *found = NULL;
    for (size_t i = 0; i < fields.count && !found; i++) {
        Str field = str_from(type_table_name(types, fields.items[i].name));
        found = str_equal(field, name) ? &fields.items[i] : NULL;
        suggest_offer(&near, field);
    }
    if (!found && !may_be_of_real_class(check->request, id, name)) {
        FAIL(check, word, "no field `%.*s` in `%s`%s", STR_ARG(name), type_table_name(types, type.name),
             suggest_phrase(&near));
    }
    id = found ? found->type : TYPE_ID_NONE;
    vector_free(&fields);
    return id;
}

static Chain follow(Check *check, Chain chain) {
    while (chain.type && chain.type != ALL_ARGUMENTS) {
        Str name;
        size_t size = word_selects(chain.next, &name);
        if (size) {
            chain = (Chain){follow_field(check, chain.type, name, chain.next), chain.next + size};
        } else if (word_is(chain.next, "[")) {
            bool is_index = chain.next[1].kind == WORD_NUMBER;
            chain = (Chain){is_index ? item_of(check->request->types, chain.type) : TYPE_ID_NONE,
                            after_brackets(chain.next)};
        } else {
            break;
        }
    }
    return chain;
}

static Chain start_at_args(Check *check, const Word *word) {
    BindRequest *request = check->request;
    Str name;
    size_t size = word_selects(word, &name);
    Chain chain = {TYPE_ID_NONE, word + size};
    if (!size) {
        return (Chain){word_is(word, "[") ? TYPE_ID_NONE : ALL_ARGUMENTS, word};
    }
    Arena arena = {0};
    Text all = {0};
    bool found = false;
    for (size_t i = 0; i < lookup_parameter_count(request) && !found; i++) {
        CallValue parameter = lookup_parameter(request, i, &arena);
        found = str_equal(name, str_from(parameter.name));
        chain.type = found ? parameter.type : TYPE_ID_NONE;
        text_printf(&all, "%s`%s`", i ? ", " : "", parameter.name);
    }
    if (!request->has_signature) {
        FAIL(check, word,
             "no parameter `%.*s`: no PDB gives the types of `%s`. Use call.arg0 and so on, or cast().",
             STR_ARG(name), request->target->name);
    } else if (!found) {
        FAIL(check, word, "no parameter `%.*s` in `%s`, which has %s", STR_ARG(name), request->target->name,
             all.size ? all.data : "none");
    }
    text_free(&all);
    arena_free(&arena);
    return chain;
}

static Chain start_at_call(Check *check, const Word *word) {
    Str name;
    size_t size = word_selects(word, &name);
    Chain none = {TYPE_ID_NONE, word + size};
    if (!size) {
        return none;
    }
    Suggestions near = suggest_for(name);
    for (const CallField *field = call_fields; field < call_fields + COUNT_OF(call_fields); field++) {
        if (!str_equal(name, str_from(field->name))) {
            suggest_offer(&near, str_from(field->name));
        } else if (check->request->target && check->request->target->point && call_field_needs_entry(field)) {
            FAIL(check, word,
                 "call.%s is known only at a function's entry. At a line or an inlined copy, use "
                 "call.args.NAME",
                 field->name);
            return none;
        } else if (check->knows_function && field->form == FIELD_ARGS) {
            return start_at_args(check, none.next);
        } else {
            bool is_typed =
                check->knows_function && field->form == FIELD_RESULT && check->request->has_signature;
            return (Chain){is_typed ? check->request->signature.result : TYPE_ID_NONE, none.next};
        }
    }
    FAIL(check, word, "no field `%.*s` in `call`%s", STR_ARG(name), suggest_phrase(&near));
    return none;
}

/* Another module may not be loaded yet, so a name that says where to look is left to the engine. */
static bool must_be_found(const Check *check, Str name) {
    return check->knows_function && !str_contains(name, STR("!"));
}

static Chain start(Check *check, const Word *word) {
    Chain chain = {TYPE_ID_NONE, word + 1};
    Str name;
    uint64_t address = 0;
    size_t size = word_selects(word + 1, &name);
    const StrMapEntry *local = str_map_find(&check->locals, word->text);
    if (local && local->value == ALL_ARGUMENTS) {
        chain = start_at_args(check, word + 1);
    } else if (local) {
        chain.type = (TypeId)local->value;
    } else if (word_is(word, check->handler->parameter)) {
        chain = start_at_call(check, word + 1);
    } else if (word_is(word, "globals") && size) {
        chain.next += size;
        if (!lookup_global(check->request, name, &chain.type, &address) && must_be_found(check, name)) {
            check->failed = !lookup_global_error(check->request, name, word->line, check->error);
        }
    } else if (word_calls_with_string(word, "cast", &name)) {
        chain = (Chain){lookup_type(check->request, name), after_brackets(word + 1)};
        if (!chain.type && must_be_found(check, name)) {
            check->failed = !lookup_type_error(check->request, name, word->line, check->error);
        }
    }
    return chain;
}

static bool follows_dot(const Word *word) {
    return word_is(word - 1, ".") || word_is(word - 1, ":");
}

/* How often the name stands where it may be given a value: before `=` or `in`, or in a list of names. */
static size_t times_set(const Check *check, Str name) {
    size_t count = 0;
    for (const Word *word = check->first; word < check->end; word++) {
        if (!str_equal(word->text, name) || follows_dot(word)) {
            continue;
        }
        const Word *head = word, *tail = word;
        while (word_is(head - 1, ",") && head[-2].kind == WORD_NAME) {
            head -= 2;
        }
        while (word_is(tail + 1, ",") && tail[2].kind == WORD_NAME) {
            tail += 2;
        }
        bool is_parameter =
            word_is(head - 1, "(") &&
            (word_is(head - 2, "function") || (head - 3 >= check->first && word_is(head - 3, "function")));
        count +=
            is_parameter || word_is(tail + 1, "=") || word_is(tail + 1, "in") || word_is(head - 1, "local");
    }
    return count;
}

static void note_local(Check *check, const Word *word, Chain chain) {
    bool ends_here =
        chain.next->kind != WORD_SYMBOL && !word_is(chain.next, "and") && !word_is(chain.next, "or");
    if (chain.type && ends_here && word - 3 >= check->first && word_is(word - 1, "=") &&
        word_is(word - 3, "local") && times_set(check, word[-2].text) == 1) {
        str_map_slot(&check->locals, word[-2].text)->value = chain.type;
    }
}

/* The words from `function` to the end of its last line; false if they cannot be told from another's. */
static bool find_body(Check *check) {
    const Handler *handler = check->handler;
    const Word *word = check->request->script->words.items;
    for (; word->kind != WORD_END && word->line <= handler->last_line; word++) {
        if (word_is(word, "function") &&
            (word->line == handler->first_line || word->line == handler->last_line)) {
            if (check->first) {
                return false;
            }
            check->first = word;
        }
    }
    check->end = word;
    return check->first && check->first->line == handler->first_line;
}

static bool serves_one_probe(const Script *script, const Handler *handler) {
    size_t probes = 0;
    for (size_t i = 0; i < script->handlers.count; i++) {
        const Handler *other = &script->handlers.items[i];
        probes += other->first_line == handler->first_line ? other->probes.count : 0;
    }
    return probes == 1;
}

bool lua_script_check(BindRequest *request, const Handler *handler, Error *error) {
    Check check = {.request = request, .handler = handler, .error = error};
    if (!handler->probes.count || !find_body(&check) || times_set(&check, str_from(handler->parameter)) > 1) {
        return true;
    }
    check.knows_function =
        request->target && !request->target->one_of_many && serves_one_probe(request->script, handler);
    for (const Word *word = check.first + 1; word < check.end && !check.failed; word++) {
        if (word->kind == WORD_NAME && !follows_dot(word)) {
            note_local(&check, word, follow(&check, start(&check, word)));
        }
    }
    str_map_free(&check.locals);
    return !check.failed;
}
