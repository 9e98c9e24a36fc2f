#include "scripts/c/types.h"

#include "probes/compile/container_shape.h"
#include "scripts/c/containers.h"

#include <inttypes.h>

enum { NAMED = 1, STARTED = 2, COMPLETE = 4, ENUM_NAMED = 8, DEEPEST_TYPE = 200, LARGEST_STRUCT = 1 << 30 };

static bool is_record(const Type *type) {
    return (type->kind == TYPE_STRUCT || type->kind == TYPE_UNION) && type->size < LARGEST_STRUCT;
}

/* Sets a flag of the type's, and tells whether it was clear. */
static bool is_first(CTypes *types, TypeId id, uint64_t flag) {
    uint64_t *flags = int_map_slot(&types->progress, id);
    bool first = !(*flags & flag);
    *flags |= flag;
    return first;
}

/* NULL for what is written as bytes. */
static const char *scalar_name(TypeTable *table, Type type) {
    static const char *const integers[2][9] = {
        {[1] = "unsigned char", [2] = "unsigned short", [4] = "unsigned", [8] = "unsigned long long"},
        {[1] = "signed char", [2] = "short", [4] = "int", [8] = "long long"}};
    type = type.kind == TYPE_ENUM ? type_get(table, type.target) : type;
    if (type.kind == TYPE_VOID || type.kind == TYPE_FUNCTION || !type.size) {
        return "void";
    }
    if (type.kind == TYPE_FLOAT) {
        return type.size == 4 ? "float" : type.size == 8 ? "double" : NULL;
    }
    if (type.size == 1 && (type.kind == TYPE_BOOL || type.kind == TYPE_CHAR)) {
        return type.kind == TYPE_BOOL ? "_Bool" : "char";
    }
    return type.size < COUNT_OF(integers[0]) ? integers[(type.flags & TYPE_SIGNED) != 0][type.size] : NULL;
}

static bool complete(CTypes *types, TypeId id, int depth);

static void name(CTypes *types, TypeId id, int depth) {
    if (int_map_get(&types->progress, id) & NAMED) {
        return;
    }
    Type type = type_get(types->table, id);
    const char *scalar = scalar_name(types->table, type);
    bool has_target = type.kind == TYPE_POINTER && depth < DEEPEST_TYPE;
    if (has_target) {
        name(types, type.target, depth + 1);
    } else if (type.kind == TYPE_ARRAY && type.size < LARGEST_STRUCT) {
        has_target = complete(types, type.target, depth + 1);
    }
    if (!is_first(types, id, NAMED)) {
        return;
    }
    if (is_record(&type)) {
        text_printf(types->out, "typedef struct sonde_struct_%u " C_TYPE_NAME ";\n", id, id);
        vector_push(&types->pending, id);
    } else if (has_target && type.kind == TYPE_POINTER) {
        text_printf(types->out, "typedef " C_TYPE_NAME " *" C_TYPE_NAME ";\n", type.target, id);
    } else if (has_target) {
        text_printf(types->out, "typedef " C_TYPE_NAME " " C_TYPE_NAME "[%u];\n", type.target, id,
                    type.count);
    } else if (scalar) {
        text_printf(types->out, "typedef %s " C_TYPE_NAME ";\n", scalar, id);
    } else {
        text_printf(types->out, "typedef unsigned char " C_TYPE_NAME "[%" PRIu64 "];\n", id,
                    MIN(type.size, (uint64_t)LARGEST_STRUCT));
    }
}

static void write_field(CTypes *types, const TypeMember *field, const char *field_name, size_t index) {
    text_printf(types->out, " struct { char sonde_gap_%zu[%" PRId64 "]; ", index, field->offset);
    if (field->bit_size && field->bit_offset) {
        text_printf(types->out, C_TYPE_NAME " sonde_bits_%zu : %u; ", field->type, index, field->bit_offset);
    }
    text_printf(types->out, C_TYPE_NAME " %s", field->type, field_name);
    if (field->bit_size) {
        text_printf(types->out, " : %u", field->bit_size);
    }
    text_add(types->out, "; };\n");
}

/* Each library hides these pointers under other names. */
static void write_container_fields(CTypes *types, const Container *container, size_t index) {
    if (container->first_field.type && container->end_field.type) {
        write_field(types, &container->first_field, "begin", index);
        write_field(types, &container->end_field, "end", index + 1);
    } else if (container->kind == CONTAINER_POINTER) {
        write_field(types, &container->first_field, "get", index);
    }
}

static void name_contents(CTypes *types, const Container *container, int depth) {
    const TypeId contents[] = {container->first_field.type, container->end_field.type, container->item_type};
    for (size_t i = 0; i < COUNT_OF(contents); i++) {
        name(types, contents[i], depth);
    }
    for (size_t i = 0; i < container->part_count; i++) {
        name(types, container->parts[i].type, depth);
    }
}

static void write_struct(CTypes *types, TypeId id, uint64_t size, int depth) {
    const Container *container = container_of(types->table, id);
    vector_push(&types->structs, id);
    if (container->kind != CONTAINER_NONE) {
        name_contents(types, container, depth + 1);
    }
    FieldList fields = {0};
    lookup_fields(types->table, id, &fields);
    size_t kept = 0;
    for (size_t i = 0; i < fields.count; i++) {
        TypeMember field = fields.items[i];
        Str field_name = str_from(type_table_name(types->table, field.name));
        str_map_slot(&types->all_fields, field_name);
        if (str_map_find(types->names, field_name) && (uint64_t)field.offset <= size &&
            complete(types, field.type, depth + 1)) {
            fields.items[kept++] = field;
        }
    }
    text_printf(types->out,
                "#pragma pack(push, 1)\nstruct sonde_struct_%u { union {\n char sonde_size[%" PRIu64 "];\n",
                id, size);
    for (size_t i = 0; i < kept; i++) {
        write_field(types, &fields.items[i], type_table_name(types->table, fields.items[i].name), i);
    }
    write_container_fields(types, container, kept);
    text_add(types->out, "}; };\n#pragma pack(pop)\n");
    vector_free(&fields);
}

/* False for what can have no value: void, or in a damaged PDB a struct that contains itself. */
static bool complete(CTypes *types, TypeId id, int depth) {
    if (depth > DEEPEST_TYPE) {
        return false;
    }
    name(types, id, depth);
    Type type = type_get(types->table, id);
    if (!is_record(&type)) {
        const char *scalar = scalar_name(types->table, type);
        return type.kind == TYPE_ARRAY || !scalar || strcmp(scalar, "void") != 0;
    }
    if (is_first(types, id, STARTED)) {
        write_struct(types, id, type.size, depth);
        is_first(types, id, COMPLETE);
    }
    return int_map_get(&types->progress, id) & COMPLETE;
}

void c_types_write(CTypes *types, TypeId id) {
    complete(types, id, 0);
}

void c_types_finish(CTypes *types) {
    for (size_t i = 0; i < types->pending.count; i++) {
        complete(types, types->pending.items[i], 0);
    }
    c_containers_write(types);
}

static bool is_plain_name(const char *text) {
    return !text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$")];
}

void c_types_write_enum_names(CTypes *types, TypeId id) {
    c_types_write(types, id);
    if (!is_first(types, id, ENUM_NAMED)) {
        return;
    }
    text_printf(types->out, "static const char *sonde_name_of_%u(" C_TYPE_NAME " value) {\n", id, id);
    for (uint32_t i = 0; i < type_get(types->table, id).member_count; i++) {
        TypeMember enumerator = type_member(types->table, id, i);
        const char *text = type_table_name(types->table, enumerator.name);
        /* A PDB must not be able to put code into a script. */
        if (is_plain_name(text)) {
            text_printf(types->out, " if (value == (" C_TYPE_NAME ")%" PRIu64 "ull) return \"%s\";\n", id,
                        (uint64_t)enumerator.offset, text);
        }
    }
    text_add(types->out, " return format(\"%lld\", (long long)value);\n}\n");
}

void c_types_free(CTypes *types) {
    int_map_free(&types->progress);
    vector_free(&types->pending);
    vector_free(&types->structs);
    str_map_free(&types->all_fields);
}
