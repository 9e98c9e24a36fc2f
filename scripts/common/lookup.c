#include "scripts/common/lookup.h"

#include "probes/compile/abi.h"
#include "probes/language/function_name.h"
#include "symbols/classes.h"

enum { MOST_BASES = 256, MOST_FIELDS = 4096 };

/* The modules to search for one name, in turn, and in the probed one the scopes around the function. */
typedef struct {
    BindRequest *request;
    Str module_name, name;
    size_t next;
    ProbeModule module;
    ScopedName scoped;
    Str candidate;
} Search;

static Search search_for(BindRequest *request, Str name) {
    Search search = {.request = request, .name = str_trim(name), .scoped.done = true};
    if (str_contains(name, STR("!"))) {
        search.module_name = str_next(&search.name, '!');
    }
    return search;
}

static bool find_module(Search *search, Str name) {
    const ModuleFinder *finder = search->request->finder;
    return finder && finder->find(finder->context, name, &search->module);
}

static bool next_module(Search *search) {
    const ProbeTarget *target = search->request->target;
    const StringList *others = &search->request->script->modules;
    if (!target) {
        return false;
    }
    if (search->next++ == 0) {
        search->module = target->module;
        return !search->module_name.size ||
               probe_module_matches(search->module_name, str_from(target->module.name)) ||
               find_module(search, search->module_name);
    }
    for (; !search->module_name.size && search->next - 2 < others->count; search->next++) {
        Str other = str_from(others->items[search->next - 2]);
        if (!probe_module_matches(other, str_from(target->module.name)) && find_module(search, other)) {
            return true;
        }
    }
    return false;
}

static bool next_candidate(Search *search) {
    while (!scoped_name_next(&search->scoped, &search->candidate)) {
        if (!next_module(search)) {
            return false;
        }
        bool is_own = search->next == 1 && !search->module_name.size;
        search->scoped = scoped_name(is_own ? search->request->target->function.name : NULL, search->name);
    }
    return true;
}

static Str without_stars(Str name, size_t *stars) {
    name = str_trim(name);
    for (*stars = 0; str_ends_with(name, STR("*")); ++*stars) {
        name = str_trim(str_slice(name, 0, name.size - 1));
    }
    return name;
}

TypeId lookup_type(BindRequest *request, Str name) {
    static const char *const prefixes[] = {"const ", "struct ", "class ", "union ", "enum "};
    size_t stars = 0;
    name = without_stars(name, &stars);
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (str_starts_with(name, str_from(prefixes[i]))) {
            name = str_trim(str_slice(name, strlen(prefixes[i]), name.size));
        }
    }
    TypeId id = type_built_in(request->types, name);
    for (Search search = search_for(request, name); !id && next_candidate(&search);) {
        id = symbol_find_type(search.module.symbols, request->types, search.candidate);
    }
    for (; id && stars; stars--) {
        id = type_pointer_to(request->types, id);
    }
    return id;
}

bool lookup_global(BindRequest *request, Str name, TypeId *type, uint64_t *address) {
    SymbolGlobal global;
    for (Search search = search_for(request, name); next_candidate(&search);) {
        if (symbol_find_global(search.module.symbols, request->types, search.candidate, &global) &&
            !global.thread_local) {
            *type = global.type ? global.type : TYPE_ID_I64;
            *address = search.module.base + global.rva;
            return true;
        }
    }
    return false;
}

bool lookup_constant(BindRequest *request, Str name, int64_t *value) {
    TypeId type = TYPE_ID_NONE;
    for (Search search = search_for(request, name); next_candidate(&search);) {
        if (symbol_find_constant(search.module.symbols, request->types, search.candidate, value, &type)) {
            return true;
        }
    }
    return false;
}

static bool missing(BindRequest *request, Str name, uint32_t line, Error *error, const char *what,
                    void (*list_names)(SymbolModule *, StringList *)) {
    Search search = search_for(request, name);
    Suggestions near = suggest_for(search.name);
    Text searched = {0};
    bool exists = false;
    while (next_module(&search)) {
        StringList names = {0};
        list_names(search.module.symbols, &names);
        for (size_t i = 0; i < names.count; i++) {
            suggest_offer(&near, str_from(names.items[i]));
            exists |= str_equal(search.name, str_from(names.items[i]));
        }
        vector_free(&names);
        text_printf(&searched, "%s%s%s", searched.size ? ", " : "", search.module.name,
                    symbol_module_has_pdb(search.module.symbols) ? "" : " (which has no PDB)");
    }
    if (exists) {
        script_error(request->script, line, error, "`%.*s` is thread-local, which scripts cannot read",
                     STR_ARG(name));
    } else {
        script_error(request->script, line, error, "no %s `%.*s` in %s%s", what, STR_ARG(name),
                     searched.size ? searched.data : "any module that is known here", suggest_phrase(&near));
    }
    text_free(&searched);
    return false;
}

bool lookup_type_error(BindRequest *request, Str name, uint32_t line, Error *error) {
    size_t stars = 0;
    return missing(request, without_stars(name, &stars), line, error, "type", symbol_type_names);
}

bool lookup_global_error(BindRequest *request, Str name, uint32_t line, Error *error) {
    return missing(request, name, line, error, "global", symbol_global_names);
}

/* A value that __vectorcall spreads over several registers is in no one place. */
static Place place_from(ValuePlace place) {
    if (place.part_count > 1 && place.part_size != 16) {
        return (Place){PLACE_NOWHERE, false, 0, 0};
    }
    return (Place){place.on_stack ? PLACE_STACK : PLACE_STATE, place.by_pointer, place.offsets[0],
                   place.displacement};
}

size_t lookup_parameter_count(const BindRequest *request) {
    return request->has_signature ? request->signature.parameter_count : 0;
}

CallValue lookup_parameter(BindRequest *request, size_t index, Arena *arena) {
    const SymbolParameter *parameter = &request->signature.parameters[index];
    bool has_name = parameter->name && *parameter->name;
    bool is_absent = parameter->presence == VALUE_ABSENT;
    return (CallValue){has_name ? parameter->name : arena_printf(arena, "arg%zu", index), parameter->type,
                       is_absent ? (Place){PLACE_NOWHERE, false, 0, 0}
                                 : place_from(abi_parameter(request->types, &request->signature, index))};
}

CallValue lookup_result(BindRequest *request) {
    if (!request->signature.result) {
        return (CallValue){"", TYPE_ID_I64, place_from(abi_result_register(false))};
    }
    if (request->signature.result_presence == VALUE_ABSENT) {
        return (CallValue){"", request->signature.result, {PLACE_NOWHERE, false, 0, 0}};
    }
    return (CallValue){"", request->signature.result,
                       place_from(abi_result(request->types, &request->signature))};
}

static bool has_field(TypeTable *types, const FieldList *fields, const TypeMember *field) {
    for (size_t i = 0; i < fields->count; i++) {
        if (strcmp(type_table_name(types, fields->items[i].name), type_table_name(types, field->name)) == 0) {
            return true;
        }
    }
    return false;
}

/* A struct's own fields come first, since they hide those of its bases. `visits` bounds a damaged PDB's
 * cycles. */
static void add_fields(TypeTable *types, TypeId id, int64_t offset, size_t *visits, FieldList *fields) {
    uint32_t count = ++*visits <= MOST_BASES ? type_get(types, id).member_count : 0;
    for (uint32_t i = 0; i < count && fields->count < MOST_FIELDS; i++) {
        TypeMember member = type_member(types, id, i);
        member.offset = (int64_t)((uint64_t)member.offset + (uint64_t)offset);
        if ((member.kind == MEMBER_FIELD || member.kind == MEMBER_VTABLE) &&
            !has_field(types, fields, &member)) {
            vector_push(fields, member);
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        TypeMember member = type_member(types, id, i);
        if (member.kind == MEMBER_BASE) {
            add_fields(types, member.type, (int64_t)((uint64_t)member.offset + (uint64_t)offset), visits,
                       fields);
        }
    }
}

void lookup_fields(TypeTable *types, TypeId id, FieldList *fields) {
    size_t visits = 0;
    add_fields(types, id, 0, &visits, fields);
}

const ClassFamily *lookup_family(BindRequest *request, TypeId id) {
    return request->target ? symbol_class_family(request->target->module.symbols, request->types, id) : NULL;
}

TypeId lookup_family_member(BindRequest *request, const ClassFamily *family, size_t index) {
    enum { LARGEST_FAMILY = 128 };
    return family->count > LARGEST_FAMILY ? TYPE_ID_NONE
                                          : symbol_find_type(request->target->module.symbols, request->types,
                                                             str_from(family->classes[index].name));
}
