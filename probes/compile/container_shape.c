/* Containers are known by their names and those of their fields. */
#include "probes/compile/container_shape.h"

#include "base/memory.h"

enum { MOST_VISITS = 256 };

typedef struct {
    ContainerKind kind;
    const char *prefix; /* of the type's name */
    const char *begin, *extent, *capacity;
    bool extent_in_bytes;
} Shape;

static const Shape shapes[] = {
    {CONTAINER_STRING, "std::basic_string<", "_Ptr", "_Mysize", "_Myres", false},
    {CONTAINER_STRING, "std::basic_string_view<", "_Mydata", "_Mysize", NULL, false},
    {CONTAINER_STRING, "std::__cxx11::basic_string<", "_M_p", "_M_string_length", NULL, false},
    {CONTAINER_STRING, "std::basic_string_view<", "_M_str", "_M_len", NULL, false},
    {CONTAINER_STRING, "std::__1::basic_string_view<", "__data_", "__size_", NULL, false},
    {CONTAINER_STRING, "_UNICODE_STRING", "Buffer", "Length", NULL, true},
    {CONTAINER_STRING, "UNICODE_STRING", "Buffer", "Length", NULL, true},
    {CONTAINER_STRING, "_LSA_UNICODE_STRING", "Buffer", "Length", NULL, true},
    {CONTAINER_STRING, "_STRING", "Buffer", "Length", NULL, true},
    {CONTAINER_STRING, "ANSI_STRING", "Buffer", "Length", NULL, true},
    {CONTAINER_VECTOR, "std::vector<", "_Myfirst", "_Mylast", NULL, false},
    {CONTAINER_VECTOR, "std::vector<", "_M_start", "_M_finish", NULL, false},
    {CONTAINER_VECTOR, "std::__1::vector<", "__begin_", "__end_", NULL, false},
    {CONTAINER_POINTER, "std::unique_ptr<", "_Myval2", NULL, NULL, false},
    {CONTAINER_POINTER, "std::unique_ptr<", "_M_head_impl", NULL, NULL, false},
    {CONTAINER_POINTER, "std::shared_ptr<", "_Ptr", NULL, NULL, false},
    {CONTAINER_POINTER, "std::shared_ptr<", "_M_ptr", NULL, NULL, false}};

typedef struct {
    const char *name;
    bool is_begin;
    unsigned visits;
} Wanted;

/* A unique_ptr's deleter has the same name as its pointer, and may be a function's address. */
static bool points_to_data(TypeTable *types, TypeId id) {
    Type type = type_get(types, id);
    return type.kind == TYPE_POINTER && type_get(types, type.target).kind != TYPE_FUNCTION;
}

/* Each version of a library wraps the same fields in other structs, so they are looked for at any depth. */
static bool find_nested(TypeTable *types, TypeId record, Wanted *wanted, TypeMember *found) {
    Type type = type_get(types, record);
    uint32_t count = type.kind == TYPE_STRUCT || type.kind == TYPE_UNION ? type.member_count : 0;
    for (uint32_t i = 0; i < count && ++wanted->visits <= MOST_VISITS; i++) {
        TypeMember member = type_member(types, record, i);
        if (member.kind == MEMBER_FIELD && strcmp(type_table_name(types, member.name), wanted->name) == 0 &&
            (!wanted->is_begin || points_to_data(types, member.type))) {
            *found = member;
            return true;
        }
        if (member.kind <= MEMBER_BASE && find_nested(types, member.type, wanted, found)) {
            found->offset = (int64_t)((uint64_t)found->offset + (uint64_t)member.offset);
            return true;
        }
    }
    return false;
}

static bool find_field(TypeTable *types, TypeId record, Wanted wanted, TypeMember *found) {
    return !wanted.name || find_nested(types, record, &wanted, found);
}

static bool has_shape(TypeTable *types, TypeId record, const Shape *shape, Container *container) {
    *container = (Container){
        .kind = shape->kind, .has_inline_buffer = shape->capacity, .extent_in_bytes = shape->extent_in_bytes};
    if (!find_field(types, record, (Wanted){.name = shape->begin, .is_begin = true}, &container->begin) ||
        !find_field(types, record, (Wanted){.name = shape->extent}, &container->extent) ||
        !find_field(types, record, (Wanted){.name = shape->capacity}, &container->capacity)) {
        return false;
    }
    container->item = type_get(types, container->begin.type).target;
    return true;
}

/* Clang leaves out the fields of a string class that its library instantiates, but their places are fixed.
 * Microsoft's debug iterators put a pointer before them, which shows in the size. */
static Container declared_string(TypeTable *types, Str name, uint64_t size) {
    Str template = str_next(&name, '<');
    bool microsoft = str_equal(template, STR("std::basic_string"));
    if (!microsoft && !str_equal(template, STR("std::__cxx11::basic_string"))) {
        return (Container){0};
    }
    TypeId item = type_built_in(types, str_next(&name, ','));
    int64_t start = size > DECLARED_STRING_SIZE ? (int64_t)size - DECLARED_STRING_SIZE : 0;
    return (Container){.kind = CONTAINER_STRING,
                       .item = item,
                       .begin = {.type = type_pointer_to(types, item), .offset = start},
                       .extent = {.type = TYPE_ID_U64, .offset = start + (microsoft ? 16 : 8)},
                       .capacity = {.type = TYPE_ID_U64, .offset = start + 24},
                       .has_inline_buffer = microsoft};
}

static Container find_container(TypeTable *types, TypeId id) {
    Type type = type_get(types, id);
    Str name = str_from(type_table_name(types, type.name));
    if (type.kind != TYPE_STRUCT || str_starts_with(name, STR("std::vector<bool,"))) {
        return (Container){0};
    }
    if (type.flags & TYPE_OPAQUE) {
        return str_ends_with(name, STR(">")) ? declared_string(types, name, type.size) : (Container){0};
    }
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        Container container;
        if (str_starts_with(name, str_from(shapes[i].prefix)) &&
            has_shape(types, id, &shapes[i], &container)) {
            return container;
        }
    }
    return (Container){0};
}

Container container_of(TypeTable *types, TypeId type) {
    Container container = find_container(types, type);
    uint64_t item_size = type_get(types, container.item).size;
    bool readable = container.kind == CONTAINER_STRING ? item_size == 1 || item_size == 2
                                                       : item_size || container.kind == CONTAINER_POINTER;
    return readable ? container : (Container){0};
}
