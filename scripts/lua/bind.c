/* A Lua binding carries the values that the script can reach and a copy of their types. All that a PDB
 * can reach from one pointer may be megabytes, so the copy follows a pointer to a struct only through
 * fields that the script names. */
#include "probes/compile/container_shape.h"
#include "scripts/common/lookup.h"
#include "symbols/classes.h"

enum { MOST_TYPES = 20000, DEEPEST_TYPE = 200 };

typedef struct {
    BindRequest *request;
    Text *blob;
    IntMap ids; /* from the table's, plus one */
    VECTOR(Type) types;
    VECTOR(TypeMember) members;
    VECTOR(TypeId) wanted; /* structs whose fields are still to copy */
    Text names;
    VECTOR(NamedValue) values;
    VECTOR(ScriptContainer) containers;
    VECTOR(ScriptClass) classes;
    StrMap seen;
} Copy;

static uint32_t copy_name(Copy *copy, uint32_t name) {
    const char *text = type_table_name(copy->request->types, name);
    uint32_t offset = (uint32_t)copy->names.size;
    text_bytes(&copy->names, text, strlen(text) + 1);
    return offset;
}

static bool is_record(const Type *type) {
    return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
}

static void copy_enumerators(Copy *copy, TypeId id, Type *type) {
    type->first_member = (uint32_t)copy->members.count;
    for (uint32_t i = 0; i < type->member_count; i++) {
        TypeMember member = type_member(copy->request->types, id, i);
        member.name = copy_name(copy, member.name);
        vector_push(&copy->members, member);
    }
}

static TypeId copy_type(Copy *copy, TypeId id, int depth);

static BlobRange add_program(Copy *copy, TypeId id, size_t query) {
    Text program = {0};
    container_write_program(copy->request->types, id, query, &program);
    BlobRange range = blob_add_text(copy->blob, text_str(&program));
    text_free(&program);
    return range;
}

/* Gives a struct's `count`. */
static uint32_t copy_container(Copy *copy, TypeId id, int depth) {
    const Container *container = container_of(copy->request->types, id);
    if (container->kind == CONTAINER_NONE) {
        return 0;
    }
    VECTOR(ScriptQuery) parts = {0};
    for (size_t i = 0; i < container->part_count; i++) {
        const ContainerPart *part = &container->parts[i];
        ScriptQuery query = {blob_add_text(copy->blob, str_from(part->name)),
                             add_program(copy, id, QUERY_FIRST_PART + i),
                             copy_type(copy, part->type, depth + 1), part->is_computed};
        vector_push(&parts, query);
    }
    TypeId item = container->kind == CONTAINER_POINTER ? container->first_field.type : container->item_type;
    ScriptContainer own = {container->kind,
                           add_program(copy, id, QUERY_COUNT),
                           {.program = add_program(copy, id, QUERY_ITEM),
                            .type = copy_type(copy, item, depth + 1),
                            .is_computed = container->item_is_computed},
                           BLOB_ADD_VECTOR(copy->blob, &parts)};
    vector_free(&parts);
    vector_push(&copy->containers, own);
    return (uint32_t)copy->containers.count;
}

static TypeId copy_type(Copy *copy, TypeId id, int depth) {
    uint64_t known = int_map_get(&copy->ids, id);
    if (known || depth > DEEPEST_TYPE) {
        return known ? (TypeId)known - 1 : TYPE_ID_NONE;
    }
    TypeId own = (TypeId)copy->types.count;
    *int_map_slot(&copy->ids, id) = own + 1;
    Type type = type_get(copy->request->types, id);
    vector_push(&copy->types, type);
    type.name = copy_name(copy, type.name);
    if (type.kind == TYPE_ENUM) {
        copy_enumerators(copy, id, &type);
    } else {
        type.member_count = 0;
    }
    if (is_record(&type)) {
        type.flags |= TYPE_UNREAD;
        type.count = copy_container(copy, id, depth);
    }
    bool has_target = type.kind == TYPE_POINTER || type.kind == TYPE_ARRAY || type.kind == TYPE_ENUM;
    type.target = has_target ? copy_type(copy, type.target, depth + 1) : TYPE_ID_NONE;
    copy->types.items[own] = type;
    return own;
}

static void want_fields(Copy *copy, TypeId id, bool through_pointers) {
    for (int i = 0; i < DEEPEST_TYPE; i++) {
        Type type = type_get(copy->request->types, id);
        const Container *container = container_of(copy->request->types, id);
        if (type.kind == TYPE_ARRAY || (through_pointers && type.kind == TYPE_POINTER)) {
            id = type.target;
        } else if (container->kind == CONTAINER_POINTER) {
            id = through_pointers ? container->item_type : TYPE_ID_NONE;
        } else {
            if (is_record(&type) && container->kind != CONTAINER_STRING) {
                vector_push(&copy->wanted, id);
            }
            if (container->kind != CONTAINER_SEQUENCE) {
                return;
            }
            id = container->item_type;
        }
    }
}

static bool adds_named_field(Copy *copy, TypeId real, TypeId base) {
    TypeTable *types = copy->request->types;
    FieldList fields = {0};
    bool adds = false;
    lookup_fields(types, real, &fields);
    for (size_t i = 0; i < fields.count && !adds; i++) {
        const char *name = type_table_name(types, fields.items[i].name);
        adds = script_mentions(copy->request->script, name) &&
               !type_find_field(types, base, str_from(name), &(TypeMember){0});
    }
    vector_free(&fields);
    return adds;
}

static void copy_family(Copy *copy, TypeId base) {
    BindRequest *request = copy->request;
    const ClassFamily *family = lookup_family(request, base);
    for (size_t i = 0; family && i < family->count; i++) {
        const DerivedClass *derived = &family->classes[i];
        TypeId real = lookup_family_member(request, family, i);
        real = real && adds_named_field(copy, real, base) ? real : TYPE_ID_NONE;
        if (real || script_mentions(request->script, SCRIPT_CLASS_KEY)) {
            want_fields(copy, real, false);
            ScriptClass own = {copy_type(copy, base, 0),
                               copy_type(copy, real, 0),
                               family->pointer_offset,
                               derived->base_offset,
                               request->target->module.base + derived->vtable,
                               blob_add_text(copy->blob, str_from(derived->name))};
            vector_push(&copy->classes, own);
        }
    }
}

static void copy_fields(Copy *copy, TypeId id) {
    TypeId own = copy_type(copy, id, 0);
    if (!(copy->types.items[own].flags & TYPE_UNREAD) || copy->types.count > MOST_TYPES) {
        return;
    }
    FieldList fields = {0};
    const Container *container = container_of(copy->request->types, id);
    for (size_t i = 0; i < container->part_count; i++) {
        want_fields(copy, container->parts[i].type, true);
    }
    lookup_fields(copy->request->types, id, &fields);
    for (size_t i = 0; i < fields.count; i++) {
        TypeMember *field = &fields.items[i];
        want_fields(
            copy, field->type,
            script_mentions(copy->request->script, type_table_name(copy->request->types, field->name)));
        field->type = copy_type(copy, field->type, 0);
        field->name = copy_name(copy, field->name);
    }
    Type *type = &copy->types.items[own];
    type->flags &= (uint16_t)~TYPE_UNREAD;
    type->first_member = (uint32_t)copy->members.count;
    type->member_count = (uint32_t)fields.count;
    for (size_t i = 0; i < fields.count; i++) {
        vector_push(&copy->members, fields.items[i]);
    }
    vector_free(&fields);
    copy_family(copy, id);
}

static void add_value(Copy *copy, NamedKind kind, Str name, TypeId type, Place place) {
    want_fields(copy, type, true);
    NamedValue value = {kind, copy_type(copy, type, 0), blob_add_text(copy->blob, name), place, false};
    vector_push(&copy->values, value);
}

static void add_call_values(Copy *copy) {
    BindRequest *request = copy->request;
    Arena names = {0};
    for (size_t i = 0; i < lookup_parameter_count(request); i++) {
        CallValue parameter = lookup_parameter(request, i, &names);
        add_value(copy, NAMED_PARAMETER, str_from(parameter.name), parameter.type, parameter.place);
        vector_last(&copy->values)->position_unsure = request->signature.parameters[i].position_unsure;
    }
    arena_free(&names);
    if (request->has_signature) {
        CallValue result = lookup_result(request);
        add_value(copy, NAMED_RESULT, STR(""), result.type, result.place);
    }
}

static bool is_first_sight(Copy *copy, Str name, NamedKind kind) {
    StrMapEntry *entry = str_map_slot(&copy->seen, name);
    bool first = !(entry->value >> kind & 1);
    entry->value |= 1u << kind;
    return first;
}

/* A cast to a struct means a pointer to it. */
static void add_cast(Copy *copy, Str name) {
    TypeTable *types = copy->request->types;
    TypeId id = lookup_type(copy->request, name);
    if (id) {
        Type type = type_get(types, id);
        add_value(copy, NAMED_TYPE, name, is_record(&type) ? type_pointer_to(types, id) : id, (Place){0});
    }
}

static void add_named_in_source(Copy *copy) {
    Str name;
    TypeId type = TYPE_ID_NONE;
    uint64_t address = 0;
    for (const Word *word = copy->request->script->words.items; word->kind != WORD_END; word++) {
        if (word_calls_with_string(word, "cast", &name) && is_first_sight(copy, name, NAMED_TYPE)) {
            add_cast(copy, name);
        } else if (word_is(word, "globals") && word_selects(word + 1, &name) &&
                   is_first_sight(copy, name, NAMED_GLOBAL) &&
                   lookup_global(copy->request, name, &type, &address)) {
            add_value(copy, NAMED_GLOBAL, name, type, (Place){PLACE_MEMORY, false, address, 0});
        }
    }
}

static BlobRange pack_types(Copy *copy) {
    Text packed = {0};
    PackedTypes head = {(uint32_t)copy->types.count, (uint32_t)copy->members.count,
                        (uint32_t)copy->names.size, 0};
    text_bytes(&packed, &head, sizeof head);
    text_bytes(&packed, copy->types.items, copy->types.count * sizeof(Type));
    if (copy->members.count) {
        text_bytes(&packed, copy->members.items, copy->members.count * sizeof(TypeMember));
    }
    text_append(&packed, text_str(&copy->names));
    BlobRange range = blob_add_text(copy->blob, text_str(&packed));
    text_free(&packed);
    return range;
}

static bool check_handlers(BindRequest *request, Error *error) {
    const Script *script = request->script;
    for (size_t i = 0; i < script->handlers.count; i++) {
        const Handler *handler = &script->handlers.items[i];
        bool is_bound = (int32_t)i == request->enter || (int32_t)i == request->leave;
        if ((is_bound || !request->target) && !lua_script_check(request, handler, error)) {
            return false;
        }
    }
    return true;
}

bool lua_script_bind(BindRequest *request, ScriptBinding *binding, Text *blob, Error *error) {
    if (!check_handlers(request, error)) {
        return false;
    }
    Copy copy = {.request = request, .blob = blob};
    /* The built-in types are copied first and in order, so that their ids are the same in the copy. */
    for (TypeId id = 0; id < TYPE_ID_BUILT_IN_COUNT; id++) {
        copy_type(&copy, id, 0);
    }
    add_call_values(&copy);
    add_named_in_source(&copy);
    for (size_t i = 0; i < copy.wanted.count; i++) {
        copy_fields(&copy, copy.wanted.items[i]);
    }
    binding->parameter_count = (uint32_t)lookup_parameter_count(request);
    binding->values = BLOB_ADD_VECTOR(blob, &copy.values);
    binding->containers = BLOB_ADD_VECTOR(blob, &copy.containers);
    binding->classes = BLOB_ADD_VECTOR(blob, &copy.classes);
    binding->types = pack_types(&copy);

    int_map_free(&copy.ids);
    str_map_free(&copy.seen);
    vector_free(&copy.types);
    vector_free(&copy.members);
    vector_free(&copy.wanted);
    vector_free(&copy.values);
    vector_free(&copy.containers);
    vector_free(&copy.classes);
    text_free(&copy.names);
    return true;
}
